// Package dataset reads the files that users train from.
package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/internal/fault"
	"vitrine/internal/table"
	"vitrine/runtime/conna"
)

// Bundle is one line of a Conna log: a bundle that was shown, and whether it was clicked.
type Bundle struct {
	User     string    `json:"user_id,omitempty"`
	History  []string  `json:"history"` // oldest first
	Items    []string  `json:"items"`
	Slogans  []string  `json:"slogans,omitempty"`
	Template string    `json:"template,omitempty"`
	Clicked  bool      `json:"clicked"`
	Time     time.Time `json:"time,omitzero"`
}

// Bundles reads a Conna log, and ends at the first line that it cannot use with a fault that names it.
func Bundles(r io.Reader) iter.Seq2[Bundle, error] {
	type line struct {
		Bundle  `json:",inline"`
		Clicked *bool `json:"clicked"`
	}
	return lines(r, func(l line) (Bundle, error) {
		switch {
		case len(l.Items) == 0 || slices.Contains(l.Items, ""):
			return Bundle{}, errors.New(`"items" must list the ids of the bundle's products`)
		case l.Clicked == nil:
			return Bundle{}, errors.New(`"clicked" is required`)
		}
		l.Bundle.Clicked = *l.Clicked
		return l.Bundle, nil
	})
}

// Each yields bundles that are already in memory, as Bundles would.
func Each(bundles []Bundle) iter.Seq2[Bundle, error] {
	return func(yield func(Bundle, error) bool) {
		for _, b := range bundles {
			if !yield(b, nil) {
				return
			}
		}
	}
}

// Catalog is the content of products and slogans, by which Conna learns to place new ones.
type Catalog struct {
	Products, Slogans []conna.Item
}

// ReadCatalog reads JSON Lines of {id, title, category, features, vam}. A slogan's has "type": "slogan", and
// its words as title or text.
func ReadCatalog(r io.Reader) (Catalog, error) {
	type line struct {
		conna.Item `json:",inline"`
		Title      string `json:"title"`
		Type       string `json:"type"`
	}
	var c Catalog
	for l, err := range lines(r, func(l line) (line, error) {
		if l.ID == "" {
			return l, errors.New(`"id" is required`)
		}
		l.Text = cmp.Or(l.Title, l.Text)
		return l, nil
	}) {
		switch {
		case err != nil:
			return Catalog{}, err
		case l.Type == "slogan":
			c.Slogans = append(c.Slogans, l.Item)
		default:
			c.Products = append(c.Products, l.Item)
		}
	}
	return c, nil
}

const maxLine = 16 << 20

// lines decodes each line of JSON Lines that is not blank, and converts it.
func lines[L, T any](r io.Reader, convert func(L) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		scanner := bufio.NewScanner(table.UTF8(r))
		scanner.Buffer(nil, maxLine)
		var none T
		number := 1
		for ; scanner.Scan(); number++ {
			if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
				continue
			}
			var line L
			value, err := none, json.Unmarshal(scanner.Bytes(), &line, lenient)
			if err == nil {
				value, err = convert(line)
			}
			if err != nil {
				yield(none, fault.New(fault.Invalid, fmt.Sprint("line ", number), "%s", explain(err)))
				return
			}
			if !yield(value, nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(none, fault.New(fault.TooLarge, fmt.Sprint("line ", number), "is longer than %d MB", maxLine>>20))
		} else if err != nil {
			yield(none, err)
		}
	}
}

// explain words a decoding error without Go's types.
func explain(err error) string {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		if e.JSONPointer == "" {
			return "must be one JSON object"
		}
		return fmt.Sprintf("%q %v", strings.TrimPrefix(string(e.JSONPointer), "/"), cmp.Or(e.Err, errors.New("has the wrong type")))
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("is not one JSON object: %v", e.Err)
	}
	return err.Error()
}

// lenient takes values as data frames write them: integers for ids, 0 and 1 for flags, and times with no zone.
var lenient = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, id *string) error {
		token, err := dec.ReadToken()
		switch {
		case err != nil || token.Kind() == 'n':
			return err
		case token.Kind() == '"' || token.Kind() == '0' && !strings.ContainsAny(token.String(), ".eE"):
			*id = token.String()
			return nil
		}
		return errors.New("must be a string or an integer")
	}),
	json.UnmarshalFunc(func(text []byte, flag *bool) error {
		if *flag = string(text) == "true" || string(text) == "1"; *flag || string(text) == "false" || string(text) == "0" {
			return nil
		}
		return errors.New("must be true or false")
	}),
	json.UnmarshalFunc(func(text []byte, t *time.Time) error {
		var seconds float64
		if string(text) == "null" {
			return nil
		} else if json.Unmarshal(text, &seconds) == nil {
			*t = time.Unix(int64(seconds), 0).Add(time.Duration((seconds - float64(int64(seconds))) * 1e9)).UTC()
			return nil
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
			var err error
			if *t, err = time.Parse(layout, strings.Replace(strings.Trim(string(text), `"`), " ", "T", 1)); err == nil {
				return nil
			}
		}
		return errors.New("must be a time such as 2026-03-14T09:30:00Z, or seconds since 1970")
	}),
))
