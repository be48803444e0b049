package decide

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"vitrine/runtime/conna"
	"vitrine/server/campaign"
	"vitrine/server/catalog"
	"vitrine/server/render"
	"vitrine/server/state"
)

const (
	// A plan for more products than this takes too long to wait for whenever one of them changes.
	quickPlan = 5000
	// The plans that are kept have at most this many products between them.
	plannedProducts = 4_000_000
)

// sources are what a plan is made from. None of them ever changes, so they compare by identity.
type sources struct {
	campaign *campaign.Campaign
	model    *conna.Model // nil for none
	saved    *campaign.Collection[*campaign.Slogan]
	layouts  *campaign.Collection[*render.Template]
	index    *catalog.Index
}

// plan is a campaign's candidates, numbered and ready to be ranked. Its view of the products may
// lag, which can only delay a product's arrival: each chosen one is checked against its snapshot.
type plan struct {
	sources
	until time.Time // when the next product's schedule opens or closes; zero for never

	products   catalog.Index
	eligible   []bool
	open       []int32 // the eligible products
	byCategory map[string][]int32

	sloganIDs []string
	slogans   []*campaign.Slogan
	templates []string
	shelf     *conna.Shelf
}

// plans holds for each campaign the plans of its last two models, a live one and a canary.
type plans struct {
	*otter.Cache[state.Name, *planner]
}

type planner struct {
	building sync.Mutex
	recent   [2]atomic.Pointer[plan]
}

func newPlans() plans {
	return plans{otter.Must(&otter.Options[state.Name, *planner]{
		MaximumWeight: plannedProducts,
		Weigher: func(_ state.Name, p *planner) uint32 {
			if plan := p.recent[0].Load(); plan != nil {
				return uint32(min(max(100, len(plan.eligible)), plannedProducts/2))
			}
			return 100
		},
		ExpiryCalculator: otter.ExpiryAccessing[state.Name, *planner](time.Hour),
	})}
}

func (p plans) get(ctx context.Context, advertiser string, from sources, now time.Time) (*plan, error) {
	// Others need the plan after this request's client has gone.
	ctx, name := context.WithoutCancel(ctx), state.Name{Advertiser: advertiser, ID: from.campaign.ID}
	kept, ok := p.GetIfPresent(name)
	if !ok {
		kept, _ = p.SetIfAbsent(name, new(planner))
	}
	old := kept.find(from.model)
	switch {
	case old.current(from, now):
		return old, nil
	case old != nil && len(old.eligible) > quickPlan && old.campaign == from.campaign && old.saved == from.saved && old.layouts == from.layouts:
		if kept.building.TryLock() {
			go kept.build(ctx, from, now) //nolint:errcheck // the next request tries again
		}
		return old, nil
	}
	kept.building.Lock()
	defer p.Set(name, kept) // which weighs it again
	return kept.build(ctx, from, now)
}

func (p *planner) find(model *conna.Model) *plan {
	for i := range p.recent {
		if plan := p.recent[i].Load(); plan != nil && plan.model == model {
			return plan
		}
	}
	return nil
}

func (p *plan) current(from sources, now time.Time) bool {
	return p != nil && p.sources == from && (p.until.IsZero() || now.Before(p.until))
}

// build is called with the lock held, and releases it.
func (p *planner) build(ctx context.Context, from sources, now time.Time) (*plan, error) {
	defer p.building.Unlock()
	old := p.find(from.model)
	if old.current(from, now) {
		return old, nil
	}
	next := &plan{sources: from}
	next.listProducts(now)
	next.listTexts()
	if err := next.shelve(ctx, old); err != nil {
		return nil, err
	}
	if first := p.recent[0].Load(); first != old {
		p.recent[1].Store(first)
	}
	p.recent[0].Store(next)
	return next, nil
}

func (p *plan) listProducts(now time.Time) {
	if p.campaign.Products == nil {
		p.products = *p.index
	}
	for _, id := range p.campaign.Products {
		if i, ok := p.index.Find(id); ok {
			p.products.Listings = append(p.products.Listings, p.index.Listings[i])
		}
	}
	p.eligible, p.byCategory = make([]bool, len(p.products.Listings)), map[string][]int32{}
	for i, l := range p.products.Listings {
		if p.eligible[i] = l.Offered && l.Open(now) && !p.campaign.Excludes(l.ID); p.eligible[i] {
			p.open = append(p.open, int32(i))
			p.byCategory[l.Category] = append(p.byCategory[l.Category], int32(i))
		}
		for _, t := range [...]time.Time{l.StartsAt, l.EndsAt} {
			if t.After(now) && (p.until.IsZero() || t.Before(p.until)) {
				p.until = t
			}
		}
	}
}

func (p *plan) listTexts() {
	slogans, templates := p.saved.IDs, p.layouts.IDs
	if p.model != nil {
		slogans, templates = p.model.Vocabulary().Slogans, p.model.Vocabulary().Templates
	}
	if p.campaign.Slogans != nil {
		slogans = p.campaign.Slogans
	}
	if p.campaign.Templates != nil {
		templates = p.campaign.Templates
	}
	for _, id := range slogans {
		if slogan := campaign.SloganOf(p.saved, id); slogan.Active && len(p.slogans) < campaign.MaxSlogans {
			p.sloganIDs, p.slogans = append(p.sloganIDs, id), append(p.slogans, slogan)
		}
	}
	p.templates = slices.Clip(templates[:min(len(templates), campaign.MaxTemplates)])
}

// shelve prepares the candidates for the model, unless nothing that it sees has changed.
func (p *plan) shelve(ctx context.Context, old *plan) (err error) {
	if p.model == nil {
		return nil
	}
	alike := func(a, b *catalog.Listing) bool { return a == b || reflect.DeepEqual(p.item(a), p.item(b)) }
	sameText := func(a, b *campaign.Slogan) bool { return a.Text == b.Text }
	if old != nil && slices.Equal(old.sloganIDs, p.sloganIDs) && slices.EqualFunc(old.slogans, p.slogans, sameText) &&
		slices.Equal(old.templates, p.templates) && slices.EqualFunc(old.products.Listings, p.products.Listings, alike) {
		p.shelf = old.shelf
		return nil
	}
	products, slogans := make([]conna.Item, len(p.products.Listings)), conna.Items(p.sloganIDs)
	for i, l := range p.products.Listings {
		products[i] = p.item(l)
	}
	for i, slogan := range p.slogans {
		slogans[i].Text = slogan.Text
	}
	p.shelf, err = p.model.Shelf(ctx, products, slogans, p.templates)
	return err
}

func (p *plan) item(l *catalog.Listing) conna.Item {
	vam := p.model.VAM()
	return conna.Item{ID: l.ID, Category: l.Category, Text: l.Title, Features: l.Views.Features(vam), VAM: vam}
}
