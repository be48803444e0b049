// Package feed reads files of products and of past counts: Google Merchant text and XML, CSV, JSON
// and JSON Lines, plain or gzipped. It streams, and tells the format from the content.
//
// It reads what a row says. Whether that makes a valid product or count is for the catalogue to judge.
package feed

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"iter"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/internal/fault"
	"vitrine/internal/table"
)

const (
	headSize    = 256 << 10 // how much of a file decides its format and content
	maxExpanded = 8 << 30   // of a gzipped file
)

// Content is what a file holds.
type Content string

// The contents.
const (
	Products Content = "products"
	Counts   Content = "counts"
)

// Row is a product or a count, or the reason why it cannot be read.
type Row[T any] struct {
	Line  int   // where it starts in the file, from 1
	Value T     // in a bad row, only the ids are of use, if they are there
	Err   error // an Invalid fault about the field to blame
}

// Feed is an open file, whose rows can be read once.
type Feed struct {
	Content Content

	records     iter.Seq2[record, error]
	flat        bool // it is a table, in which a product takes a row for each creative
	statesSales bool // a row with no sale price says that there is none, rather than nothing
}

// A record is a row of a table, an item of XML or an object of JSON.
type record struct {
	*table.Row
	creatives jsontext.Value // only JSON nests them
}

var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[]{])`)

// Open reads enough of r to know its format and its content.
func Open(r io.Reader) (*Feed, error) {
	raw := bufio.NewReaderSize(r, 64<<10)
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if r = raw; string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, gzipFault(err)
		}
		r = &gzipReader{r: unzipped}
	}
	text := bufio.NewReaderSize(fullReader{table.UTF8(r)}, headSize)
	head, err := text.Peek(headSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")):
		return openXML(text, head)
	case jsonStart.Match(head):
		return openJSON(text, head), nil
	}
	return openTable(text, head)
}

func openTable(r io.Reader, head []byte) (*Feed, error) {
	f := &Feed{Content: Products, flat: true}
	if probe, err := table.Open(bytes.NewReader(head), telltales...); err == nil {
		f.Content = contentOf(probe.Has)
	}
	t, err := table.Open(r, f.Content.columns()...)
	if err != nil {
		return nil, err
	}
	f.statesSales = f.Content == Products && t.Has(salePrice)
	f.records = func(yield func(record, error) bool) {
		for row, err := range t.Rows() {
			if !yield(record{Row: row}, err) {
				return
			}
		}
	}
	return f, nil
}

// rows reads each record as a T. An error ends the sequence.
func rows[T any](f *Feed, want Content, read func(record) T) iter.Seq2[Row[T], error] {
	return func(yield func(Row[T], error) bool) {
		if f.Content != want {
			yield(Row[T]{}, fault.New(fault.Invalid, "", "the file holds %s, not %s", f.Content, want))
			return
		}
		for r, err := range f.records {
			if err != nil {
				yield(Row[T]{}, err)
				return
			}
			row := Row[T]{Line: r.Line, Value: read(r)}
			if bad, ok := errors.AsType[*table.Error](r.Err()); ok {
				row.Err = fault.New(fault.Invalid, bad.Column, "%s", bad.Cause)
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// A fullReader fills each buffer that it is given. A bufio.Scanner starts its search anew after each
// read, so short reads would make a long row take quadratic time.
type fullReader struct{ r io.Reader }

func (f fullReader) Read(p []byte) (n int, err error) {
	for more := 0; n < len(p) && err == nil; n += more {
		more, err = f.r.Read(p[n:])
	}
	return n, err
}

// A gzipReader bounds a gzipped file, and makes faults of its damage.
type gzipReader struct {
	r    io.Reader
	size int64
}

func (z *gzipReader) Read(p []byte) (int, error) {
	n, err := z.r.Read(p)
	if z.size += int64(n); z.size > maxExpanded {
		return 0, fault.New(fault.TooLarge, "", "the file expands to more than %d GiB", maxExpanded>>30)
	}
	return n, gzipFault(err)
}

func gzipFault(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) {
		return fault.New(fault.Invalid, "", "the gzipped file is damaged or cut short")
	}
	return err
}
