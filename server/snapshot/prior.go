package snapshot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vitrine/bandit"
	"vitrine/server/ledger"
	"vitrine/server/registry"
	"vitrine/server/state"
)

// A prior is learnt again when its panel's traffic has grown by a tenth, so often at first and
// seldom later, and otherwise every so often while there is any traffic.
const (
	learnInterval = 2 * time.Second
	learnGrowth   = 1.1
	learnAtLeast  = 15 * time.Minute
)

// lesson is what was last learnt about an advertiser. It is stored, so all replicas fold alike.
type lesson struct {
	Version     int64        `json:"version"`
	Time        time.Time    `json:"time"`
	Prior       bandit.Prior `json:"prior"`
	VAM         string       `json:"vam"`         // the version whose features the prior is about
	Panel       []string     `json:"panel"`       // the products that it was learnt from
	Impressions int64        `json:"impressions"` // of those
}

// prior is the lesson as it applies under the VAM that is live.
type prior struct {
	lesson
	superseded atomic.Bool
}

type priors struct {
	*state.Cache[*prior]
	table state.Table[lesson]

	mu       sync.Mutex
	nominees map[string]map[string]bool // by advertiser, products that have had traffic of late
}

func newPriors(s *state.Store, models *registry.Registry) *priors {
	p := &priors{table: state.Table[lesson]{Store: s, Kind: "prior"}, nominees: map[string]map[string]bool{}}
	load := func(ctx context.Context, name state.Name, old *prior) (*prior, error) {
		stored, err := p.table.Find(ctx, name.Advertiser, "")
		if err != nil {
			return nil, err
		}
		vam, err := models.VAMVersion(ctx, name.Advertiser)
		if err != nil {
			return nil, err
		}
		next := &prior{lesson: *cmp.Or(stored, &lesson{Prior: bandit.DefaultPrior(), VAM: vam})}
		if next.VAM != vam {
			next.Prior, next.VAM, next.Impressions = next.Prior.WithoutFeatures(), vam, 0
			p.add(name.Advertiser)
		}
		if old != nil && old.Version == next.Version && old.VAM == next.VAM {
			return old, nil
		}
		if old != nil {
			old.superseded.Store(true)
		}
		return next, nil
	}
	p.Cache = state.NewCache(s, state.CacheOptions[*prior]{Load: load, Size: 100_000})
	p.Follow(p.table.Kind, state.AdvertiserOf)
	p.Follow(registry.VAMKind, state.AdvertiserOf)
	return p
}

func (p *priors) nominate(snaps []*Snapshot) {
	for _, snap := range snaps {
		p.add(snap.Advertiser, snap.ID)
	}
}

// add has an advertiser looked at in the next turn. Nominees are bounded; busy products come up
// often enough to get in sooner or later.
func (p *priors) add(advertiser string, products ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nominees[advertiser] == nil {
		p.nominees[advertiser] = map[string]bool{}
	}
	for _, id := range products {
		if len(p.nominees[advertiser]) < bandit.PanelSize {
			p.nominees[advertiser][id] = true
		}
	}
}

func (s *Snapshots) learn(ctx context.Context) error {
	s.priors.mu.Lock()
	nominees := s.priors.nominees
	s.priors.nominees = map[string]map[string]bool{}
	s.priors.mu.Unlock()

	var errs []error
	for advertiser, ids := range nominees {
		errs = append(errs, s.learnFrom(ctx, advertiser, ids))
	}
	return errors.Join(errs...)
}

// learnFrom learns from the busiest of the last panel and the nominees, so its work does not grow
// with the catalogue.
func (s *Snapshots) learnFrom(ctx context.Context, advertiser string, ids map[string]bool) error {
	old, err := s.priors.Get(ctx, state.Name{Advertiser: advertiser})
	if err != nil {
		return err
	}
	for _, id := range old.Panel {
		ids[id] = true
	}
	now := s.now()
	members, err := s.panel(ctx, advertiser, old.VAM, slices.Collect(maps.Keys(ids)), now)
	if err != nil {
		return err
	}
	next := &lesson{Version: old.Version + 1, Time: now, VAM: old.VAM}
	products := make([][]bandit.Creative, len(members))
	for i, m := range members {
		next.Panel, next.Impressions, products[i] = append(next.Panel, m.ID), next.Impressions+m.total, m.Creatives
	}
	if float64(next.Impressions) <= learnGrowth*float64(old.Impressions) && now.Sub(old.Time) < learnAtLeast {
		return nil
	}
	next.Prior = bandit.Learn(products, float64(hour(now))/24)
	_, err = s.priors.table.Update(ctx, advertiser, "", func(stored *lesson) (*lesson, error) {
		if stored != nil && stored.Version != old.Version {
			return nil, nil // another replica has just done the same
		}
		return next, nil
	})
	return err
}

type member struct {
	*Snapshot
	recent, total int64 // impressions
}

// panel returns the busiest of some products, all with the features of one VAM.
func (s *Snapshots) panel(ctx context.Context, advertiser, vam string, ids []string, now time.Time) ([]member, error) {
	var snaps []*Snapshot
	ids = slices.DeleteFunc(ids, func(id string) bool { // a prior can do without the last few events
		snap, ok := s.cache.Held(state.Name{Advertiser: advertiser, ID: id})
		if ok = ok && (snap.Product == nil || snap.prior.VAM == vam); ok {
			snaps = append(snaps, snap)
		}
		return ok
	})
	others, err := s.Fresh(ctx, advertiser, ids...)
	if err != nil {
		return nil, err
	}
	var members []member
	for _, snap := range append(snaps, others...) {
		m := member{Snapshot: snap}
		for _, c := range snap.Creatives {
			m.total += c.Total.Impressions
			since, _ := findDay(c.Days, ledger.Day(now)-28)
			for _, day := range c.Days[since:] {
				m.recent += day.Impressions
			}
		}
		if m.total > 0 && snap.prior.VAM == vam {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(b.recent, a.recent), cmp.Compare(b.total, a.total), cmp.Compare(a.ID, b.ID))
	})
	return members[:min(len(members), bandit.PanelSize)], nil
}
