package state

import (
	"cmp"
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

const (
	patience = 250 * time.Millisecond // how long a stale value's replacement is waited for
	grace    = 800 * time.Millisecond // how long an aging value serves: with the feed's delay, a second
)

// CacheOptions says what a cache holds.
type CacheOptions[V any] struct {
	// Load reads a value, and may reuse parts of the one it replaces, which at first is zero.
	// Absence is a value, not an error, so that unknown ids are remembered too.
	Load func(ctx context.Context, name Name, old V) (V, error)
	// Size bounds the sum of the values' weights. Without Weigh, each weighs 1.
	Size  int
	Weigh func(V) int
	// Timeout bounds a load; by default it is two seconds.
	Timeout time.Duration
	// Lazy leaves an invalidated value until it is asked for. Otherwise it is loaded at once, so
	// that an outage later on does not bring back a revoked key or a paused product.
	Lazy bool
}

// Cache holds values that are derived from the store, and shared: nobody may modify one. A value
// that has gone stale is loaded again before it is next used. If that fails or is slow, the stale
// value serves.
type Cache[V any] struct {
	store   *Store
	options CacheOptions[V]
	slots   *otter.Cache[Name, *slot[V]]
}

// A slot enters the cache before its first load begins, so no change during the load is missed.
// Its clock ticks whenever somebody needs a load that begins later than any so far.
type slot[V any] struct {
	held    atomic.Pointer[load[V]] // the last that succeeded
	staleAt atomic.Uint64
	aging   atomic.Pointer[time.Time] // since when, if aging is all that has made it stale

	clock atomic.Uint64

	mu      sync.Mutex
	loading *load[V]
}

type load[V any] struct {
	asOf  uint64 // the slot's clock when it began
	began time.Time
	done  chan struct{}
	took  time.Duration
	value V
	err   error
}

// NewCache returns an empty cache. Follow or Invalidate must tell it what goes stale.
func NewCache[V any](s *Store, options CacheOptions[V]) *Cache[V] {
	options.Timeout = cmp.Or(options.Timeout, 2*time.Second)
	c := &Cache[V]{store: s, options: options}
	c.slots = otter.Must(&otter.Options[Name, *slot[V]]{
		MaximumWeight: uint64(options.Size),
		Weigher:       func(_ Name, s *slot[V]) uint32 { return c.weigh(s.held.Load()) },
	})
	return c
}

func (c *Cache[V]) weigh(l *load[V]) uint32 {
	if l == nil || c.options.Weigh == nil {
		return 1
	}
	// A value heavier than the cache would never stay in it.
	return uint32(max(1, min(c.options.Weigh(l.value), c.options.Size/2)))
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
				s.invalidate()
			}
		},
	})
}

// Invalidate makes a value stale.
func (c *Cache[V]) Invalidate(name Name) {
	if entry, ok := c.slots.GetEntryQuietly(name); ok {
		entry.Value.invalidate()
		c.catchUp(name, entry.Value)
	}
}

func (c *Cache[V]) catchUp(name Name, s *slot[V]) {
	if !c.options.Lazy && s.held.Load() != nil && s.aging.Load() == nil {
		c.start(name, s, s.staleAt.Load())
	}
}

func (s *slot[V]) invalidate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aging.Store(nil)
	s.staleAt.Store(s.clock.Add(1))
}

// Age makes a value stale, but lets it serve for most of a second more, in which Reload can
// replace it without making anyone wait. It reports whether there is such a value.
func (c *Cache[V]) Age(name Name) bool {
	entry, ok := c.slots.GetEntryQuietly(name)
	if !ok {
		return false
	}
	s := entry.Value
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.held.Load(); held != nil && held.asOf >= s.staleAt.Load() {
		s.aging.Store(new(time.Now()))
	}
	s.staleAt.Store(s.clock.Add(1))
	return true
}

// Get returns a value. It fails only if there is none, fresh or stale, and the load fails.
func (c *Cache[V]) Get(ctx context.Context, name Name) (V, error) {
	if c.store.Down() {
		if value, ok := c.Held(name); ok {
			return value, nil
		}
		return *new(V), ErrDown
	}
	s := c.slot(name)
	held, need := s.held.Load(), s.staleAt.Load()
	if held == nil {
		return c.await(ctx, name, s, need)
	}
	if s.serves(held, need) {
		return held.value, nil
	}
	began := c.start(name, s, need).began
	if held.took < 2*patience { // otherwise waiting would be in vain
		ctx, cancel := context.WithDeadline(ctx, began.Add(patience))
		defer cancel()
		if value, err := c.await(ctx, name, s, need); err == nil {
			return value, nil
		}
	}
	return s.held.Load().value, nil
}

func (s *slot[V]) serves(held *load[V], need uint64) bool {
	if held == nil || held.asOf >= need {
		return held != nil
	}
	since := s.aging.Load()
	return since != nil && time.Since(*since) < grace
}

// Held returns a value, however stale, if there is one.
func (c *Cache[V]) Held(name Name) (value V, ok bool) {
	if s, ok := c.slots.GetIfPresent(name); ok && s.held.Load() != nil {
		return s.held.Load().value, true
	}
	return value, false
}

// Prefetch begins the load that Get would wait for, so that several can overlap.
func (c *Cache[V]) Prefetch(name Name) {
	if c.store.Down() {
		return
	}
	if s := c.slot(name); !s.serves(s.held.Load(), s.staleAt.Load()) {
		c.start(name, s, s.staleAt.Load())
	}
}

// Reload reads values from the store, whatever is held; Get does not wait for it. A value that
// cannot be read is left zero, and the first such error is returned with the others.
func (c *Cache[V]) Reload(ctx context.Context, names ...Name) ([]V, error) {
	slots, needs := make([]*slot[V], len(names)), make([]uint64, len(names))
	for i, name := range names {
		slots[i] = c.slot(name)
		needs[i] = slots[i].clock.Add(1)
		c.start(name, slots[i], needs[i])
	}
	values := make([]V, len(names))
	var first error
	for i, name := range names {
		if value, err := c.await(ctx, name, slots[i], needs[i]); err == nil {
			values[i] = value
		} else {
			first = cmp.Or(first, err)
		}
	}
	return values, first
}

func (c *Cache[V]) slot(name Name) *slot[V] {
	s, ok := c.slots.GetIfPresent(name)
	if !ok {
		s, _ = c.slots.SetIfAbsent(name, new(slot[V]))
	}
	return s
}

// await returns the result of a load that began at the needed tick or later.
func (c *Cache[V]) await(ctx context.Context, name Name, s *slot[V], need uint64) (value V, err error) {
	for {
		l := c.start(name, s, need)
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-l.done:
			if l.asOf >= need || l.err != nil {
				return l.value, l.err
			}
		}
	}
}

// start returns the held load if it is recent enough, or else the one in progress, or a new one.
func (c *Cache[V]) start(name Name, s *slot[V], need uint64) *load[V] {
	if held := s.held.Load(); held != nil && held.asOf >= need {
		return held
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loading == nil {
		s.loading = &load[V]{asOf: s.clock.Load(), began: time.Now(), done: make(chan struct{})}
		go c.run(name, s, s.loading)
	}
	return s.loading
}

// run belongs to no one request: others may need the value after the first has gone.
func (c *Cache[V]) run(name Name, s *slot[V], l *load[V]) {
	ctx, cancel := context.WithTimeout(context.Background(), c.options.Timeout)
	defer cancel()
	old := s.held.Load()
	if old != nil {
		l.value = old.value
	}
	l.value, l.err = c.options.Load(ctx, name, l.value)
	l.took = time.Since(l.began)

	s.mu.Lock()
	if s.loading = nil; l.err == nil {
		s.held.Store(l)
		if s.aging.Load() != nil { // by a change during the load, if by any
			s.aging.Store(&l.began)
		}
	}
	s.mu.Unlock()
	close(l.done)
	if l.err != nil {
		return
	}
	c.catchUp(name, s)
	if c.weigh(l) != c.weigh(old) {
		c.slots.ComputeIfPresent(name, func(s *slot[V]) (*slot[V], otter.ComputeOp) { return s, otter.WriteOp })
	}
}
