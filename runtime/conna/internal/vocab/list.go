package vocab

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// List numbers names from 1, which leaves row 0 for Unknown. In JSON it is the array of names.
type List struct {
	Names []string
	rows  map[string]int32
}

// NewList numbers the names in order.
func NewList(names []string) List {
	l := List{names, make(map[string]int32, len(names))}
	for i, name := range names {
		l.rows[name] = int32(i + 1)
	}
	return l
}

// Row returns a name's row, or Unknown.
func (l List) Row(name string) int32 { return l.rows[name] }

// Rows returns how many rows a table of the list has.
func (l List) Rows() int { return len(l.Names) + 1 }

// MarshalJSONTo writes the names.
func (l List) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, l.Names) }

// UnmarshalJSONFrom reads the names.
func (l *List) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var names []string
	err := json.UnmarshalDecode(dec, &names)
	*l = NewList(names)
	return err
}
