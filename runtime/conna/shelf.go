package conna

import (
	"cmp"
	"context"
	"slices"

	"vitrine/runtime/conna/internal/vocab"
)

// Shelf is a campaign's candidates, prepared for one Model. It never changes, so any number of requests
// may share it; make a new one when the catalogue does.
type Shelf struct {
	model                        *Model
	products, slogans, templates []row          // a product's is nil if it is placed whenever it is needed
	content                      []Item         // of the products, if there are any such
	index                        map[string]int // of products
	sketch                       *sketch        // of products
	tokens                       []float32      // the slogans and templates that the encoder reads
}

// keptValues bounds the rows that a shelf keeps for products that the model has never seen, to 64 MiB.
// A million would take a gigabyte at the paper's size, and a request reads only a few dozen.
const keptValues = 16 << 20

// Shelf prepares candidates, whose ids must be distinct within each type. A Candidate's Index refers to
// these slices, which must not change. Ids that the model has never seen are placed by their content.
func (m *Model) Shelf(ctx context.Context, products, slogans []Item, templates []string) (*Shelf, error) {
	return m.shelf(ctx, products, slogans, templates, keptValues/m.network.Dim)
}

func (m *Model) shelf(ctx context.Context, products, slogans []Item, templates []string, keptRows int) (*Shelf, error) {
	s := &Shelf{model: m, index: make(map[string]int, len(products)), products: make([]row, len(products))}
	for i, product := range products {
		if i%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.index[product.ID] = i
		if row := m.vocabulary.Items.Row(product.ID); row != vocab.Unknown {
			s.products[i] = m.tables.items.row(row)
		} else if keptRows > 0 {
			s.products[i] = m.place(nil, m.tables.items, m.vocabulary.Items, product)
			keptRows--
		} else {
			s.content = products
		}
	}
	room := make(row, m.network.Dim+1)
	s.sketch = newSketch(len(products), m.network.Dim, func(i int) row { return s.product(room, i) })
	s.slogans = s.offer(sloganType, m.tables.slogans, m.vocabulary.Slogans, slogans, m.network.Read.Slogans)
	s.templates = s.offer(templateType, m.tables.templates, m.vocabulary.Templates, Items(templates), m.network.Read.Templates)
	return s, nil
}

// product returns a product's row, which may be made in room.
func (s *Shelf) product(room row, i int) row {
	if r := s.products[i]; r != nil {
		return r
	}
	return s.model.place(room, s.model.tables.items, s.model.vocabulary.Items, s.content[i])
}

// Items returns items with these ids and no content.
func Items(ids []string) []Item {
	items := make([]Item, len(ids))
	for i, id := range ids {
		items[i].ID = id
	}
	return items
}

// offer returns the rows of a campaign's slogans or templates, and gives the encoder the most clicked.
func (s *Shelf) offer(kind int32, t table, ids vocab.List, items []Item, read int) []row {
	rows := make([]row, len(items))
	for i, item := range items {
		rows[i] = s.model.place(nil, t, ids, item)
	}
	popular := slices.SortedFunc(slices.Values(items), func(a, b Item) int {
		// Less one and unsigned, Unknown comes last.
		return cmp.Or(cmp.Compare(uint32(ids.Row(a.ID)-1), uint32(ids.Row(b.ID)-1)), cmp.Compare(a.ID, b.ID))
	})
	for _, item := range popular[:min(read, len(popular))] {
		s.tokens = s.model.appendToken(s.tokens, kind, s.model.place(nil, t, ids, item))
	}
	return rows
}

// appendToken appends the encoder's input for an object: its vector plus its type's.
func (m *Model) appendToken(tokens []float32, kind int32, r row) []float32 {
	tokens = append(tokens, r.vector()...)
	row(tokens[len(tokens)-m.network.Dim:]).add(1, m.tables.types.row(kind))
	return tokens
}
