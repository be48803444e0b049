package table

import (
	"slices"
	"strings"
	"unicode"

	"vitrine/internal/fault"
)

const (
	delimiters   = ",\t;|"
	maxTitleRows = 50
)

// Column is a column that the caller wants. Names match whatever their case, spacing and
// punctuation, so "product_id" finds "Product ID" and "productId".
type Column struct {
	Name     string
	Aliases  []string // other names, best first; one is used only if no better one is there
	Required bool     // the table must have it, and each row a value in it
	Repeats  bool     // it may appear several times, also numbered ("image 1", "image 2")
}

// A header is a row that may name the table's columns.
type header struct {
	line      int // 0 in a table that has no header
	delimiter byte
	cells     []string
	places    [][]int  // for each wanted column, the cells that name it
	found     int      // how many wanted columns it names
	missing   []string // the required columns that it does not name
}

// findHeader returns the first of the opening rows that names the most columns, under any delimiter.
func findHeader(s *scanner, columns []Column) header {
	best := matchHeader(nil, columns)
	for _, delimiter := range []byte(delimiters) {
		rows := s.ahead(delimiter)
		for n := 0; n <= maxTitleRows && rows.next() == nil; n++ {
			if h := matchHeader(rows.cells, columns); h.beats(best) {
				h.line, h.delimiter, h.cells = rows.line, delimiter, slices.Clone(rows.cells)
				best = h
			}
		}
	}
	return best
}

func (h header) beats(other header) bool {
	if len(h.missing) != len(other.missing) {
		return len(h.missing) < len(other.missing)
	}
	return h.found > other.found
}

func matchHeader(cells []string, columns []Column) header {
	names := foldAll(cells)
	h := header{places: make([][]int, len(columns))}
	for i, column := range columns {
		if h.places[i] = column.find(names); h.places[i] != nil {
			h.found++
		} else if column.Required {
			h.missing = append(h.missing, column.String())
		}
	}
	return h
}

// names returns the column's names, folded, best first.
func (c Column) names() []string {
	return foldAll(append([]string{c.Name}, c.Aliases...))
}

func (c Column) String() string {
	if len(c.Aliases) == 0 {
		return c.Name
	}
	return c.Name + " (or " + strings.Join(c.Aliases, ", ") + ")"
}

func (c Column) find(names []string) (places []int) {
	for _, want := range c.names() {
		for place, name := range names {
			if c.accepts(name, want) {
				places = append(places, place)
			}
		}
		if places != nil {
			break
		}
	}
	return places
}

// impliedHeader is the header of a table that has none. The first row must have a cell for each
// column, and a number among them, lest it be a header with unknown names.
func impliedHeader(s *scanner, columns []Column) (h header, ok bool) {
	for i, column := range columns {
		h.cells, h.places = append(h.cells, column.Name), append(h.places, []int{i})
	}
	h.found = len(columns)
	for _, h.delimiter = range []byte(delimiters) {
		rows := s.ahead(h.delimiter)
		if rows.next() == nil && len(rows.cells) == len(columns) && slices.ContainsFunc(rows.cells, isDigits) {
			return h, true
		}
	}
	return header{}, false
}

// check says why a table cannot be read under this header.
func (h header) check(columns []Column) error {
	if h.found == 0 {
		return fault.New(fault.Invalid, "", "found no header row; it must name the columns %s, with commas, semicolons, tabs or pipes between them",
			strings.Join(h.missing, " and "))
	}
	if len(h.missing) > 0 {
		return fault.New(fault.Invalid, "", "line %d: the header has no column %s; it has %.300q",
			h.line, strings.Join(h.missing, " and no "), strings.Join(h.cells, ", "))
	}
	for i, column := range columns {
		if places := h.places[i]; len(places) > 1 && !column.Repeats {
			return fault.New(fault.Invalid, "", "line %d: columns %d and %d are both %s; remove or rename one",
				h.line, places[0]+1, places[1]+1, column.Name)
		}
	}
	return nil
}

// Fold reduces a name or a keyword to its letters and digits, in lower case.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func foldAll(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = Fold(name)
	}
	return folded
}
