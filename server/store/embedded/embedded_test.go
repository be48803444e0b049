package embedded

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"vitrine/internal/fault"
	"vitrine/server/store"
	"vitrine/server/store/storetest"
)

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

func open(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// openRestless returns a store that checkpoints every few writes, so that its cells lie in both
// layers and in the file.
func openRestless(t testing.TB, path string) *Store {
	s := open(t, path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.layerSize = 4 << 10
	return s
}

func reopen(t *testing.T, s *Store) *Store {
	path := s.db.Path()
	require.NoError(t, s.Close())
	return open(t, path)
}

func put(t *testing.T, s *Store, expires time.Time, from, to int) {
	t.Helper()
	var writes []store.Write
	for i := from; i < to; i++ {
		writes = append(writes, store.Write{Record: store.Record{Key: store.NewKey("", "thing", fmt.Sprint(i)), Version: 1}, Expires: expires})
	}
	_, err := s.Put(t.Context(), writes)
	require.NoError(t, err)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, open(t, tempPath(t)))
}

func TestConformanceAcrossCheckpoints(t *testing.T) {
	t.Parallel()
	storetest.Run(t, openRestless(t, tempPath(t)))
}

func TestCloseLeavesOneFile(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	storetest.WriteSample(t, s)
	before, err := s.Changes(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, s.Close())
	files, err := filepath.Glob(path + "*")
	require.NoError(t, err)
	assert.Equal(t, []string{path}, files)

	s = open(t, path)
	storetest.CheckSample(t, s)
	after, err := s.Changes(t.Context(), before.Next)
	require.NoError(t, err)
	assert.True(t, after.Gap)
}

func TestRefusesASecondHolder(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	open(t, path)
	_, err := Open(path)
	assert.Equal(t, fault.Conflict, fault.CodeOf(err))
	assert.ErrorContains(t, err, "in use by another process")
}

func TestRefusesOtherFiles(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	require.NoError(t, s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) }))
	require.NoError(t, s.Close())
	_, err := Open(path)
	assert.ErrorContains(t, err, `format "2"`)

	require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("text"), 10_000), 0o600))
	_, err = Open(path)
	assert.ErrorContains(t, err, path)
}

func TestSweepFreesExpiredCells(t *testing.T) {
	s := open(t, tempPath(t))
	put(t, s, time.Now(), 0, cellsPerStep+10)
	put(t, s, time.Now().Add(time.Hour), -2, 0)
	s = reopen(t, s)
	put(t, s, time.Time{}, 0, 1)

	require.NoError(t, s.sweep())
	require.NoError(t, reopen(t, s).db.View(func(tx *bolt.Tx) error {
		assert.Equal(t, 3, tx.Bucket(cellBucket).Stats().KeyN)
		assert.Equal(t, 2, tx.Bucket(expiryBucket).Stats().KeyN)
		return nil
	}))
}

func TestFeedIsBounded(t *testing.T) {
	f := newFeed()
	start := f.since("").Next
	f.mention(&cell{}, store.Key{ID: "oldest"})
	second := f.since("").Next
	for i := range feedLength {
		f.mention(&cell{}, store.Key{Shard: uint8(i % 7)})
	}
	assert.True(t, f.since(start).Gap)
	keys := f.since(second).Keys
	require.Len(t, keys, feedLength)
	assert.Equal(t, []store.Key{{Shard: 0}, {Shard: (feedLength - 1) % 7}}, []store.Key{keys[0], keys[feedLength-1]})
}

// The fixture is the folder of a store that crashed, with some data in its file and more in a log.
func TestOpensFormat1(t *testing.T) {
	fixture := storetest.Fixture(t, "format1.zip", func() []byte {
		s := open(t, tempPath(t))
		put(t, s, time.Time{}, 0, 3)
		s = reopen(t, s)
		storetest.WriteSample(t, s)
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		require.NoError(t, w.AddFS(os.DirFS(filepath.Dir(s.db.Path()))))
		require.NoError(t, w.Close())
		return archive.Bytes()
	})
	files, err := zip.NewReader(bytes.NewReader(fixture), int64(len(fixture)))
	require.NoError(t, err)
	path := tempPath(t)
	require.NoError(t, os.CopyFS(filepath.Dir(path), files))

	s := open(t, path)
	storetest.CheckSample(t, s)
	things, err := s.List(t.Context(), "", "thing", "", 10)
	require.NoError(t, err)
	assert.Len(t, things, 3)
}
