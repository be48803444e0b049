package table

import (
	"errors"
	"io"
	"strings"

	"vitrine/internal/fault"
)

// MaxRow is the size, in bytes, that a row must stay under.
const MaxRow = 1 << 20

// A scanner cuts text into rows of cells. It stands in for encoding/csv, which cannot resume after
// a stray quote, and does not say which cells were quoted.
type scanner struct {
	source    io.Reader // nil once it is drained
	text      string    // what is read and not yet cut: at least MaxRow bytes while there is a source
	delimiter byte
	width     int // how many columns there are, once that is known
	lines     int // line breaks before text

	// The current row.
	line     int
	cells    []string
	unclosed bool // it opens a quote that it does not close
	noTabs   bool // it is cut as if no cell held a tab
}

// ahead returns a scanner over the text that s has read but not cut, leaving s as it is.
func (s *scanner) ahead(delimiter byte) *scanner {
	text := s.text
	if s.source != nil {
		text = text[:strings.LastIndexAny(text, "\r\n")+1]
	}
	return &scanner{text: text, delimiter: delimiter, width: s.width, lines: s.lines}
}

func (s *scanner) fill() error {
	if s.source == nil || len(s.text) >= MaxRow {
		return nil
	}
	var window strings.Builder
	if s.text != "" {
		window.Grow(len(s.text) + 2*MaxRow)
	}
	window.WriteString(s.text)
	_, err := io.CopyN(&window, s.source, 2*MaxRow)
	s.text = window.String()
	if errors.Is(err, io.EOF) {
		s.source = nil
		return nil
	}
	return err
}

// next moves to the next row that is not empty, and returns io.EOF when there is none.
func (s *scanner) next() error {
	for {
		if err := s.fill(); err != nil {
			return err
		}
		if s.text == "" {
			return io.EOF
		}
		// Tab-separated feeds quote nothing but are full of inch marks, so there quotes enclose a tab
		// only if the row would otherwise be too wide.
		s.line = s.lines + 1
		size := s.cutRow(s.delimiter == '\t')
		if s.noTabs && s.width > 0 && len(s.cells) > s.width {
			size = s.cutRow(false)
		}
		if size >= MaxRow {
			return fault.New(fault.TooLarge, "", "line %d: a row must be shorter than %d bytes", s.line, MaxRow)
		}
		s.text = s.text[size:]
		if !blank(s.cells) {
			return nil
		}
	}
}

// cutRow reads the row at the start of the text, and returns its size.
func (s *scanner) cutRow(noTabs bool) int {
	s.lines, s.cells, s.unclosed, s.noTabs = s.line, s.cells[:0], false, noTabs
	for rest := s.text; ; rest = rest[1:] {
		var cell string
		cell, rest = s.cutCell(rest)
		s.cells = append(s.cells, unescape(cell))
		switch {
		case rest == "":
			return len(s.text)
		case strings.HasPrefix(rest, "\r\n"):
			return len(s.text) - len(rest) + 2
		case rest[0] != s.delimiter:
			return len(s.text) - len(rest) + 1
		}
	}
}

// cutCell returns the cell at the start of text, and what follows it. Only quotes keep the spaces
// around a cell.
func (s *scanner) cutCell(text string) (cell, rest string) {
	text = strings.TrimLeft(text, " ")
	if strings.HasPrefix(text, `"`) {
		if cell, rest, ok := s.cutQuoted(text[1:]); ok {
			return cell, rest
		}
	}
	end := 0
	for end < len(text) && !s.endsCell(text[end]) {
		end++
	}
	return strings.TrimSpace(text[:end]), text[end:]
}

// cutQuoted reads a cell after its opening quote. It fails if that quote is a stray one, which is
// part of the cell's text.
func (s *scanner) cutQuoted(text string) (cell, rest string, ok bool) {
	closed := false
	for rest = text; !closed; {
		var found bool
		if _, rest, found = strings.Cut(rest, `"`); !found {
			s.unclosed = !s.noTabs
			return "", "", false
		}
		rest, found = strings.CutPrefix(rest, `"`)
		closed = !found
	}
	cell, rest = text[:len(text)-len(rest)-1], strings.TrimLeft(rest, " ")
	breaks := strings.Count(cell, "\n") + strings.Count(cell, "\r") - strings.Count(cell, "\r\n")
	ok = rest == "" || s.endsCell(rest[0])
	if s.noTabs {
		ok = ok && !strings.Contains(cell, "\t")
	} else if !ok && breaks > 0 {
		s.unclosed = true
	}
	if !ok {
		return "", "", false
	}
	s.lines += breaks
	return strings.ReplaceAll(cell, `""`, `"`), rest, true
}

func (s *scanner) endsCell(c byte) bool {
	return c == s.delimiter || c == '\n' || c == '\r'
}

func blank(cells []string) bool {
	for _, cell := range cells {
		if cell != "" {
			return false
		}
	}
	return true
}
