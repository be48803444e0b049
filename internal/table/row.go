package table

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"vitrine/internal/fault"
)

// Row gives a row's cells by the names of their columns. A cell that is absent or cannot be read
// gives the zero value, so read every cell that you need and then check Err.
type Row struct {
	Line int // where the row starts in the file, from 1

	fields  fields
	scanner *scanner // nil in a Form
	cells   []string
	err     *Error
}

// Error is what is wrong with one row. It wraps an Invalid fault with the same text.
type Error struct {
	Line   int
	Column string // empty when no one cell is to blame
	Cause  string
}

func (e *Error) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
	}
	return fmt.Sprintf("line %d, %s: %s", e.Line, e.Column, e.Cause)
}

func (e *Error) Unwrap() error { return fault.New(fault.Invalid, "", "%s", e.Error()) }

// Err returns the first thing found wrong with the row so far, as an *Error.
func (r *Row) Err() error {
	if r.err == nil {
		return nil
	}
	return r.err
}

// Fail records a fault that the caller found in a column, which may be empty, unless the row has one.
func (r *Row) Fail(column, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{Line: r.Line, Column: column, Cause: fmt.Sprintf(format, args...)}
	}
}

// Has reports whether a cell holds a value: something other than nothing, NA, NULL and the like.
func (r *Row) Has(column string) bool {
	return !missing(r.fields.get(column).cell(r.cells))
}

// Text returns a cell as it is written, NA and NULL included.
func (r *Row) Text(column string) string {
	f := r.fields.get(column)
	cell := f.cell(r.cells)
	if cell == "" && f.Required {
		r.Fail(column, "is empty")
	}
	return r.text(column, cell)
}

// Texts returns the cells of a column that Repeats, without the empty ones.
func (r *Row) Texts(column string) (texts []string) {
	for _, place := range r.fields.get(column).places {
		if place >= len(r.cells) {
			break
		}
		if r.cells[place] != "" {
			texts = append(texts, r.text(column, r.cells[place]))
		}
	}
	return texts
}

func (r *Row) text(column, cell string) string {
	if !utf8.ValidString(cell) {
		r.Fail(column, "%.60q is not UTF-8; save the file as UTF-8", cell)
		return ""
	}
	return strings.Clone(cell) // or it would keep the scanner's whole window alive
}

// Count returns a whole number that is not negative: 1234, 1,234, 1.234, 1 234 or 1234.0.
func (r *Row) Count(column string) int64 { return read(r, column, parseCount) }

// Decimal returns a finite number: -1234.5, 1,234.5, 1.234,5 or 1.2e3.
func (r *Row) Decimal(column string) float64 { return read(r, column, parseDecimal) }

// Rate returns a number from 0 to 1: 0.035, 0,035, 3.5%, or 3.5 under a heading with a % in it.
func (r *Row) Rate(column string) float64 {
	if r.fields.get(column).percent {
		return read(r, column, func(cell string, h habit) (float64, habit, error) {
			return parseRate(strings.TrimSuffix(cell, "%")+"%", h)
		})
	}
	return read(r, column, parseRate)
}

// Money returns an amount and its ISO 4217 currency: 19.99 USD, EUR 1.234,50 or £5. The currency
// given, which may be empty, is that of an amount with none, or with a symbol that several share.
func (r *Row) Money(column, currency string) Money {
	return read(r, column, func(cell string, h habit) (Money, habit, error) { return parseMoney(cell, currency, h) })
}

// Bool returns true, yes, y, on or 1, or their opposites, in any case.
func (r *Row) Bool(column string) bool { return read(r, column, parseBool) }

// Time returns a date, with its time and offset if it has them, and otherwise at midnight and in
// UTC: 2026-03-14T09:30:00+01:00, 14.03.2026, 3/14/26 9:30 AM, 14 Mar 2026, 20260314, or Unix time.
func (r *Row) Time(column string) time.Time { return read(r, column, parseTime) }

// A habit is a set of ways of writing. A column that shows both of a pair settles nothing.
type habit uint8

const (
	decimalPoint habit = 1 << iota
	decimalComma
	dayFirst
	monthFirst
	wholeNumbers // counts are written with no decimals
)

// A parser reads a cell of a column with known habits, and returns the habit that the cell itself
// proves. Its error is an ambiguity if knowing more would help.
type parser[T any] func(cell string, known habit) (value T, proved habit, err error)

// An ambiguity is the error of a cell that has two readings.
type ambiguity string

func (a ambiguity) Error() string { return string(a) }

func read[T any](r *Row, column string, parse parser[T]) (value T) {
	f := r.fields.get(column)
	cell := strings.TrimSpace(f.cell(r.cells))
	if missing(cell) {
		if f.Required {
			r.Fail(column, "has no value")
		}
		return value
	}
	parsed, proved, err := parse(cell, 0)
	f.habit |= proved
	if _, inDoubt := errors.AsType[ambiguity](err); inDoubt && f.exact {
		parsed, _, err = parse(cell, decimalPoint)
	} else if inDoubt {
		if !f.studied && r.scanner != nil {
			study(r.scanner, f, parse)
		}
		parsed, _, err = parse(cell, f.habit)
	}
	if err != nil {
		r.Fail(column, "%.60q %v", cell, err)
		return value
	}
	return parsed
}

// study learns a column's habits from the rows that the scanner has read ahead.
func study[T any](s *scanner, f *field, parse parser[T]) {
	for rows := s.ahead(s.delimiter); rows.next() == nil; {
		_, proved, _ := parse(strings.TrimSpace(f.cell(rows.cells)), 0)
		f.habit |= proved
	}
	f.studied = true
}

func (f *field) cell(cells []string) string {
	if len(f.places) == 0 || f.places[0] >= len(cells) {
		return ""
	}
	return cells[f.places[0]]
}

func missing(cell string) bool {
	switch cell {
	case "", "-", "--", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", `\N`:
		return true
	}
	return false
}

func parseBool(cell string, _ habit) (bool, habit, error) {
	switch strings.ToLower(cell) {
	case "1", "1.0", "1,0", "true", "t", "yes", "y", "on":
		return true, 0, nil
	case "0", "0.0", "0,0", "false", "f", "no", "n", "off":
		return false, 0, nil
	}
	return false, 0, errors.New("is neither true nor false")
}
