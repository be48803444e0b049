package blob

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/store/storetest"
)

func open(t *testing.T, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	require.NoError(t, err)
	return s
}

func all(t *testing.T, s *Store) (names []Name) {
	for name, err := range s.All(t.Context()) {
		require.NoError(t, err)
		names = append(names, name)
	}
	return names
}

func conform(t *testing.T, s *Store) {
	ctx := t.Context()
	var names []Name
	for _, advertiser := range []string{"", "a", "A", "..", "a/b", "\x00", strings.Repeat("é", 32), strings.Repeat("é", 100)} {
		for _, data := range [][]byte{[]byte("of " + advertiser), {}, {}} {
			hash, err := s.Put(ctx, advertiser, data)
			require.NoError(t, err)
			got, err := s.Get(ctx, advertiser, hash)
			require.NoError(t, err)
			assert.Equal(t, data, got)
		}
		names = append(names, Name{advertiser, Hash([]byte("of " + advertiser))}, Name{advertiser, Hash(nil)})
	}
	require.NoError(t, s.objects.put(ctx, layout+"/_/ab/notes.txt", nil))
	assert.ElementsMatch(t, names, all(t, s))

	gone := names[0]
	for _, absent := range []Name{gone, {"stranger", names[2].Hash}, {"a", ""}, {"a", "../" + names[2].Hash[3:]}} {
		require.NoError(t, s.Delete(ctx, absent.Advertiser, absent.Hash))
		_, err := s.Get(ctx, absent.Advertiser, absent.Hash)
		assert.Equal(t, fault.NotFound, fault.CodeOf(err))
	}
	assert.ElementsMatch(t, names[1:], all(t, s))

	// Damage is noticed, and mended by storing the file again. It is large enough to go in parts.
	large := bytes.Repeat([]byte("0123456789"), 2<<20)
	require.NoError(t, s.objects.put(ctx, Name{"a", Hash(large)}.path(), large[:10]))
	_, err := s.Get(ctx, "a", Hash(large))
	require.ErrorContains(t, err, "damaged")
	hash, err := s.Put(ctx, "a", large)
	require.NoError(t, err)
	_, err = s.Get(ctx, "a", hash)
	require.NoError(t, err)

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	var last error
	for _, last = range s.All(cancelled) { //nolint:revive // only the last one matters
	}
	assert.ErrorIs(t, last, context.Canceled)
}

func TestFolder(t *testing.T) {
	conform(t, open(t, filepath.Join(t.TempDir(), "new", "files")))
}

func TestOpensLayout1(t *testing.T) {
	const hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "v1/_73686f70/ba"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "v1/_73686f70/ba", hash), []byte("abc"), 0o600))
	data, err := open(t, dir).Get(t.Context(), "shop", hash)
	require.NoError(t, err)
	assert.Equal(t, "abc", string(data))
}

func TestRefusesBadLocationsWithoutQuotingThem(t *testing.T) {
	for _, location := range []string{"gs://secret", "s3://", "s3://key:secret@files", "s3://files?key=secret", "s3://files?endpoint=secret"} {
		_, err := parseBucket(location)
		require.Equal(t, fault.Invalid, fault.CodeOf(err), location)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestS3(t *testing.T) {
	options := storetest.S3(t)
	conform(t, open(t, "s3://files/one/site"+options))
	assert.Empty(t, all(t, open(t, "s3://files"+options)))

	_, err := Open(t.Context(), "s3://absent"+options)
	assert.ErrorContains(t, err, "no bucket absent")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	_, err = Open(t.Context(), "s3://files"+options)
	assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
}
