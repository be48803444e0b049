package registry

import (
	"bytes"
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/onnx/onnxtest"
	"vitrine/server/blob"
	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/store/embedded"
)

const shop = api.DefaultAdvertiser

// site is what replicas share.
type site struct {
	t     *testing.T
	store store.Store
	blobs *blob.Store
	dir   string
	ahead atomic.Int64 // of the real clock
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir()}
	var err error
	s.store, err = embedded.Open(filepath.Join(t.TempDir(), "store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.store.Close()) })
	s.blobs, err = blob.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

func (s *site) pass(d time.Duration) { s.ahead.Add(int64(d)) }

func (s *site) blobCount() (n int) {
	for _, err := range s.blobs.All(s.t.Context()) {
		require.NoError(s.t, err)
		n++
	}
	return n
}

// replica follows the store, but does its chores only when a test says.
type replica struct {
	*Registry
	t   *testing.T
	ctx context.Context
	log bytes.Buffer
}

func (s *site) start() *replica {
	t := s.t
	r := &replica{t: t}
	r.ctx = zerolog.New(&r.log).WithContext(t.Context())
	following, err := state.Follow(r.ctx, s.store)
	require.NoError(t, err)
	var feed sync.WaitGroup
	feed.Go(func() { following.Run(t.Context()) })
	t.Cleanup(feed.Wait)
	now := func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	r.Registry, err = New(Parts{Store: following, Blobs: s.blobs, Runtime: onnxtest.Open(t), Dir: s.dir, Now: now})
	require.NoError(t, err)
	t.Cleanup(r.Close)
	require.NoError(t, r.Start(r.ctx))
	return r
}

// serves returns the version of a Conna that a draw gets, or "" if there is none.
func (r *replica) serves(name string, draw float64) string {
	m, release, err := r.Conna(r.ctx, shop, name, draw)
	if fault.CodeOf(err) == fault.NotFound {
		return ""
	}
	require.NoError(r.t, err)
	defer release()
	return m.Version()
}

func (r *replica) comesToServe(name, version string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.serves(name, 0) == version }, 20*time.Second, 10*time.Millisecond)
}

func (r *replica) put(name string, archive []byte, percent int) api.Model {
	r.t.Helper()
	m, err := r.Put(r.ctx, shop, name, archive, percent)
	require.NoError(r.t, err)
	return m
}

func (r *replica) rollBack(name string) api.Model {
	r.t.Helper()
	m, err := r.Rollback(r.ctx, shop, name)
	require.NoError(r.t, err)
	return m
}

func (r *replica) look() {
	r.t.Helper()
	require.NoError(r.t, r.scan(r.ctx, false))
}

func (r *replica) loaded() int {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	return len(r.pool.models)
}
