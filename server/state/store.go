// Package state is how a replica works with the store: typed tables of records, and caches that
// follow the change feed and ride out an outage.
package state

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"vitrine/internal/every"
	"vitrine/internal/fault"
	"vitrine/server/store"
)

const (
	pollInterval = 100 * time.Millisecond
	pollTimeout  = time.Second
)

// ErrDown is the fault for what is not even tried while the store is down.
var ErrDown = fault.New(fault.Unavailable, "", "the store cannot be reached")

// Store is a store that tells its watchers what has changed: at once for a record written through
// it, and within a poll of the change feed for everything else.
type Store struct {
	store.Store

	cursor store.Cursor
	down   atomic.Bool

	mu       sync.RWMutex
	watchers []Watcher
}

// Watcher is told of changes. Its functions must be quick, and may be called concurrently.
type Watcher struct {
	Changed func(store.Key) // the same change may be told more than once
	Gap     func()          // anything may have changed; may be nil
}

// Follow starts at the present end of a store's change feed. Run keeps up with it.
func Follow(ctx context.Context, s store.Store) (*Store, error) {
	changes, err := s.Changes(ctx, "")
	return &Store{Store: s, cursor: changes.Next}, err
}

// Watch adds a watcher for good.
func (s *Store) Watch(w Watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
}

// Down reports whether the last poll failed.
func (s *Store) Down() bool { return s.down.Load() }

// Run polls the change feed until ctx ends.
func (s *Store) Run(ctx context.Context) {
	every.Run(ctx, pollInterval, "follow the store", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		changes, err := s.Changes(ctx, s.cursor)
		if err == nil {
			s.cursor = changes.Next
			s.tell(changes)
		}
		s.down.Store(err != nil)
		return err
	})
}

// Put writes records. Watchers are told even after an error, when some may have been written.
func (s *Store) Put(ctx context.Context, writes []store.Write) ([]bool, error) {
	written, err := s.Store.Put(ctx, writes)
	var keys []store.Key
	for _, w := range writes {
		if !w.Quiet {
			keys = append(keys, w.Key)
		}
	}
	s.tell(store.Changes{Keys: keys})
	return written, err
}

// Delete removes records and tallies.
func (s *Store) Delete(ctx context.Context, keys []store.Key) error {
	defer s.tell(store.Changes{Keys: keys})
	return s.Store.Delete(ctx, keys)
}

func (s *Store) tell(changes store.Changes) {
	s.mu.RLock()
	watchers := s.watchers
	s.mu.RUnlock()
	for _, w := range watchers {
		if changes.Gap && w.Gap != nil {
			w.Gap()
		}
		for _, key := range changes.Keys {
			w.Changed(key)
		}
	}
}
