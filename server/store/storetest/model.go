package storetest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
	"vitrine/server/store"
)

// model is the contract at its plainest, without expiry.
type model struct {
	records map[store.Key]store.Record
	tallies map[store.Key]store.Tally
	marks   map[string]bool
	changed []store.Key
}

func (m *model) put(w store.Write) bool {
	if w.Version > m.records[w.Key].Version {
		m.records[w.Key] = w.Record
		m.changed = append(m.changed, w.Key)
	}
	return m.records[w.Key].Version == w.Version && slices.Equal(m.records[w.Key].Value, w.Value)
}

func (m *model) add(e store.Entry, before store.Outcome) store.Outcome {
	mark := fmt.Sprint(e.Shard(), e.Mark)
	if e.Follows && before == capped {
		return capped
	}
	if m.marks[mark] {
		return duplicate
	}
	after := map[store.Key]store.Tally{}
	for _, inc := range e.Increments {
		if after[inc.Tally] == nil {
			after[inc.Tally] = store.Tally{}
			maps.Copy(after[inc.Tally], m.tallies[inc.Tally])
		}
		after[inc.Tally][inc.Counter] += inc.By
	}
	for _, inc := range e.Increments {
		if inc.Limit != 0 && after[inc.Tally][inc.Counter] > inc.Limit {
			return capped
		}
	}
	m.marks[mark] = true
	maps.Copy(m.tallies, after)
	m.changed = slices.AppendSeq(m.changed, maps.Keys(after))
	return counted
}

func (m *model) move(move store.Move) {
	count := m.tallies[move.Tally][move.Counter]
	if count == 0 {
		return
	}
	if delete(m.tallies[move.Tally], move.Counter); len(m.tallies[move.Tally]) == 0 {
		delete(m.tallies, move.Tally)
	}
	for _, into := range move.Into {
		if m.tallies[into.Tally] == nil {
			m.tallies[into.Tally] = store.Tally{}
		}
		m.tallies[into.Tally][into.Counter] += count
	}
}

func (m *model) delete(key store.Key) {
	if m.records[key].Version > 0 || m.tallies[key] != nil {
		m.changed = append(m.changed, key)
	}
	delete(m.records, key)
	delete(m.tallies, key)
}

// model makes random calls on a few keys, so that they collide, and compares every answer.
func (s *suite) model() {
	run := 0
	testkit.Check(s.T, func(t *rapid.T) {
		run++
		s.advertiser = fmt.Sprint("model ", run)
		keys := []store.Key{s.key("a"), s.key("b"), s.key("c"), s.key("a").As("other"), s.key("b").As("other")}
		m := &model{records: map[store.Key]store.Record{}, tallies: map[store.Key]store.Tally{}, marks: map[string]bool{}}
		cursor := s.changed("").Next
		for range rapid.IntRange(1, 6).Draw(t, "calls") {
			s.callBoth(t, m, rapid.SampledFrom(keys))
		}

		records, err := s.store.Get(s.Context(), keys)
		require.NoError(t, err)
		tallies, err := s.store.Tallies(s.Context(), keys)
		require.NoError(t, err)
		listed := []string{}
		for i, key := range keys {
			require.Equal(t, m.records[key].Version, records[i].Version)
			require.Equal(t, m.records[key].Value, records[i].Value)
			require.True(t, maps.Equal(m.tallies[key], tallies[i]), "%v: want %v, got %v", key, m.tallies[key], tallies[i])
			if key.Kind == "thing" && records[i].Version > 0 {
				listed = append(listed, key.ID)
			}
		}
		require.Equal(t, listed, s.listed("", 10))
		require.Subset(t, s.changed(cursor).Keys, m.changed)
	})
}

func (s *suite) callBoth(t *rapid.T, m *model, keys *rapid.Generator[store.Key]) {
	switch rapid.SampledFrom([]string{"add", "add", "add", "move", "put", "delete"}).Draw(t, "call") {
	case "add":
		var entries []store.Entry
		var want []store.Outcome
		before := counted
		for i := range rapid.IntRange(1, 12).Draw(t, "entries") {
			e := drawEntry(t, keys.Draw(t, "key"))
			e.Follows = i > 0 && entries[i-1].Shard() == e.Shard() && rapid.Bool().Draw(t, "follows")
			before = m.add(e, before)
			entries, want = append(entries, e), append(want, before)
		}
		got, err := s.store.Add(s.Context(), entries)
		require.NoError(t, err)
		require.Equal(t, want, got)
	case "move":
		move := store.Move{Tally: keys.Draw(t, "key"), Counter: "n"}
		for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]store.Kind{"thing", "other"}), 0, 3).Draw(t, "kinds") {
			move.Into = append(move.Into, store.Increment{Tally: move.Tally.As(kind), Counter: "m"})
		}
		m.move(move)
		require.NoError(t, s.store.Move(s.Context(), []store.Move{move}))
	case "put":
		var writes []store.Write
		var want []bool
		for range rapid.IntRange(1, 4).Draw(t, "writes") {
			w := write(keys.Draw(t, "key"), rapid.Int64Range(1, 4).Draw(t, "version"), rapid.StringMatching("[xy]").Draw(t, "value"))
			writes, want = append(writes, w), append(want, m.put(w))
		}
		got, err := s.store.Put(s.Context(), writes)
		require.NoError(t, err)
		require.Equal(t, want, got)
	case "delete":
		key := keys.Draw(t, "key")
		m.delete(key)
		require.NoError(t, s.store.Delete(s.Context(), []store.Key{key}))
	}
}

func drawEntry(t *rapid.T, key store.Key) store.Entry {
	e := store.Entry{Mark: store.Mark{
		Set: key.Advertiser + rapid.StringMatching("[xy]").Draw(t, "set"),
		Bit: rapid.Uint32Range(0, 9).Draw(t, "bit"),
	}}
	for range rapid.IntRange(1, 3).Draw(t, "increments") {
		e.Increments = append(e.Increments, store.Increment{
			Tally:   key.As(rapid.SampledFrom([]store.Kind{"thing", "other"}).Draw(t, "kind")),
			Counter: rapid.StringMatching("[nm]").Draw(t, "counter"),
			By:      rapid.Int64Range(1, 3).Draw(t, "by"),
			Limit:   rapid.SampledFrom([]int64{0, 0, 0, 2, 5, 9}).Draw(t, "limit"),
		})
	}
	return e
}
