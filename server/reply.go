package server

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/internal/fault"
)

const methodNotAllowed fault.Code = "method_not_allowed"

var statuses = map[fault.Code]int{
	fault.Invalid:      http.StatusBadRequest,
	fault.Unauthorized: http.StatusUnauthorized,
	fault.Forbidden:    http.StatusForbidden,
	fault.NotFound:     http.StatusNotFound,
	methodNotAllowed:   http.StatusMethodNotAllowed,
	fault.Conflict:     http.StatusConflict,
	fault.TooLarge:     http.StatusRequestEntityTooLarge,
	fault.RateLimited:  http.StatusTooManyRequests,
	fault.Internal:     http.StatusInternalServerError,
	fault.Unavailable:  http.StatusServiceUnavailable,
}

// failures keeps an outage from writing a line for each request.
var failures = &zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}

// problem turns an error into what a client may see of it, and logs what is not the client's doing.
func (c *call) problem(err error) api.Problem {
	f, ok := errors.AsType[*fault.Error](err)
	switch {
	case ok:
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		f = &fault.Error{Code: fault.Unavailable, Detail: "the request took too long"}
	default:
		f = &fault.Error{Code: fault.Internal, Detail: "the gateway failed; its log says why"}
	}
	if !fault.Refusal(f) && !errors.Is(err, errStarting) && c.Request.Context().Err() == nil {
		// The route's pattern, since its path may hold a user's id.
		log := zerolog.Ctx(c.ctx).Sample(failures)
		log.Error().Err(err).Str("route", c.FullPath()).Msg("request failed")
	}
	status := statuses[f.Code]
	return api.Problem{Title: http.StatusText(status), Status: status, Code: string(f.Code), Field: f.Field, Detail: f.Error()}
}

// fail answers with an RFC 9457 problem.
func (c *call) fail(err error) {
	problem := c.problem(err)
	if c.Writer.Written() {
		panic(http.ErrAbortHandler) // or a reply that was cut short would pass for a whole one
	}
	switch problem.Status {
	case http.StatusUnauthorized:
		c.Header("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.Header("Retry-After", "1")
	}
	c.Header("Content-Disposition", "")
	c.encode(problem.Status, problemType, problem) //nolint:errcheck // a problem always encodes
}

// As header values, shared between replies.
var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
)

// A message may quote bytes that are not UTF-8.
var encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(b *bytes.Buffer) {
	if b.Reset(); b.Cap() <= 1<<20 {
		buffers.Put(b)
	}
}

// reply answers 200 with a value, unless there is an error.
func (c *call) reply(value any, err error) error {
	if err != nil {
		return err
	}
	return c.encode(http.StatusOK, jsonType, value)
}

// created answers 201 with a value that holds a secret, unless there is an error.
func (c *call) created(value any, err error) error {
	if err != nil {
		return err
	}
	c.Header("Cache-Control", "no-store")
	return c.encode(http.StatusCreated, jsonType, value)
}

// done answers 204, unless there is an error.
func (c *call) done(err error) error {
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}

func (c *call) encode(status int, contentType []string, value any) error {
	return c.respond(status, contentType, func(b *bytes.Buffer) error { return json.MarshalWrite(b, value, encoding) })
}

// respond answers with what a function writes, unless that fails.
func (c *call) respond(status int, contentType []string, write func(*bytes.Buffer) error) error {
	b := buffers.Get().(*bytes.Buffer)
	defer recycle(b)
	if err := write(b); err != nil {
		return err
	}
	b.WriteByte('\n')
	c.Writer.Header()["Content-Type"] = contentType
	c.write(status, b.Bytes())
	return nil
}

// file answers 200 with content that a browser must take as the type given.
func (c *call) file(contentType, cacheControl string, content []byte) error {
	c.Header("Content-Type", contentType)
	c.Header("Cache-Control", cacheControl)
	c.Header("X-Content-Type-Options", "nosniff")
	c.write(http.StatusOK, content)
	return nil
}

func (c *call) write(status int, content []byte) {
	if len(content) > 1024 { // net/http works out the length of short replies, and chunks the others
		c.Header("Content-Length", strconv.Itoa(len(content)))
	}
	c.Writer.WriteHeader(status)
	c.Writer.Write(content) //nolint:errcheck // the client has gone, and there is nobody to tell
}
