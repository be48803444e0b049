// Package fault is the vocabulary of errors that a caller can act on. Any other error is an
// internal one: it is logged, and its text never reaches a client.
package fault

import (
	"errors"
	"fmt"
)

// Code says what kind of thing went wrong. The server maps each to one HTTP status.
type Code string

// The codes, as clients see them.
const (
	Invalid      Code = "invalid"
	Unauthorized Code = "unauthorized"
	Forbidden    Code = "forbidden"
	NotFound     Code = "not_found"
	Conflict     Code = "conflict"
	TooLarge     Code = "too_large"
	RateLimited  Code = "rate_limited"
	Unavailable  Code = "unavailable"
	Internal     Code = "internal"
)

// Error is a fault whose text is safe to show to whoever made the request.
type Error struct {
	Code   Code
	Field  string // such as "creatives[2].image"; empty when no one field is to blame
	Detail string
}

// New returns a fault about a field, which may be empty.
func New(code Code, field, format string, args ...any) error {
	return &Error{Code: code, Field: field, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Detail
	}
	return e.Field + ": " + e.Detail
}

// CodeOf returns the code of the fault in err's chain: Internal if there is none, and "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if f, ok := errors.AsType[*Error](err); ok {
		return f.Code
	}
	return Internal
}

// Within places a refusal inside a field: "image" within "creatives[2]" is "creatives[2].image".
// Other errors, which no field is to blame for, and nil pass through.
func Within(field string, err error) error {
	f, ok := errors.AsType[*Error](err)
	if !ok || !Refusal(f) {
		return err
	}
	if f.Field != "" {
		field += "." + f.Field
	}
	return &Error{Code: f.Code, Field: field, Detail: f.Detail}
}

// Refusal reports whether err is a fault of the request itself, which trying again cannot mend.
// In a batch, a refusal is one row's, while any other error fails them all.
func Refusal(err error) bool {
	code := CodeOf(err)
	return code != "" && code != Internal && code != Unavailable
}
