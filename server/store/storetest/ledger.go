package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vitrine/server/store"
)

const (
	counted   = store.Counted
	duplicate = store.Duplicate
	capped    = store.Capped
)

func (s *suite) marks() {
	key := s.key("a")
	first, last, otherSet := entry(key, 0), entry(key, store.MarksPerSet-1), entry(key, 0)
	otherSet.Mark.Set = "other marks"
	otherSet.Increments = append(otherSet.Increments, store.Increment{Tally: key, Counter: "large", By: 1<<53 - 1})
	assert.Equal(s, []store.Outcome{counted, counted, duplicate, counted}, s.add(first, last, first, otherSet))
	assert.Equal(s, []store.Outcome{duplicate, counted, duplicate}, s.add(last, entry(key, 1), otherSet))
	assert.Equal(s, store.Tally{"n": 4, "large": 1<<53 - 1}, s.tally(key))
	assert.Zero(s, s.get(key).Version, "records and tallies have separate names")

	elsewhere := key
	elsewhere.Shard = (key.Shard + 1) % store.Shards
	assert.Equal(s, []store.Outcome{counted}, s.add(entry(elsewhere, 0)), "each shard has its own sets")
}

func (s *suite) limits() {
	key := s.key("a")
	limited := func(bit int, limit int64) store.Entry {
		e := entry(key, bit)
		e.Increments = append(e.Increments, store.Increment{Tally: key.As("cap"), Counter: "n", By: 1, Limit: limit})
		return e
	}
	follower := entry(key, 9)
	follower.Follows = true

	assert.Equal(s, []store.Outcome{counted, counted, capped, capped}, s.add(limited(0, 2), limited(1, 2), limited(2, 2), follower))
	assert.Equal(s, store.Tally{"n": 2}, s.tally(key))
	assert.Equal(s, []store.Outcome{duplicate, counted}, s.add(limited(0, 2), follower))
	assert.Equal(s, []store.Outcome{capped, counted}, s.add(limited(2, 2), limited(2, 3)), "a capped entry leaves no mark")
	assert.Equal(s, store.Tally{"n": 4}, s.tally(key))
	assert.Equal(s, store.Tally{"n": 3}, s.tally(key.As("cap")))
}

// moves empties a counter over and over while it is being added to.
func (s *suite) moves() {
	const events = 300
	key, week, gone := s.key("a"), s.key("a").As("week"), s.key("a").As("gone")
	move := store.Move{Tally: key, Counter: "n", Into: []store.Increment{
		{Tally: key, Counter: "total"},
		{Tally: week, Counter: "day", Expires: time.Now().Add(time.Hour)},
		{Tally: gone, Counter: "day", Expires: time.Now().Add(-time.Hour)},
	}}
	var group errgroup.Group
	group.SetLimit(8)
	for i := range events {
		group.Go(func() error {
			_, err := s.store.Add(s.Context(), []store.Entry{entry(key, i)})
			return errors.Join(err, s.store.Move(s.Context(), []store.Move{move, move}))
		})
	}
	require.NoError(s, group.Wait())
	assert.Equal(s, store.Tally{"total": events}, s.tally(key))
	assert.Equal(s, store.Tally{"day": events}, s.tally(week))
	assert.Empty(s, s.tally(gone))

	move.Into[0].Counter = "n"
	assert.ErrorContains(s, s.store.Move(s.Context(), []store.Move{move}), "into itself")
}

func (s *suite) spread() {
	var entries []store.Entry
	var keys []store.Key
	for shard := range uint8(store.Shards) {
		key := store.Key{Advertiser: s.advertiser, Kind: "sum", Shard: shard}
		e := entry(key, 0)
		e.Increments[0].Spread = true
		entries, keys = append(entries, e, e), append(keys, key)
	}
	assert.Equal(s, slices.Repeat([]store.Outcome{counted, duplicate}, store.Shards), s.add(entries...))
	var sum int64
	for _, key := range keys {
		sum += s.tally(key)["n"]
	}
	assert.EqualValues(s, store.Shards, sum)
}

func (s *suite) largeCalls() {
	const size = 10_000
	key := s.key("a")
	entries := make([]store.Entry, size)
	for i := range entries {
		// Only the first has room, and all that follow the second share its fate.
		entries[i] = entry(key, i)
		entries[i].Follows = i > 1
	}
	entries[1].Increments[0].Limit = 1
	assert.Equal(s, append([]store.Outcome{counted}, slices.Repeat([]store.Outcome{capped}, size-1)...), s.add(entries...))

	want := store.Tally{}
	for i := range entries {
		entries[i] = entry(key.As("wide"), size+i)
		entries[i].Increments[0].Counter = strconv.Itoa(i / 2)
		want[strconv.Itoa(i/2)]++
	}
	assert.Equal(s, make([]store.Outcome, size), s.add(entries...))
	assert.Equal(s, want, s.tally(key.As("wide")))
}

// racingEntries has every sender deliver the same entries, in its own order and batches.
func (s *suite) racingEntries() {
	const senders, products, events, limit = 8, 20, 400, 15
	var outcomes [3]atomic.Int64
	var group errgroup.Group
	for sender := range senders {
		entries := make([]store.Entry, events)
		for i, event := range rand.New(rand.NewPCG(1, uint64(sender))).Perm(events) {
			entries[i] = entry(s.key(fmt.Sprint(event%products)), event)
			entries[i].Increments[0].Limit = limit
		}
		group.Go(func() error {
			for batch := range slices.Chunk(entries, 4+sender*sender) {
				got, err := s.store.Add(s.Context(), batch)
				if err != nil {
					return err
				}
				for _, outcome := range got {
					outcomes[outcome].Add(1)
				}
			}
			return nil
		})
	}
	require.NoError(s, group.Wait())
	assert.EqualValues(s, products*limit, outcomes[counted].Load())
	assert.EqualValues(s, products*limit*(senders-1), outcomes[duplicate].Load())
	for product := range products {
		assert.Equal(s, store.Tally{"n": limit}, s.tally(s.key(fmt.Sprint(product))))
	}
}
