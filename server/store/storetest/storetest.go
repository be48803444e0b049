// Package storetest holds every store to the one contract, and starts real servers for tests.
package storetest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

// oddTexts are ids that a store's own syntax might trip over.
var oddTexts = []string{
	"a", "a:b", "a:", ":", "a%3Ab", "%", "{", "}", "{}", "{3}", "a\x00", "a\x00b", "\x00", " ", "a b", "a+b",
	"\r\n", "*", "[a", "(a", "-", "+", "#feed", "a#tally", `"\`, "é", "👕", "\U0010FFFF", strings.Repeat("é", 256),
}

// Run checks an empty store against the contract, and closes it.
func Run(t *testing.T, s store.Store) {
	for _, test := range []struct {
		name string
		run  func(*suite)
	}{
		{"versions", (*suite).versions},
		{"delete", (*suite).delete},
		{"list", (*suite).list},
		{"odd texts", (*suite).oddTexts},
		{"expiry", (*suite).expiry},
		{"racing writes", (*suite).racingWrites},
		{"marks", (*suite).marks},
		{"limits", (*suite).limits},
		{"moves", (*suite).moves},
		{"spread", (*suite).spread},
		{"large calls", (*suite).largeCalls},
		{"racing entries", (*suite).racingEntries},
		{"changes", (*suite).changes},
		{"bad arguments", (*suite).badArguments},
		{"model", (*suite).model},
		{"dump while adding", (*suite).dumpWhileAdding},
		{"load", (*suite).load},
		{"close", (*suite).close},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(&suite{T: t, store: s, advertiser: test.name}) })
	}
}

// suite is one test's handle on the store. Each test has an advertiser to itself.
type suite struct {
	*testing.T
	store      store.Store
	advertiser string
}

func (s *suite) key(id string) store.Key { return store.NewKey(s.advertiser, "thing", id) }

func write(key store.Key, version int64, value string) store.Write {
	return store.Write{Record: store.Record{Key: key, Version: version, Value: []byte(value)}}
}

// entry adds 1 to the counter "n" of a tally, under a mark of the tally's advertiser.
func entry(tally store.Key, bit int) store.Entry {
	return store.Entry{
		Mark:       store.Mark{Set: tally.Advertiser, Bit: uint32(bit)},
		Increments: []store.Increment{{Tally: tally, Counter: "n", By: 1}},
	}
}

func (s *suite) get(key store.Key) store.Record {
	s.Helper()
	records, err := s.store.Get(s.Context(), []store.Key{key})
	require.NoError(s, err)
	return records[0]
}

func (s *suite) put(writes ...store.Write) []bool {
	s.Helper()
	written, err := s.store.Put(s.Context(), writes)
	require.NoError(s, err)
	return written
}

func (s *suite) add(entries ...store.Entry) []store.Outcome {
	s.Helper()
	outcomes, err := s.store.Add(s.Context(), entries)
	require.NoError(s, err)
	return outcomes
}

func (s *suite) tally(key store.Key) store.Tally {
	s.Helper()
	tallies, err := s.store.Tallies(s.Context(), []store.Key{key})
	require.NoError(s, err)
	return tallies[0]
}

func (s *suite) listed(after string, limit int) []string {
	s.Helper()
	records, err := s.store.List(s.Context(), s.advertiser, "thing", after, limit)
	require.NoError(s, err)
	ids := []string{}
	for _, r := range records {
		require.Equal(s, s.get(r.Key), r)
		ids = append(ids, r.Key.ID)
	}
	return ids
}

func (s *suite) changed(after store.Cursor) store.Changes {
	s.Helper()
	changes, err := s.store.Changes(s.Context(), after)
	require.NoError(s, err)
	return changes
}

func (s *suite) changes() {
	s.put(write(s.key("early"), 1, "x"))
	start := s.changed("")
	assert.Equal(s, store.Changes{Next: start.Next}, start)

	quietWrite, quietEntry := write(s.key("quiet"), 1, "x"), entry(s.key("quiet"), 0)
	quietWrite.Quiet, quietEntry.Increments[0].Quiet = true, true
	s.put(quietWrite)
	s.add(quietEntry)
	idle := s.changed(start.Next)
	assert.False(s, idle.Gap)
	assert.Empty(s, idle.Keys)

	everywhere := store.Key{Advertiser: s.advertiser, Kind: "sum", Shard: store.Shards - 1}
	s.put(write(s.key("put"), 1, "x"))
	s.add(entry(s.key("added"), 1), entry(everywhere, 2))
	require.NoError(s, s.store.Delete(s.Context(), []store.Key{s.key("early")}))
	busy := s.changed(idle.Next)
	assert.False(s, busy.Gap)
	assert.ElementsMatch(s, []store.Key{s.key("put"), s.key("added"), everywhere, s.key("early")}, busy.Keys)
	assert.ElementsMatch(s, busy.Keys, s.changed(start.Next).Keys, "a cursor can be used again")
	assert.Empty(s, s.changed(busy.Next).Keys)

	s.add(entry(s.key("added"), 3))
	assert.Equal(s, []store.Key{s.key("added")}, s.changed(busy.Next).Keys)

	lost := s.changed("not a cursor")
	assert.True(s, lost.Gap)
	assert.False(s, s.changed(lost.Next).Gap)
}

func (s *suite) badArguments() {
	good, far := entry(s.key("a"), 0), s.key("a")
	far.Shard = (far.Shard + 1) % store.Shards
	with := func(inc store.Increment) store.Entry {
		return store.Entry{Mark: store.Mark{Bit: 1}, Increments: []store.Increment{good.Increments[0], inc}}
	}
	follower := entry(far, 1)
	follower.Follows = true
	for name, bad := range map[string]store.Entry{
		"no increment":      {},
		"bit beyond set":    entry(s.key("a"), store.MarksPerSet),
		"two shards":        with(store.Increment{Tally: far, By: 1}),
		"negative":          with(store.Increment{Tally: s.key("a"), By: -1}),
		"huge":              with(store.Increment{Tally: s.key("a"), By: 1 << 53}),
		"long id":           entry(s.key(strings.Repeat("x", 513)), 1),
		"follows elsewhere": follower,
	} {
		_, err := s.store.Add(s.Context(), []store.Entry{good, bad})
		assert.Error(s, err, name)
	}
	for name, bad := range map[string]store.Write{
		"version 0":   write(s.key("b"), 0, "x"),
		"wrong shard": write(far, 1, "x"),
		"odd kind":    write(s.key("b").As("a:b"), 1, "x"),
	} {
		_, err := s.store.Put(s.Context(), []store.Write{write(s.key("a"), 1, "x"), bad})
		assert.Error(s, err, name)
	}
	cancelled, cancel := context.WithCancel(s.Context())
	cancel()
	_, err := s.store.Add(cancelled, []store.Entry{good})
	assert.ErrorIs(s, err, context.Canceled)

	assert.Empty(s, s.tally(s.key("a")))
	assert.Zero(s, s.get(s.key("a")).Version)
	assert.Empty(s, s.add())
	assert.Empty(s, s.put())
}

func (s *suite) expiry() {
	const life = 400 * time.Millisecond
	soon, late := time.Now().Add(life), time.Now().Add(time.Hour)
	expiring := func(w store.Write) store.Write { w.Expires = soon; return w }
	s.put(expiring(write(s.key("brief"), 5, "x")), expiring(write(s.key("kept"), 1, "x")), write(s.key("kept"), 2, "y"))
	assert.Equal(s, []string{"kept"}, s.listed("", 10))

	// Each set gets two marks, in separate calls, and lives until the later expiry.
	var entries []store.Entry
	for set, expiries := range [][2]time.Time{{soon, soon}, {soon, late}, {late, soon}, {soon, {}}, {{}, soon}} {
		for bit, expires := range expiries {
			e := entry(s.key("brief"), bit)
			e.Mark.Set, e.Mark.Expires, e.Increments[0].Expires = fmt.Sprint("expiry ", set), expires, soon
			s.add(e)
			if e.Increments[0].Expires = late; bit == 0 {
				entries = append(entries, e)
			}
		}
	}
	if time.Until(soon) < 0 {
		s.Skip("the machine is too busy to write before the expiry")
	}
	time.Sleep(time.Until(soon) + 5*time.Millisecond)

	assert.Zero(s, s.get(s.key("brief")).Version)
	assert.Equal(s, "y", string(s.get(s.key("kept")).Value))
	assert.Empty(s, s.tally(s.key("brief")))
	assert.Equal(s, []bool{true}, s.put(write(s.key("brief"), 1, "again")))
	assert.Equal(s, []store.Outcome{counted, duplicate, duplicate, duplicate, duplicate}, s.add(entries...))
	assert.Equal(s, store.Tally{"n": 1}, s.tally(s.key("brief")))
}

func (s *suite) close() {
	require.NoError(s, s.store.Close())
	_, err := s.store.Get(s.Context(), []store.Key{s.key("a")})
	assert.Equal(s, fault.Unavailable, fault.CodeOf(err))
	_, err = s.store.Add(s.Context(), []store.Entry{entry(s.key("a"), 0)})
	assert.Equal(s, fault.Unavailable, fault.CodeOf(err))
}
