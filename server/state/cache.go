package state

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"vitrine/server/store"
)

// Name identifies a cached value.
type Name struct{ Advertiser, ID string }

// NameOf names what a key is about.
func NameOf(key store.Key) Name { return Name{key.Advertiser, key.ID} }

// AdvertiserOf names the advertiser of a key, for a cache with one value an advertiser.
func AdvertiserOf(key store.Key) Name { return Name{Advertiser: key.Advertiser} }

// CacheOptions says what a cache holds.
type CacheOptions[V any] struct {
	// Load reads a value, and may reuse parts of the one it replaces, which at first is zero.
	// Absence is a value, not an error, so that unknown ids are remembered too.
	Load func(ctx context.Context, name Name, old V) (V, error)
	// Size bounds the sum of the values' weights. Without Weigh, each weighs 1.
	Size  int
	Weigh func(V) int
	// Timeout bounds a load; by default it is a second.
	Timeout time.Duration
}

// Cache holds values that are derived from the store, and shared: nobody may modify one. A value
// that has gone stale is loaded again when it is next asked for. If the store cannot be read then,
// the stale value serves.
type Cache[V any] struct {
	store   *Store
	options CacheOptions[V]
	slots   *otter.Cache[Name, *slot[V]]
}

// A slot enters the cache before its first load begins, so no change during the load is missed.
type slot[V any] struct {
	loading sync.Mutex
	changes atomic.Uint64
	held    atomic.Pointer[held[V]]
}

type held[V any] struct {
	value   V
	changes uint64 // the slot's, when the load began
}

// NewCache returns an empty cache. Follow or Invalidate must tell it what goes stale.
func NewCache[V any](s *Store, options CacheOptions[V]) *Cache[V] {
	if options.Timeout == 0 {
		options.Timeout = time.Second
	}
	c := &Cache[V]{store: s, options: options}
	c.slots = otter.Must(&otter.Options[Name, *slot[V]]{
		MaximumWeight: uint64(options.Size),
		Weigher: func(_ Name, s *slot[V]) uint32 {
			if h := s.held.Load(); h != nil && options.Weigh != nil {
				// A value heavier than the cache would never stay in it.
				return uint32(max(1, min(options.Weigh(h.value), options.Size/2)))
			}
			return 1
		},
	})
	return c
}

// Follow makes a value stale whenever a key of the given kind that names it changes.
func (c *Cache[V]) Follow(kind store.Kind, name func(store.Key) Name) {
	c.store.Watch(Watcher{
		Changed: func(key store.Key) {
			if key.Kind == kind {
				c.Invalidate(name(key))
			}
		},
		Gap: func() {
			for s := range c.slots.Values() {
				s.changes.Add(1)
			}
		},
	})
}

// Invalidate makes a value stale.
func (c *Cache[V]) Invalidate(name Name) {
	if entry, ok := c.slots.GetEntryQuietly(name); ok {
		entry.Value.changes.Add(1)
	}
}

// Has reports whether a value is held or is being loaded.
func (c *Cache[V]) Has(name Name) bool {
	_, ok := c.slots.GetEntryQuietly(name)
	return ok
}

// Peek returns a value if Get would have it without reading the store.
func (c *Cache[V]) Peek(name Name) (value V, ok bool) {
	if s, ok := c.slots.GetIfPresent(name); ok {
		if h := c.usable(s); h != nil {
			return h.value, true
		}
	}
	return value, false
}

func (c *Cache[V]) usable(s *slot[V]) *held[V] {
	if h := s.held.Load(); h != nil && (h.changes == s.changes.Load() || c.store.Down()) {
		return h
	}
	return nil
}

// Get returns a value. It fails only if there is none, fresh or stale, and the load fails.
func (c *Cache[V]) Get(ctx context.Context, name Name) (V, error) {
	if value, ok := c.Peek(name); ok {
		return value, nil
	}
	return c.load(ctx, name, false)
}

// Reload reads a value from the store, whatever is held. Get does not wait for it.
func (c *Cache[V]) Reload(ctx context.Context, name Name) (V, error) {
	return c.load(ctx, name, true)
}

func (c *Cache[V]) load(ctx context.Context, name Name, always bool) (value V, err error) {
	// The time starts before the lock is taken, so that callers who queue behind a hanging load
	// give up together. Those callers need the value even if this one's client has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.options.Timeout)
	defer cancel()
	s, _ := c.slots.ComputeIfAbsent(name, func() (*slot[V], bool) { return new(slot[V]), false })
	asked := s.changes.Load()
	s.loading.Lock()
	defer s.loading.Unlock()

	changes, old := s.changes.Load(), s.held.Load()
	if old != nil {
		if value = old.value; !always && (old.changes >= asked || c.store.Down()) {
			return value, nil
		}
	}
	loaded, err := c.options.Load(ctx, name, value)
	if err != nil && old != nil && !always {
		return value, nil
	}
	if err != nil {
		return loaded, err
	}
	s.held.Store(&held[V]{loaded, changes})
	if c.options.Weigh != nil && (old == nil || c.options.Weigh(value) != c.options.Weigh(loaded)) {
		c.slots.ComputeIfPresent(name, func(s *slot[V]) (*slot[V], otter.ComputeOp) { return s, otter.WriteOp })
	}
	return loaded, nil
}
