package snapshot

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"vitrine/bandit"
	"vitrine/server/catalog"
	"vitrine/server/state"
	"vitrine/server/store"
)

// Snapshot is a product with its counts, folded into a posterior and traffic shares. It never
// changes.
type Snapshot struct {
	state.Name
	Product   *catalog.Product
	Creatives []bandit.Creative // in the product's order
	Posterior *bandit.Posterior
	Active    []int     // the creatives that are not paused
	Shares    []float64 // of those, outside the holdout

	// Link and Images are signed references to the product's link and its creatives' images, or "".
	Link   string
	Images []string

	texts  string // see gather
	record uint64 // a hash of the product's record
	length int    // of that record
	epoch  byte   // of the key that signed the references
	prior  *prior
	hour   int64 // since the Unix epoch, which is as finely as a fold sees time
	read   reading
	stamp  int64 // grows with anything that the posterior is folded from
}

const maxStamp = 1<<53 - 1 // the highest version of a record

// load makes a snapshot, whose Product is nil if there is no such product.
func (s *Snapshots) load(ctx context.Context, name state.Name, old *Snapshot) (*Snapshot, error) {
	s.backlog.loading(name)
	key := s.products.Key(name.Advertiser, name.ID)
	keys := []store.Key{key}
	if old == nil {
		old, keys = &Snapshot{}, append(keys, key.As(catalog.PosteriorKind))
	}
	records, err := s.store.Get(ctx, keys)
	if err != nil || records[0].Version == 0 {
		return &Snapshot{Name: name}, err
	}
	now := s.now()
	next := &Snapshot{Name: name, record: xxh3.Hash(records[0].Value), length: len(records[0].Value), epoch: s.keyring.Epoch(now), hour: hour(now)}
	if next.record == old.record && next.epoch == old.epoch {
		next.Product, next.Active, next.Link, next.Images = old.Product, old.Active, old.Link, old.Images
		next.ID, next.texts = old.ID, old.texts
	} else if err := s.describe(next, records[0]); err != nil {
		return nil, err
	}
	if next.prior, err = s.priors.Get(ctx, state.Name{Advertiser: name.Advertiser}); err != nil {
		return nil, err
	}
	counted, err := s.count(ctx, next, old, now)
	if err != nil {
		return nil, err
	}
	next.stamp = min(counted+records[0].Version+next.prior.Version, maxStamp)
	if len(next.Creatives) > 0 {
		next.Posterior = s.policy.Fold(next.prior.Prior, next.Creatives, float64(next.hour)/24)
	}
	if len(next.Active) > 0 {
		next.Shares = next.Posterior.Shares(next.Active)
	}

	// New counts are saved by the replica that counted them. Whoever notices any other change saves
	// that, and so does whoever finds the stored posterior stale, as it is after a crash.
	stale := next.record != old.record || next.prior != old.prior
	if len(records) > 1 {
		stale = records[1].Version < next.stamp
	}
	if stale && counted > 0 {
		s.backlog.add(saving, name)
	}
	return next, nil
}

func hour(t time.Time) int64 { return t.Unix() / 3600 }

func (s *Snapshots) describe(next *Snapshot, record store.Record) (err error) {
	if next.Product, err = s.products.Decode(record); err != nil {
		return err
	}
	if link := next.Product.Link; link != "" {
		next.Link = s.keyring.LinkReference(link, next.Advertiser, next.ID)
	}
	next.Images = make([]string, len(next.Product.Creatives))
	for i, c := range next.Product.Creatives {
		if !c.Paused {
			next.Active = append(next.Active, i)
		}
		if c.Image.Hash != "" {
			next.Images[i] = s.keyring.ImageReference(next.Advertiser, c.Image.Hash)
		}
	}
	next.gather()
	return nil
}

// size estimates the memory that a snapshot takes, in kilobytes. A decoded record takes about as
// much as its JSON.
func (s *Snapshot) size() int {
	bytes := 700 + s.length
	for _, c := range s.Creatives {
		bytes += 380 + 24*len(c.Days)
	}
	return (bytes + 1023) >> 10
}
