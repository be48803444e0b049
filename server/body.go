package server

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/internal/fault"
)

// Limits on a body, in bytes.
const (
	smallBody = 1 << 20
	batchBody = 32 << 20
	imageBody = 128 << 20 // of JSON that carries images

	// Large bodies share this much memory, so that many at once cannot exhaust it.
	bodiesInHand = 1 << 30
)

// What a body is reckoned to take in memory, as it is read and once it is decoded.
const (
	byteCost  = 3
	valueCost = 256
	freeCost  = byteCost * smallBody // needs no room
)

// maxValues bounds what a body can decode to, since a value may be far larger than its text.
const maxValues = 2_000_000

// admit limits the body to a size, and makes room for it.
func (c *call) admit(limit int64) error {
	size := c.Request.ContentLength
	switch {
	case size > limit:
		return tooLarge(limit)
	case size < 0:
		c.Request.Body = &chunked{ReadCloser: http.MaxBytesReader(c.Writer, c.Request.Body, limit), call: c}
	}
	return c.makeRoom(byteCost * size)
}

// chunked is a body of unknown size, which takes room as it comes.
type chunked struct {
	io.ReadCloser
	call *call
	read int64
}

func (b *chunked) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	return n, cmp.Or(b.call.makeRoom(byteCost*b.read), err)
}

// makeRoom raises the room that the call holds to a cost. The costliest call can still go alone.
func (c *call) makeRoom(cost int64) error {
	if more := min(cost, bodiesInHand) - c.held; cost > freeCost && more > 0 {
		if !c.server.bodies.TryAcquire(more) {
			c.server.bodies.Release(c.held) // at once, or bodies that grow together would all be refused
			c.held = 0
			return fault.New(fault.Unavailable, "", "too many large requests are in hand")
		}
		c.held += more
	}
	return nil
}

func tooLarge(limit int64) error {
	return fault.New(fault.TooLarge, "", "the body is larger than this route's limit of %d MiB", limit>>20)
}

// unreadable explains why a body could not be read to its end.
func unreadable(err error) error {
	if exceeded, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(exceeded.Limit)
	}
	if err != nil && fault.CodeOf(err) != fault.Unavailable {
		return fault.New(fault.Invalid, "", "the body could not be read: %v", err)
	}
	return err
}

func (c *call) readInto(b *bytes.Buffer, limit int64) error {
	if err := c.admit(limit); err != nil {
		return err
	}
	if c.Request.ContentLength < 0 { // a buffer that doubles would take twice the memory that this does
		data, err := io.ReadAll(c.Request.Body)
		*b = *bytes.NewBuffer(data)
		return unreadable(err)
	}
	b.Grow(int(c.Request.ContentLength) + bytes.MinRead)
	_, err := b.ReadFrom(c.Request.Body)
	return unreadable(err)
}

// body returns the whole body.
func (c *call) body(limit int64) ([]byte, error) {
	var b bytes.Buffer
	err := c.readInto(&b, limit)
	return b.Bytes(), err
}

// strict refuses unknown fields, where a misspelt one would silently drop a rule.
var strict = json.RejectUnknownMembers(true)

// bind decodes a JSON body, whatever its Content-Type claims: sendBeacon and curl both mislabel it.
func (c *call) bind(limit int64, into any, options ...json.Options) error {
	b := buffers.Get().(*bytes.Buffer)
	defer recycle(b)
	if err := c.readInto(b, limit); err != nil {
		return err
	}
	values := bytes.Count(b.Bytes(), []byte(","))
	if values > maxValues {
		return fault.New(fault.TooLarge, "", "the body has more than %d values", maxValues)
	}
	if err := c.makeRoom(int64(byteCost*b.Len() + valueCost*values)); err != nil {
		return err
	}
	return decode(b.Bytes(), into, options...)
}

func decode(data []byte, into any, options ...json.Options) error {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(data) == 0 || string(data) == "null" {
		return fault.New(fault.Invalid, "", "the body must be a JSON object")
	}
	return explain(json.Unmarshal(data, into, options...))
}

// explain turns a decoder's error into a fault that names the field and the cause.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fault.New(fault.Invalid, "", "the body is not valid JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return fault.New(fault.Invalid, "", "the body is not valid JSON: %v", err)
	}
	field := fieldAt(semantic.JSONPointer)
	switch _, custom := reflect.New(cmp.Or(semantic.GoType, reflect.TypeFor[any]())).Interface().(json.UnmarshalerFrom); {
	case fault.Refusal(semantic.Err):
		return semantic.Err
	case errors.Is(semantic.Err, json.ErrUnknownName):
		return fault.New(fault.Invalid, field, "is not a field of this request")
	case custom && semantic.Err != nil:
		return fault.New(fault.Invalid, field, "%v", semantic.Err)
	case field == "":
		return fault.New(fault.Invalid, "", "a JSON object is expected")
	}
	return fault.New(fault.Invalid, field, "must be %s", describe(semantic.GoType))
}

// fieldAt spells "/creatives/2/image" as "creatives[2].image".
func fieldAt(pointer jsontext.Pointer) string {
	var field strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			fmt.Fprintf(&field, "[%s]", token)
		} else {
			fmt.Fprintf(&field, ".%.100s", token)
		}
	}
	return strings.TrimPrefix(field.String(), ".")
}

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[time.Time]() {
		return "a time such as 2027-01-31T09:00:00Z"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	}
	return "an object"
}

// rows is the list in a batch. Each row is decoded on its own, so that a bad one spoils no other.
type rows[T any] struct {
	field  string
	most   int
	blank  T // what each row starts as
	values []T
	faults map[int]error // by place
}

func (r *rows[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '[' {
		return cmp.Or(err, r.missing())
	}
	r.values, r.faults = []T{}, map[int]error{}
	for i := 0; dec.PeekKind() != ']'; i++ {
		text, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if i == r.most {
			return fault.New(fault.TooLarge, r.field, "may have %d rows; send the rest in another batch", r.most)
		}
		r.values = append(r.values, r.blank)
		if err := json.Unmarshal(text, &r.values[i], jsontext.AllowDuplicateNames(true)); err != nil {
			r.faults[i] = explain(err)
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (r *rows[T]) missing() error { return fault.New(fault.Invalid, r.field, "must be a list") }

// check passes on the error of decoding the batch, or reports that the list was not in it.
func (r *rows[T]) check(err error) error {
	if err == nil && r.values == nil {
		return r.missing()
	}
	return err
}
