package embedded

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	"vitrine/server/store"
)

// feedLength is the number of changes that the feed remembers.
const feedLength = 1 << 17

// feed is a ring of the latest changes. It is kept only in memory, as are its readers' caches.
type feed struct {
	epoch string // tells this run's cursors from those of an earlier one

	mu     sync.Mutex
	ring   []store.Key
	end    uint64 // the place after the latest change
	newest uint64 // the latest place that a cursor was given
}

func newFeed() *feed { return &feed{epoch: rand.Text() + ":"} }

// mention records a change, unless every reader has yet to see the cell's last one.
func (f *feed) mention(c *cell, key store.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.fedUntil > f.newest {
		return
	}
	if len(f.ring) < feedLength {
		f.ring = append(f.ring, key)
	} else {
		f.ring[f.end%feedLength] = key
	}
	f.end++
	c.fedUntil = f.end
}

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, after store.Cursor) (changes store.Changes, err error) {
	err = s.read(ctx, func(*view) { changes = s.feed.since(after) })
	return changes, err
}

func (f *feed) since(after store.Cursor) store.Changes {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.newest = f.end
	changes := store.Changes{Next: store.Cursor(f.epoch + strconv.FormatUint(f.end, 10))}
	if after == "" {
		return changes
	}
	number, ours := strings.CutPrefix(string(after), f.epoch)
	place, err := strconv.ParseUint(number, 10, 64)
	if !ours || err != nil || f.end-place > uint64(len(f.ring)) {
		changes.Gap = true
		return changes
	}
	changes.Keys = make([]store.Key, f.end-place)
	for i := range changes.Keys {
		changes.Keys[i] = f.ring[(place+uint64(i))%feedLength]
	}
	return changes
}
