package storetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/server/store"
)

// Fixture returns a file of testdata, which stands for what an earlier build stored. To add one
// for a new format, name it in a test: the first run has create make it, and fails.
func Fixture(t *testing.T, name string, create func() []byte) []byte {
	t.Helper()
	path := filepath.Join("testdata", name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, os.MkdirAll("testdata", 0o755))
		require.NoError(t, os.WriteFile(path, create(), 0o644))
		t.Fatalf("made %s: commit it", path)
	}
	require.NoError(t, err)
	return data
}

// The sample is what fixtures hold, so it must not change. Its shard is written out, to hold
// store.NewKey to the stored format too.
var (
	sampleKey     = store.Key{Advertiser: "café:1", Kind: "product", ID: "{shirt}", Shard: 7}
	sampleExpiry  = time.UnixMilli(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	sampleRecords = []store.Write{
		write(sampleKey, 3, `{"title":"Shirt"}`),
		{Record: write(sampleKey.As("lease"), 1, "x").Record, Expires: sampleExpiry},
	}
	sampleEntry = store.Entry{
		Mark: store.Mark{Set: "boot-0", Bit: 41, Expires: sampleExpiry},
		Increments: []store.Increment{
			{Tally: sampleKey, Counter: "clicks", By: 7},
			{Tally: sampleKey.As("week"), Counter: "clicks", By: 2, Expires: sampleExpiry},
		},
	}
)

// WriteSample stores a little of everything.
func WriteSample(t *testing.T, s store.Store) {
	t.Helper()
	suite := suite{T: t, store: s}
	suite.put(sampleRecords...)
	suite.add(sampleEntry)
}

// CheckSample checks that a store holds what WriteSample wrote.
func CheckSample(t *testing.T, s store.Store) {
	t.Helper()
	suite := suite{T: t, store: s, advertiser: sampleKey.Advertiser}
	listed, err := s.List(t.Context(), sampleKey.Advertiser, sampleKey.Kind, "", 10)
	require.NoError(t, err)
	assert.Equal(t, []store.Record{sampleRecords[0].Record}, listed)
	assert.Equal(t, []store.Outcome{duplicate}, suite.add(sampleEntry))
	assert.Equal(t, store.Tally{"clicks": 7}, suite.tally(sampleKey))

	contents := Contents(t, s)
	for _, want := range []store.Item{
		{Class: store.RecordClass, Key: sampleKey.As("lease"), Expires: sampleExpiry, Version: 1, Value: []byte("x")},
		{Class: store.TallyClass, Key: sampleKey.As("week"), Expires: sampleExpiry, Tally: store.Tally{"clicks": 2}},
	} {
		assert.Equal(t, want, contents[nameOf(want.Class, want.Key)])
	}
	assert.Equal(t, sampleExpiry, contents[nameOf(store.MarksClass, sampleEntry.MarkSet())].Expires)
}

// Contents returns all that a store holds, by a name for each item.
func Contents(t *testing.T, s store.Store) map[string]store.Item {
	t.Helper()
	return (&suite{T: t, store: s}).dump(func() {})
}

func nameOf(class store.Class, key store.Key) string {
	return fmt.Sprintf("%c %q %s %q %d", class, key.Advertiser, key.Kind, key.ID, key.Shard)
}
