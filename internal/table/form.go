package table

import (
	"slices"
	"strings"
)

// Form makes rows of records that name each of their values, as XML and JSON do, so that they are
// read by the same rules as a table's.
type Form struct {
	row   Row
	all   []*field
	names map[string]match // by the names that records use
}

type match struct {
	field *field // nil for a name that is not wanted
	rank  int
}

// maxNames bounds what a Form remembers of the names that it has met.
const maxNames = 1000

// NewForm returns a form with the given columns.
func NewForm(columns ...Column) *Form {
	f := &Form{row: Row{fields: fields{}}, names: map[string]match{}}
	for _, column := range columns {
		f.all = append(f.all, &field{Column: column, folded: column.names()})
		f.row.fields[column.Name] = f.all[len(f.all)-1]
	}
	return f
}

// Start begins an empty record, and returns its row, which is valid until the next.
func (f *Form) Start(line int) *Row {
	for _, field := range f.all {
		field.places = field.places[:0]
	}
	f.row = Row{Line: line, fields: f.row.fields, cells: f.row.cells[:0]}
	return &f.row
}

// Wants reports whether a name is that of a column.
func (f *Form) Wants(name []byte) bool { return f.match(name).field != nil }

// Set gives the record a value. A column keeps the first under its best name or, if it Repeats, all.
func (f *Form) Set(name []byte, text string) { f.set(name, text, false) }

// SetNumber is Set for a number as programs write it, in which a point is never in doubt.
func (f *Form) SetNumber(name []byte, number string) { f.set(name, number, true) }

func (f *Form) set(name []byte, text string, exact bool) {
	m := f.match(name)
	field := m.field
	if field == nil || text == "" {
		return
	}
	if !field.Repeats && len(field.places) > 0 {
		if field.rank <= m.rank {
			return
		}
		field.places = field.places[:0]
	}
	field.places, field.rank, field.exact = append(field.places, len(f.row.cells)), m.rank, exact
	f.row.cells = append(f.row.cells, text)
}

func (f *Form) match(name []byte) match {
	m, known := f.names[string(name)]
	if known || len(name) > 100 {
		return m
	}
	folded := Fold(string(name))
	for _, field := range f.all {
		if rank := slices.IndexFunc(field.folded, func(want string) bool { return field.accepts(folded, want) }); rank >= 0 {
			m = match{field, rank}
		}
	}
	if len(f.names) < maxNames {
		f.names[string(name)] = m
	}
	return m
}

// accepts reports whether a folded name is a given one of the column's.
func (c Column) accepts(name, want string) bool {
	return name == want || c.Repeats && strings.TrimRight(name, "0123456789") == want
}
