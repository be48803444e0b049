package api

import (
	"fmt"
	"unicode/utf8"

	"vitrine/internal/fault"
)

// Check returns a fault about the field unless the id is present and well formed.
func (id ID) Check(field string) error {
	switch {
	case id == "":
		return fault.New(fault.Invalid, field, "is required")
	case len(id) > MaxID:
		return fault.New(fault.Invalid, field, "has %d bytes; an id may have %d", len(id), MaxID)
	}
	return CheckText(field, string(id), MaxID)
}

// CheckText returns a fault about the field unless the text is UTF-8 of at most so many characters.
func CheckText(field, text string, most int) error {
	if !utf8.ValidString(text) {
		return fault.New(fault.Invalid, field, "is not UTF-8")
	}
	if len(text) > most && utf8.RuneCountInString(text) > most {
		return fault.New(fault.Invalid, field, "has %d characters, and may have %d", utf8.RuneCountInString(text), most)
	}
	return nil
}

// CheckLength returns a fault about the field if the list is too long.
func CheckLength[T any](field string, list []T, most int) error {
	if len(list) > most {
		return fault.New(fault.TooLarge, field, "has %d entries, and may have %d", len(list), most)
	}
	return nil
}

// CheckIDs returns a fault about the field if the list is too long or an id is ill formed.
func CheckIDs(field string, ids []ID, most int) error {
	for i, id := range ids {
		if err := id.Check(""); err != nil {
			return fault.Within(fmt.Sprintf("%s[%d]", field, i), err)
		}
	}
	return CheckLength(field, ids, most)
}

// Reject returns the rejection of a batch's row for a fault.
func Reject(index int, err error) Rejection {
	return Rejection{Index: index, Code: string(fault.CodeOf(err)), Reason: err.Error()}
}

// Strings returns ids as plain text.
func Strings(ids []ID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = string(id)
	}
	return texts
}
