package embedded

import (
	"context"
	"slices"

	"vitrine/server/store"
)

// Tallies implements store.Store.
func (s *Store) Tallies(ctx context.Context, keys []store.Key) ([]store.Tally, error) {
	tallies := make([]store.Tally, len(keys))
	return tallies, s.readEach(ctx, len(keys), func(v *view, i int) {
		c := v.peek(v.name(store.TallyClass, keys[i]))
		tallies[i] = c.tally()
	})
}

// Add implements store.Store.
func (s *Store) Add(ctx context.Context, entries []store.Entry) ([]store.Outcome, error) {
	if err := store.ValidateEntries(entries); err != nil {
		return nil, err
	}
	outcomes := make([]store.Outcome, len(entries))
	return outcomes, s.write(ctx, func(v *view) {
		for i := range entries {
			if entries[i].Follows && outcomes[i-1] == store.Capped {
				outcomes[i] = store.Capped
			} else {
				outcomes[i] = v.add(&entries[i], s.feed)
			}
		}
	})
}

// Move implements store.Store.
func (s *Store) Move(ctx context.Context, moves []store.Move) error {
	if err := store.Validate(moves); err != nil {
		return err
	}
	return s.write(ctx, func(v *view) {
		for i := range moves {
			v.move(&moves[i])
		}
	})
}

func (v *view) move(m *store.Move) {
	from := v.open(v.name(store.TallyClass, m.Tally))
	count, at := from.find(m.Counter)
	if at == 0 {
		return
	}
	start := at - len(appendText(v.scratch[:0], m.Counter))
	v.replace(from, from.expires, slices.Concat(from.data[:start], from.data[at+word:]))
	for _, into := range m.Into {
		into.By = count
		v.increment(v.open(v.name(store.TallyClass, into.Tally)), &into)
	}
}

func (v *view) add(e *store.Entry, feed *feed) store.Outcome {
	set := v.open(v.name(store.MarksClass, e.MarkSet()))
	at, bit := int(e.Mark.Bit/8), byte(0x80>>(e.Mark.Bit%8))
	var marks byte
	if at < len(set.data) {
		marks = set.data[at]
	}
	if marks&bit != 0 {
		return store.Duplicate
	}
	if v.capped(e) {
		return store.Capped
	}

	expires := store.Millis(e.Mark.Expires)
	if len(set.data) > 0 {
		expires = store.Later(expires, set.expires)
	}
	v.patch(set, expires, max(len(set.data), at+1), at, []byte{marks | bit})
	for i := range e.Increments {
		inc := &e.Increments[i]
		tally := v.open(v.name(store.TallyClass, inc.Tally))
		v.increment(tally, inc)
		if !inc.Quiet {
			feed.mention(tally, inc.Tally)
		}
	}
	return store.Counted
}

func (v *view) capped(e *store.Entry) bool {
	for i := range e.Increments {
		if inc := &e.Increments[i]; inc.Limit != 0 {
			if count, _ := v.open(v.name(store.TallyClass, inc.Tally)).find(inc.Counter); count > e.Room(inc) {
				return true
			}
		}
	}
	return false
}

func (v *view) increment(tally *cell, inc *store.Increment) {
	count, at := tally.find(inc.Counter)
	with := v.scratch[:0]
	if at == 0 {
		at, with = len(tally.data), appendText(with, inc.Counter)
		if tally.counters != nil {
			tally.counters[inc.Counter] = at + len(with)
		}
	}
	with = appendInteger(with, count+inc.By)
	v.patch(tally, store.Millis(inc.Expires), max(len(tally.data), at+len(with)), at, with)
}
