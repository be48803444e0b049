package feed

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/internal/table"
)

// An objectReader makes records of objects.
type objectReader struct {
	form *table.Form
	text bytes.Buffer
	dec  jsontext.Decoder
	name []byte

	hasList bool // the last object had an array of an unknown name
}

func (o *objectReader) read(object object) record {
	r := record{Row: o.form.Start(object.line)}
	o.text, o.hasList = *bytes.NewBuffer(object.text), false
	o.dec.Reset(&o.text, lenient...)
	if !utf8.Valid(object.text) {
		r.Fail("", "the row is not UTF-8; save the file as UTF-8")
	}
	if o.dec.PeekKind() != '{' {
		r.Fail("", "the row is not a JSON object")
		return r
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](o.members(&r)); ok {
		r.Fail("", "the JSON is broken: %v", syntax.Err)
	} else if rest := object.text[o.dec.InputOffset():]; len(rest) > 0 && string(rest) != "," {
		r.Fail("", "the line goes on after its object")
	}
	return r
}

func (o *objectReader) members(r *record) error {
	_, err := o.dec.ReadToken()
	for err == nil && o.dec.StackDepth() == 1 && o.dec.PeekKind() != '}' {
		var quoted jsontext.Value
		if quoted, err = o.dec.ReadValue(); err != nil {
			return err
		}
		o.name, _ = jsontext.AppendUnquote(o.name[:0], quoted) // it is a string, and its UTF-8 was checked
		switch {
		case bytes.EqualFold(o.name, []byte("creatives")):
			quoted, err = o.dec.ReadValue()
			r.creatives = quoted.Clone()
		case o.form.Wants(o.name):
			err = o.values(r)
		default:
			o.hasList = o.hasList || o.dec.PeekKind() == '['
			err = o.dec.SkipValue()
		}
	}
	if err == nil {
		_, err = o.dec.ReadToken()
	}
	return err
}

// values sets the current member's value, or each in its array.
func (o *objectReader) values(r *record) error {
	for n := 0; ; n++ {
		token, err := o.dec.ReadToken()
		if err != nil {
			return err
		}
		switch kind := token.Kind(); {
		case n > maxCreatives+1:
			r.Fail(string(o.name), "has more than %d values", maxCreatives)
			return nil
		case kind == '"', kind == 't', kind == 'f':
			o.form.Set(o.name, token.String())
		case kind == '0':
			o.form.SetNumber(o.name, token.String())
		case kind == '{':
			r.Fail(string(o.name), "is an object; it must be text or a number")
		}
		if o.dec.StackDepth() == 1 {
			return nil
		}
	}
}
