package conna

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vitrine/runtime/conna/internal/vocab"
	"vitrine/runtime/onnx"
)

// Request asks for one shopper's ranking. Its slices are only read, but may be until the run ends, which
// is after Rank returns if its context ends first.
type Request struct {
	Shelf   *Shelf
	User    string   // may be empty or unknown
	History []string // product ids, oldest first; those on neither the shelf nor the vocabulary are skipped
	// Eligible says which of the shelf's products may be chosen. Nil allows all.
	Eligible []bool
	K        int // how many products to return for each slot
}

// Candidate is a product, slogan or template for one slot.
type Candidate struct {
	Index int     // in the slice that the Shelf was made from
	Score float32 // the logarithm of its probability, among all on the shelf
}

// Ranking holds each slot's candidates, best first: K eligible products, or as many as there are, and every
// slogan and template. Slogans and Templates are empty if the model has no such slots.
type Ranking struct {
	Items     [][]Candidate
	Slogans   [][]Candidate
	Templates []Candidate
}

// Rank runs the model for one shopper, in a batch with concurrent calls, on which the result does not
// depend. When too many wait, it fails with fault.Unavailable.
func (m *Model) Rank(ctx context.Context, r Request) (Ranking, error) {
	switch {
	case r.Shelf == nil || r.Shelf.model != m:
		return Ranking{}, errors.New("conna: the shelf was not made by this model")
	case r.Eligible != nil && len(r.Eligible) != len(r.Shelf.products):
		return Ranking{}, fmt.Errorf("conna: eligibility for %d products, on a shelf of %d", len(r.Eligible), len(r.Shelf.products))
	case r.K < 1:
		return Ranking{}, fmt.Errorf("conna: K is %d", r.K)
	}
	return m.batcher.Do(ctx, r)
}

// shopper is a request on its way through a batch. Its tokens are the history, the user, and the shelf's.
type shopper struct {
	Request
	history []clicked
	tokens  int

	queries, boosts [][]float32 // the graph's, by slot
	lists           []shortlist // by item slot
}

// clicked is an item of a history.
type clicked struct {
	row     row
	signals [vocab.Signals]float32
	index   int // on the shelf, or -1
}

// buffers holds a run's inputs, for the next run to reuse.
type buffers struct {
	tokens, signals []float32
	present         []int32
}

// On a CPU, a run gains from more tokens only until its activations outgrow the cache.
const runTokens = 768

// rankBatch runs the graph for shoppers with as many tokens together, and then searches each shelf once.
func (m *Model) rankBatch(requests []Request) ([]Ranking, error) {
	shoppers := make([]shopper, len(requests))
	byLength, byShelf := map[int][]*shopper{}, map[*Shelf][]*shopper{}
	for i, r := range requests {
		s := &shoppers[i]
		*s = shopper{Request: r, history: m.recall(r)}
		s.tokens = len(s.history) + 1 + len(r.Shelf.tokens)/m.network.Dim
		length := s.tokens
		if m.padded {
			length = 0
		}
		byLength[length], byShelf[r.Shelf] = append(byLength[length], s), append(byShelf[r.Shelf], s)
	}
	for _, alike := range byLength {
		size := len(alike)
		if !m.padded {
			size = max(1, runTokens/alike[0].tokens)
		}
		for run := range slices.Chunk(alike, size) {
			if err := m.run(run); err != nil {
				return nil, err
			}
		}
	}
	for shelf, alike := range byShelf {
		searches := make([]search, len(alike))
		for i, s := range alike {
			searches[i] = s.search(s.queries[:m.Slots().Items])
		}
		for i, lists := range shelf.sketch.shortlists(searches...) {
			alike[i].lists = lists
		}
	}
	rankings := make([]Ranking, len(shoppers))
	for i, s := range shoppers {
		rankings[i] = s.rank(m.Slots())
	}
	return rankings, nil
}

func (m *Model) recall(r Request) []clicked {
	seen := m.vocabulary.History(r.History, nil)
	history := make([]clicked, 0, len(seen))
	for _, s := range seen {
		if index, ok := r.Shelf.index[s.ID]; ok {
			history = append(history, clicked{r.Shelf.product(nil, index), s.Signals, index})
		} else if s.Row != vocab.Unknown {
			history = append(history, clicked{m.tables.items.row(s.Row), s.Signals, -1})
		}
	}
	return history
}

// run sets shoppers' queries and boosts.
func (m *Model) run(shoppers []*shopper) error {
	b := m.buffers.Get().(*buffers)
	defer m.buffers.Put(b)
	size, slots := len(shoppers), m.Slots().Total()
	length := slices.MaxFunc(shoppers, func(a, b *shopper) int { return a.tokens - b.tokens }).tokens

	b.tokens, b.signals, b.present = b.tokens[:0], b.signals[:0], b.present[:0]
	for i, s := range shoppers {
		for _, c := range s.history {
			b.tokens = m.appendToken(b.tokens, itemType, c.row)
			b.signals = append(b.signals, c.signals[:]...)
		}
		b.tokens = m.appendToken(b.tokens, userType, m.tables.users.row(m.vocabulary.Users.Row(s.User)))
		b.tokens = append(b.tokens, s.Shelf.tokens...)
		for range s.tokens {
			b.present = append(b.present, 1)
		}
		end := (i + 1) * length
		b.tokens, b.signals, b.present = pad(b.tokens, end*m.network.Dim), pad(b.signals, end*vocab.Signals), pad(b.present, end)
	}
	queries, boosts := make([]float32, size*slots*m.network.Dim), make([]float32, size*slots*length)

	inputs := []onnx.Tensor{onnx.NewTensor(b.tokens, size, length, m.network.Dim), onnx.NewTensor(b.signals, size, length, vocab.Signals)}
	if m.padded {
		inputs = append(inputs, onnx.NewTensor(b.present, size, length))
	}
	outputs := []onnx.Tensor{onnx.NewTensor(queries, size, slots, m.network.Dim), onnx.NewTensor(boosts, size, slots, length)}
	if err := m.session.Run(inputs, outputs); err != nil {
		return err
	}

	for i, s := range shoppers {
		s.queries = slices.Collect(slices.Chunk(queries[i*slots*m.network.Dim:][:slots*m.network.Dim], m.network.Dim))
		s.boosts = slices.Collect(slices.Chunk(boosts[i*slots*length:][:slots*length], length))
	}
	return nil
}

// pad extends s with zeros to length n.
func pad[T any](s []T, n int) []T { return append(s, make([]T, n-len(s))...) }
