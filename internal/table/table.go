// Package table reads the tables that people bring, as their spreadsheets and scripts save them,
// and writes CSV that is safe to open in a spreadsheet.
//
// A table is UTF-8, or UTF-16 with a byte order mark. Its cells are separated by commas, semicolons,
// tabs or pipes, and title rows may stand above its header. A cell that has two readings, such as
// 1,234 or 01/02/2026, is read as the other cells of its column are written; if they do not settle
// it, it is refused.
package table

import (
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vitrine/internal/fault"
)

// Reader streams the rows of one table, in a few megabytes of memory.
type Reader struct {
	scanner *scanner
	header  header
	fields  fields
}

// A field is a wanted column, as this table has it.
type field struct {
	Column
	places  []int
	percent bool  // its heading says that its values are percentages
	habit   habit // what its cells have shown of how they are written
	studied bool  // habit covers the rows ahead too

	// In a Form.
	folded []string // its names
	rank   int      // which of them gave the current value
	exact  bool     // that value is a number as programs write it
}

type fields map[string]*field

// Open reads as far as the header, which must name every required column. Other columns are ignored.
func Open(r io.Reader, columns ...Column) (*Reader, error) {
	return open(r, columns, false)
}

// OpenList is like Open, but also takes a table with no header, whose columns are exactly those
// given, in their order.
func OpenList(r io.Reader, columns ...Column) (*Reader, error) {
	return open(r, columns, true)
}

// UTF8 returns r's text without its byte order mark, decoded from UTF-16 if the mark says so.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func open(r io.Reader, columns []Column, headerless bool) (*Reader, error) {
	s := &scanner{source: UTF8(r)}
	if err := s.fill(); err != nil {
		return nil, err
	}
	switch {
	case strings.TrimSpace(s.text) == "":
		return nil, fault.New(fault.Invalid, "", "the file is empty")
	case strings.HasPrefix(s.text, "PK\x03\x04"):
		return nil, fault.New(fault.Invalid, "", "the file is a workbook or a zip archive; save the table as CSV")
	}
	h := findHeader(s, columns)
	if headerless && h.found == 0 {
		if implied, ok := impliedHeader(s, columns); ok {
			h = implied
		}
	}
	if err := h.check(columns); err != nil {
		return nil, err
	}
	for s.delimiter = h.delimiter; s.line < h.line; {
		if err := s.next(); err != nil {
			return nil, err
		}
	}

	t := &Reader{scanner: s, header: h, fields: fields{}}
	for i, column := range columns {
		f := &field{Column: column, places: h.places[i]}
		f.percent = f.places != nil && strings.Contains(h.cells[f.places[0]], "%")
		t.fields[column.Name] = f
	}
	// Some programs end every row but the header with a delimiter.
	s.width = len(h.cells)
	if first := s.ahead(h.delimiter); first.next() == nil {
		s.width = max(s.width, len(first.cells))
	}
	return t, nil
}

// Has reports whether the table has a column.
func (t *Reader) Has(column string) bool {
	return t.fields.get(column).places != nil
}

// Rows yields each row that is not empty, once; a Row is valid until the next. An error means that
// the rest of the table cannot be read, and comes last. What is wrong with one row is in its Err.
func (t *Reader) Rows() iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		s, row := t.scanner, new(Row)
		for {
			if err := s.next(); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
			if slices.Equal(s.cells, t.header.cells) {
				continue // files that were joined end to end repeat their header
			}
			*row = Row{Line: s.line, fields: t.fields, cells: s.cells, scanner: s}
			t.checkShape(row)
			if !yield(row, nil) {
				return
			}
		}
	}
}

func (t *Reader) checkShape(r *Row) {
	switch have, want := len(r.cells), len(t.header.cells); {
	case t.scanner.unclosed:
		r.Fail("", "a quote is opened and never closed")
	case have > want && (have > t.scanner.width || !blank(r.cells[want:])):
		r.Fail("", "the row has %d cells and the table %d columns; put quotes around a cell that holds %q", have, want, t.header.delimiter)
	case have == 1 && want > 1:
		r.Fail("", "the row has one cell, %.60q, and the table %d columns separated by %q", r.cells[0], want, t.header.delimiter)
	case isTotals(r.cells) && strings.TrimLeft(t.scanner.text, delimiters+" \r\n") == "":
		r.Fail("", "the last row holds totals; remove it")
	}
}

func isTotals(cells []string) bool {
	labelled := slices.ContainsFunc([]string{"total", "totals", "total:", "grand total", "sum"}, func(label string) bool {
		return strings.EqualFold(label, cells[0])
	})
	return labelled && slices.Contains(cells, "")
}

func (all fields) get(column string) *field {
	f, ok := all[column]
	if !ok {
		panic("table: the reader was not opened with a column " + column)
	}
	return f
}
