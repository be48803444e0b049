package backup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/blob"
	"vitrine/server/store"
	"vitrine/server/store/backup"
	"vitrine/server/store/embedded"
	"vitrine/server/store/redis"
	"vitrine/server/store/storetest"
)

var picture = []byte("the bytes of a picture")

// site is a store with its files.
type site struct {
	store store.Store
	blobs *blob.Store
}

func newSite(t *testing.T, onRedis bool) (s site) {
	var err error
	if onRedis {
		s.store, err = redis.Open(t.Context(), storetest.Redis(t))
	} else {
		s.store, err = embedded.Open(filepath.Join(t.TempDir(), "store.db"))
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.store.Close()) })
	s.blobs, err = blob.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

func sample(t *testing.T) site {
	s := newSite(t, false)
	storetest.WriteSample(t, s.store)
	_, err := s.blobs.Put(t.Context(), "café", picture)
	require.NoError(t, err)
	return s
}

func (s site) checkSample(t *testing.T) {
	storetest.CheckSample(t, s.store)
	data, err := s.blobs.Get(t.Context(), "café", blob.Hash(picture))
	require.NoError(t, err)
	assert.Equal(t, picture, data)
}

func (s site) archive(t *testing.T) []byte {
	var archive bytes.Buffer
	_, err := backup.Write(t.Context(), &archive, s.store, s.blobs)
	require.NoError(t, err)
	return archive.Bytes()
}

func (s site) restore(t *testing.T, archive []byte) (backup.Summary, error) {
	return backup.Restore(t.Context(), bytes.NewReader(archive), s.store, s.blobs)
}

func TestMovesToRedisAndBack(t *testing.T) {
	from := sample(t)
	traffic := storetest.NewTraffic(2000).Impressions(nil, 3000)
	_, err := from.store.Add(t.Context(), traffic)
	require.NoError(t, err)
	for i := range 3 {
		_, err = from.blobs.Put(t.Context(), "", bytes.Repeat(fmt.Append(nil, i), i*100_000))
		require.NoError(t, err)
	}
	want := storetest.Contents(t, from.store)

	for _, to := range []site{newSite(t, true), newSite(t, false)} {
		summary, err := to.restore(t, from.archive(t))
		require.NoError(t, err)
		assert.Equal(t, backup.Summary{Items: len(want), Files: 4}, summary)
		assert.Equal(t, want, storetest.Contents(t, to.store))
		to.checkSample(t)

		outcomes, err := to.store.Add(t.Context(), traffic)
		require.NoError(t, err)
		assert.NotContains(t, outcomes, store.Counted)
		from = to
	}
}

func TestRefusesAStoreWithData(t *testing.T) {
	s := sample(t)
	_, err := s.restore(t, s.archive(t))
	assert.Equal(t, fault.Conflict, fault.CodeOf(err))
}

func TestRefusesDamage(t *testing.T) {
	archive, to := sample(t).archive(t), newSite(t, false)
	damaged := [][]byte{
		bytes.Replace(archive, []byte("backup 1"), []byte("backup 2"), 1),
		append(slices.Clone(archive), "more"...),
	}
	for at := 0; at < len(archive); at += 7 {
		damaged = append(damaged, archive[:at])
		if inGzipHeader := at >= 17 && at < 27; !inGzipHeader {
			damaged = append(damaged, slices.Concat(archive[:at], []byte{^archive[at]}, archive[at+1:]))
		}
	}
	for i, archive := range damaged {
		_, err := to.restore(t, archive)
		require.Equal(t, fault.Invalid, fault.CodeOf(err), "case %d: %v", i, err)
	}
	assert.Empty(t, storetest.Contents(t, to.store))
}

// breaking is a store whose dump fails at its end.
type breaking struct{ store.Store }

func (b breaking) Dump(ctx context.Context, visit func(store.Item) error) error {
	return errors.Join(b.Store.Dump(ctx, visit), errors.New("broken"))
}

func TestFailedBackupCannotBeRestored(t *testing.T) {
	from := sample(t)
	_, err := from.store.Add(t.Context(), storetest.NewTraffic(100_000).Impressions(nil, 40_000)) // more than the writer buffers
	require.NoError(t, err)
	var archive bytes.Buffer
	_, err = backup.Write(t.Context(), &archive, breaking{from.store}, from.blobs)
	require.ErrorContains(t, err, "broken")

	_, err = newSite(t, false).restore(t, archive.Bytes())
	assert.ErrorContains(t, err, "cut short")
}

func TestOpensFormat1(t *testing.T) {
	to := newSite(t, false)
	_, err := to.restore(t, storetest.Fixture(t, "format1.backup", func() []byte { return sample(t).archive(t) }))
	require.NoError(t, err)
	to.checkSample(t)
}
