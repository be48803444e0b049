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
	products, slogans, templates []row
	known                        []int32          // by row of the vocabulary, a product's index plus one, or 0
	newcomers                    map[string]int32 // the same for products that have no row
	sketch                       *sketch          // of products
	tokens                       []float32        // the slogans and templates that the encoder reads
}

// Shelf prepares candidates, whose ids must be distinct within each type. A Candidate's Index refers to
// these slices. Ids that the model has never seen are placed by their content.
func (m *Model) Shelf(ctx context.Context, products, slogans []Item, templates []string) (*Shelf, error) {
	s := &Shelf{model: m, products: make([]row, len(products)), known: make([]int32, m.vocabulary.Items.Rows()), newcomers: map[string]int32{}}
	for i, product := range products {
		if i%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if row := m.vocabulary.Items.Row(product.ID); row != vocab.Unknown {
			s.known[row] = int32(i + 1)
		} else {
			s.newcomers[product.ID] = int32(i + 1)
		}
		s.products[i] = m.place(m.tables.items, m.vocabulary.Items, product)
	}
	s.sketch = newSketch(s.products, m.network.Dim)
	s.slogans = s.offer(sloganType, m.tables.slogans, m.vocabulary.Slogans, slogans, m.network.Read.Slogans)
	s.templates = s.offer(templateType, m.tables.templates, m.vocabulary.Templates, Items(templates), m.network.Read.Templates)
	return s, nil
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
		rows[i] = s.model.place(t, ids, item)
	}
	popular := slices.SortedFunc(slices.Values(items), func(a, b Item) int {
		// Less one and unsigned, Unknown comes last.
		return cmp.Or(cmp.Compare(uint32(ids.Row(a.ID)-1), uint32(ids.Row(b.ID)-1)), cmp.Compare(a.ID, b.ID))
	})
	for _, item := range popular[:min(read, len(popular))] {
		s.tokens = s.model.appendToken(s.tokens, kind, s.model.place(t, ids, item))
	}
	return rows
}

// appendToken appends the encoder's input for an object: its vector plus its type's.
func (m *Model) appendToken(tokens []float32, kind int32, r row) []float32 {
	tokens = append(tokens, r.vector()...)
	row(tokens[len(tokens)-m.network.Dim:]).add(1, m.tables.types.row(kind))
	return tokens
}
