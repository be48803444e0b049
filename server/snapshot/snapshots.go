// Package snapshot is what a replica serves from and how it learns. It holds a bounded snapshot of
// each product in use, refolds it when its counts change, stores the posterior beside the counts,
// and learns each advertiser's prior.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"vitrine/bandit"
	"vitrine/internal/every"
	"vitrine/server/catalog"
	"vitrine/server/ledger"
	"vitrine/server/registry"
	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/token"
)

// Folding in the background takes at most about a twentieth of the cores. When more products than that
// have events, it falls behind, and a product that it has not reached is folded when it is asked for.
const (
	foldInterval = 250 * time.Millisecond
	foldsPerCore = 125 // in each turn
	foldsAtOnce  = 16  // for each core, so that a request never waits long behind them
)

// Parts are what snapshots are made from.
type Parts struct {
	Products state.Table[catalog.Product]
	Registry *registry.Registry
	Keyring  *token.Keyring
	Policy   bandit.Policy
	Memory   int // the most that snapshots may take, in bytes
	Now      func() time.Time
}

// Snapshots holds the snapshots of every advertiser's products.
type Snapshots struct {
	store    *state.Store
	products state.Table[catalog.Product]
	keyring  *token.Keyring
	policy   bandit.Policy
	now      func() time.Time
	cache    *state.Cache[*Snapshot]
	priors   *priors
	cores    int

	backlog backlog
}

// New returns an empty set of snapshots. Run keeps them fresh.
func New(parts Parts) *Snapshots {
	s := &Snapshots{
		store: parts.Products.Store, products: parts.Products, keyring: parts.Keyring, policy: parts.Policy,
		now: parts.Now, priors: newPriors(parts.Products.Store, parts.Registry),
		cores: runtime.GOMAXPROCS(0), backlog: backlog{waiting: map[state.Name]need{}},
	}
	s.cache = state.NewCache(s.store, state.CacheOptions[*Snapshot]{
		Load: s.load, Size: parts.Memory >> 10, Weigh: (*Snapshot).size,
	})
	s.cache.Follow(catalog.ProductKind, state.NameOf)
	s.store.Watch(state.Watcher{Changed: func(key store.Key) {
		if key.Kind == store.Kind(ledger.Products) {
			s.backlog.age(state.NameOf(key), s.cache)
		}
	}})
	return s
}

// Get returns a product's snapshot, or a fault.NotFound. The product itself is as last written;
// its counts may be up to a second old.
func (s *Snapshots) Get(ctx context.Context, name state.Name, now time.Time) (*Snapshot, error) {
	snap, err := s.cache.Get(ctx, name)
	if err == nil && snap.Product != nil && snap.epoch != s.keyring.Epoch(now) {
		s.cache.Invalidate(name)
		snap, err = s.cache.Get(ctx, name)
	}
	switch {
	case err != nil:
		return nil, err
	case snap.Product == nil:
		return nil, s.products.Missing(name.ID)
	case snap.hour != hour(now) || snap.prior.superseded.Load():
		s.backlog.age(name, s.cache)
	}
	snap.warm()
	return snap, nil
}

// Prefetch begins to load a snapshot that Get will soon be asked for.
func (s *Snapshots) Prefetch(name state.Name) { s.cache.Prefetch(name) }

// Fresh returns snapshots that reflect every event acknowledged so far. Those of products that do
// not exist are left out.
func (s *Snapshots) Fresh(ctx context.Context, advertiser string, ids ...string) ([]*Snapshot, error) {
	names := make([]state.Name, len(ids))
	for i, id := range ids {
		names[i] = state.Name{Advertiser: advertiser, ID: id}
	}
	snaps, err := s.cache.Reload(ctx, names...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(snaps, func(snap *Snapshot) bool { return snap.Product == nil }), nil
}

// Counted has products refolded and their posteriors saved, soon.
func (s *Snapshots) Counted(products []state.Name) { s.backlog.add(saving, products...) }

// Run refolds and learns until ctx ends.
func (s *Snapshots) Run(ctx context.Context) {
	var chores sync.WaitGroup
	chores.Go(func() { every.Run(ctx, foldInterval, "refold posteriors", s.Fold) })
	chores.Go(func() { every.Run(ctx, learnInterval, "learn priors", s.learn) })
	chores.Wait()
}

// Fold takes one turn at the products that are waiting. However many events a product has had
// since its last turn, it is folded once.
func (s *Snapshots) Fold(ctx context.Context) error {
	names, needs := s.backlog.take(foldsPerCore * s.cores)
	var first error
	for step := foldsAtOnce * s.cores; len(names) > 0; names, needs = names[step:], needs[step:] {
		step = min(step, len(names))
		first = cmp.Or(first, s.fold(ctx, names[:step], needs[:step]))
	}
	return first
}

func (s *Snapshots) fold(ctx context.Context, names []state.Name, needs []need) error {
	snaps, err := s.cache.Reload(ctx, names...)
	var counted []*Snapshot
	var unsettled []state.Name
	now := s.now()
	for i, snap := range snaps {
		if snap == nil {
			s.backlog.add(needs[i]&saving, names[i])
		} else if needs[i]&saving != 0 && snap.Posterior != nil {
			if counted = append(counted, snap); snap.read.firstOpen < ledger.Day(now) {
				unsettled = append(unsettled, snap.Name)
			}
		}
	}
	s.priors.nominate(counted)
	if err := s.save(ctx, counted); err != nil {
		for _, snap := range counted {
			s.backlog.add(saving, snap.Name)
		}
		return err
	}
	return errors.Join(err, ledger.Settle(ctx, s.store, unsettled, now))
}
