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
	products, slogans, templates []row            // a product's is nil if it is placed whenever it is needed
	content                      []Item           // of the products, if there are any such
	known                        []int32          // by row of the vocabulary, a product's index plus one, or 0
	newcomers                    map[string]int32 // the same for products that have no row
	sketch                       *sketch          // of products
	tokens                       []float32        // the slogans and templates that the encoder reads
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
	s := &Shelf{model: m, products: make([]row, len(products)), known: make([]int32, m.vocabulary.Items.Rows()), newcomers: map[string]int32{}}
	for i, product := range products {
		if i%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if row := m.vocabulary.Items.Row(product.ID); row != vocab.Unknown {
			s.known[row], s.products[i] = int32(i+1), m.tables.items.row(row)
		} else if s.newcomers[product.ID] = int32(i + 1); len(s.newcomers) <= keptRows {
			s.products[i] = m.place(nil, m.tables.items, m.vocabulary.Items, product)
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

// index returns the place among the products of a history's item, or -1.
func (s *Shelf) index(item vocab.Seen) int {
	if item.Row == vocab.Unknown {
		return int(s.newcomers[item.ID]) - 1
	}
	return int(s.known[item.Row]) - 1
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
