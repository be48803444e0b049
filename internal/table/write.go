package table

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Writer writes CSV in which a spreadsheet finds no formula. Text that would be one gets an
// apostrophe in front, which Reader takes off again.
type Writer struct {
	out *bufio.Writer
}

// NewWriter starts a table with its header.
func NewWriter(w io.Writer, header ...string) *Writer {
	t := &Writer{out: bufio.NewWriter(w)}
	t.Write(header...)
	return t
}

// Write adds a row. Flush reports any error.
func (t *Writer) Write(cells ...string) {
	row := t.out.AvailableBuffer()
	for i, cell := range cells {
		if i > 0 {
			row = append(row, ',')
		}
		if cell = escape(cell); strings.ContainsAny(cell, delimiters+"\"\r\n") || cell != strings.TrimSpace(cell) {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		row = append(row, cell...)
	}
	_, _ = t.out.Write(append(row, '\n')) // a bufio.Writer keeps its first error
}

// Flush writes what is buffered, and returns the first error that writing met.
func (t *Writer) Flush() error { return t.out.Flush() }

func escape(cell string) string {
	if !formula(cell) {
		return cell
	}
	if _, err := strconv.ParseFloat(cell, 64); err == nil && isDigits(cell[1:2]) {
		return cell // a signed number
	}
	return "'" + cell
}

func unescape(cell string) string {
	if text, ok := strings.CutPrefix(cell, "'"); ok && formula(text) {
		return text
	}
	return cell
}

// formula reports whether a cell starts like a formula, or like one that is already escaped.
func formula(cell string) bool {
	cell = strings.TrimLeftFunc(cell, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) })
	return cell != "" && strings.ContainsRune("=+-@", rune(cell[0]))
}
