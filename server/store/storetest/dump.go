package storetest

import (
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/server/store"
)

func (s *suite) dump(each func()) map[string]store.Item {
	s.Helper()
	items := map[string]store.Item{}
	require.NoError(s, s.store.Dump(s.Context(), func(item store.Item) error {
		if earlier, ok := items[nameOf(item.Class, item.Key)]; ok {
			require.Equal(s, earlier, item)
		}
		items[nameOf(item.Class, item.Key)] = item
		each()
		return nil
	}))
	return items
}

// dumpWhileAdding writes all through a dump, and then compares each shard's marks with its counts.
func (s *suite) dumpWhileAdding() {
	events, products := 0, 100
	addMore := func() {
		entries := make([]store.Entry, products)
		for i := range entries {
			entries[i] = entry(s.key(fmt.Sprint(i)), events)
			events++
		}
		s.add(entries...)
		products++
	}
	addMore()
	visits := 0
	items := s.dump(func() {
		if visits++; visits%100 == 1 {
			addMore()
		}
	})

	var marks, counts [store.Shards]int64
	for _, item := range items {
		if item.Key.Advertiser == s.advertiser {
			counts[item.Key.Shard] += item.Tally["n"]
		}
		if item.Class == store.MarksClass && item.Key.ID == s.advertiser {
			for _, b := range item.Value {
				marks[item.Key.Shard] += int64(bits.OnesCount8(b))
			}
		}
	}
	assert.NotZero(s, marks)
	assert.Equal(s, marks, counts)

	stop := errors.New("stop")
	assert.ErrorIs(s, s.store.Dump(s.Context(), func(store.Item) error { return stop }), stop)
}

func (s *suite) load() {
	key, expires := s.key("a"), time.UnixMilli(time.Now().Add(time.Hour).UnixMilli())
	set := store.Key{ID: s.advertiser, Shard: key.Shard}
	items := []store.Item{
		{Class: store.RecordClass, Key: key, Version: 3, Value: []byte("three")},
		{Class: store.RecordClass, Key: s.key("b"), Version: 1, Value: []byte("one"), Expires: expires},
		{Class: store.TallyClass, Key: key, Tally: store.Tally{"n": 1<<53 - 9, "m": 2}},
		{Class: store.TallyClass, Key: s.key("b"), Tally: store.Tally{"n": 1}, Expires: expires},
		{Class: store.MarksClass, Key: set, Value: []byte{0b0100_0000, 0b0000_0001}, Expires: expires},
	}
	s.put(write(key, 9, "replaced"))
	for range 2 {
		require.NoError(s, s.store.Load(s.Context(), items))
	}
	dumped := s.dump(func() {})
	for _, item := range items {
		assert.Equal(s, item, dumped[nameOf(item.Class, item.Key)])
	}
	assert.Equal(s, []string{"a"}, s.listed("", 10))
	assert.Equal(s, []store.Outcome{counted, duplicate, duplicate}, s.add(entry(key, 0), entry(key, 1), entry(key, 15)))
	assert.Equal(s, store.Tally{"n": 1<<53 - 8, "m": 2}, s.tally(key))
}
