package storetest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vitrine/server/store"
)

func (s *suite) versions() {
	key := s.key("a")
	assert.Equal(s, store.Record{Key: key}, s.get(key))

	assert.Equal(s, []bool{true, true, false, false},
		s.put(write(key, 2, "two"), write(key, 2, "two"), write(key, 2, "other"), write(key, 1, "one")))
	assert.Equal(s, write(key, 2, "two").Record, s.get(key))

	last := write(key, 1<<53-1, "\x00\xff")
	assert.Equal(s, []bool{true, true, false}, s.put(write(key, 1<<53-2, ""), last, write(key, 1<<53-2, "")))
	assert.Equal(s, last.Record, s.get(key))

	last.Value[0], s.get(key).Value[1] = 'x', 'y'
	assert.Equal(s, "\x00\xff", string(s.get(key).Value), "the store shares no memory with its caller")

	s.put(write(s.key("empty"), 1, ""))
	assert.Equal(s, write(s.key("empty"), 1, "").Record, s.get(s.key("empty")))
}

func (s *suite) delete() {
	key, elsewhere := s.key("a"), s.key("a")
	elsewhere.Shard = (key.Shard + 1) % store.Shards
	s.put(write(key, 7, "x"), write(key.As("other"), 1, "x"))
	s.add(entry(key, 0), entry(elsewhere, 0))

	require.NoError(s, s.store.Delete(s.Context(), []store.Key{elsewhere}))
	assert.Empty(s, s.tally(elsewhere))
	assert.Equal(s, []string{"a"}, s.listed("", 10))

	require.NoError(s, s.store.Delete(s.Context(), []store.Key{key, s.key("absent")}))
	assert.Equal(s, store.Record{Key: key}, s.get(key))
	assert.Empty(s, s.tally(key))
	assert.Empty(s, s.listed("", 10))
	assert.EqualValues(s, 1, s.get(key.As("other")).Version)
	assert.Equal(s, []store.Outcome{duplicate}, s.add(entry(key, 0)), "marks outlive their tallies")
	assert.Equal(s, []bool{true}, s.put(write(key, 1, "new")))
}

func (s *suite) list() {
	// The first ids all lie in one shard, which a store must not take for the end of the list.
	var ids []string
	var writes []store.Write
	for i := range 3000 {
		if id := fmt.Sprintf("%04d", i); i >= 2800 || s.key(id).Shard == 0 {
			ids, writes = append(ids, id), append(writes, write(s.key(id), 1, id))
		}
	}
	expiring := write(s.key(ids[0]), 2, "x")
	expiring.Expires, ids = time.Now().Add(time.Hour), ids[1:]
	s.put(append(writes, expiring, write(s.key(""), 1, "x"), write(s.key("x").As("things"), 1, "x"))...)

	for _, limit := range []int{7, 100, len(ids), 1000} {
		all := s.listed("", limit)
		for page := all; len(page) == limit; all = append(all, page...) {
			page = s.listed(page[limit-1], limit)
		}
		assert.Equal(s, ids, all)
	}
	assert.Equal(s, []string{"2900"}, s.listed("29", 1))
	assert.Empty(s, s.listed("", 0))
}

func (s *suite) oddTexts() {
	var keys []store.Key
	var writes []store.Write
	var entries []store.Entry
	for _, advertiser := range append([]string{""}, oddTexts...) {
		for _, id := range append([]string{""}, oddTexts...) {
			key := store.NewKey(advertiser, "thing", id)
			e := entry(key, len(keys))
			e.Mark.Set, e.Increments[0].By, e.Increments[0].Counter = id, int64(len(keys)+1), "\x00 :\x7f"
			keys, writes, entries = append(keys, key), append(writes, write(key, 1, advertiser+"|"+id)), append(entries, e)
		}
	}
	start := s.changed("").Next
	assert.NotContains(s, s.put(writes...), false)
	assert.NotContains(s, s.add(entries...), duplicate)

	records, err := s.store.Get(s.Context(), keys)
	require.NoError(s, err)
	tallies, err := s.store.Tallies(s.Context(), keys)
	require.NoError(s, err)
	unseen := map[store.Key]bool{}
	for i, key := range keys {
		assert.Equal(s, writes[i].Record, records[i])
		assert.Equal(s, store.Tally{"\x00 :\x7f": int64(i + 1)}, tallies[i])
		unseen[key] = true
	}
	for _, key := range s.changed(start).Keys {
		delete(unseen, key)
	}
	assert.Empty(s, unseen)

	dumped := s.dump(func() {})
	for i, key := range keys {
		assert.Equal(s, writes[i].Value, dumped[nameOf(store.RecordClass, key)].Value)
		assert.Equal(s, tallies[i], dumped[nameOf(store.TallyClass, key)].Tally)
		assert.NotEmpty(s, dumped[nameOf(store.MarksClass, entries[i].MarkSet())].Value)
	}

	sorted := slices.Sorted(slices.Values(oddTexts))
	for i, advertiser := range sorted {
		s.advertiser = advertiser
		assert.Equal(s, sorted[i+1:], s.listed(sorted[i], 100))
	}
}

// racingWrites has writers append their names to one record by compare-and-swap.
func (s *suite) racingWrites() {
	const writers, rounds = 4, 5
	key := s.key("a")
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for won := 0; won < rounds; {
				records, err := s.store.Get(s.Context(), []store.Key{key})
				if err != nil {
					return err
				}
				next := write(key, records[0].Version+1, string(records[0].Value)+strconv.Itoa(writer))
				written, err := s.store.Put(s.Context(), []store.Write{next})
				if err != nil {
					return err
				}
				if written[0] {
					won++
				}
			}
			return nil
		})
	}
	require.NoError(s, group.Wait())
	assert.Equal(s, "00000111112222233333", string(slices.Sorted(slices.Values(s.get(key).Value))))
}
