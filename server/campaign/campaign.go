// Package campaign keeps what bundles are made from besides products: campaigns with their rules,
// slogans, templates and fonts.
package campaign

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/model"
	"vitrine/server/catalog"
	"vitrine/server/ledger"
	"vitrine/server/registry"
	"vitrine/server/state"
)

// Limits on a campaign.
const (
	MaxPinned    = 12
	MaxSlogans   = 200
	MaxTemplates = 50
	maxProducts  = 1_000_000
	maxExcluded  = 100_000
	maxConflicts = 10_000
	maxConflict  = 1000
)

const defaultExplore = 0.05

// Campaign is a campaign's settings, made ready for use. It never changes.
type Campaign struct {
	ID, Model string
	catalog.Schedule
	Explore            float64
	Pinned             []string
	Products           []string // sorted, with the pinned ones; nil for all
	Slogans, Templates []string // nil for the default

	excluded map[string]bool
	groups   map[string][]int // the conflicts that a product is in, ascending
}

func prepare(settings *api.Campaign) *Campaign {
	c := &Campaign{
		ID: settings.ID, Model: settings.Model, Explore: *cmp.Or(settings.Explore, new(defaultExplore)),
		Schedule: catalog.Schedule{Paused: settings.Paused, StartsAt: settings.StartsAt, EndsAt: settings.EndsAt},
		Pinned:   distinct(settings.Pinned), Slogans: distinct(settings.Slogans), Templates: distinct(settings.Templates),
		excluded: set(settings.Excluded), groups: map[string][]int{},
	}
	if settings.Products != nil {
		c.Products = append(api.Strings(settings.Products), c.Pinned...)
		slices.Sort(c.Products)
		c.Products = slices.Compact(c.Products)
	}
	for group, ids := range settings.Conflicts {
		for _, id := range ids {
			c.groups[string(id)] = append(c.groups[string(id)], group)
		}
	}
	return c
}

// Excludes reports whether the campaign keeps a product out.
func (c *Campaign) Excludes(product string) bool { return c.excluded[product] }

// HasConflicts reports whether any two products must not appear together.
func (c *Campaign) HasConflicts() bool { return len(c.groups) > 0 }

// Conflict reports whether two different products must not appear together.
func (c *Campaign) Conflict(a, b string) bool {
	return slices.ContainsFunc(c.groups[a], func(group int) bool {
		_, shared := slices.BinarySearch(c.groups[b], group)
		return shared
	})
}

// CheckPinned returns a fault if distinct products cannot all be pinned at once.
func (c *Campaign) CheckPinned(pinned []string) error {
	for i, a := range pinned {
		if c.Excludes(a) {
			return fault.New(fault.Invalid, "pinned", "the campaign excludes %q", a)
		}
		if j := slices.IndexFunc(pinned[:i], func(b string) bool { return c.Conflict(a, b) }); j >= 0 {
			return fault.New(fault.Invalid, "pinned", "%q and %q must not appear together", pinned[j], a)
		}
	}
	return nil
}

// Campaigns are every advertiser's campaigns.
type Campaigns struct {
	state.Table[api.Campaign]
	registry *registry.Registry
	now      func() time.Time
	ready    *state.Cache[*Campaign]
}

// NewCampaigns returns the campaigns in a store.
func NewCampaigns(s *state.Store, models *registry.Registry, now func() time.Time) *Campaigns {
	c := &Campaigns{Table: state.Table[api.Campaign]{Store: s, Kind: "campaign"}, registry: models, now: now}
	c.ready = state.NewCache(s, state.CacheOptions[*Campaign]{
		Load: func(ctx context.Context, name state.Name, _ *Campaign) (*Campaign, error) {
			settings, err := c.Find(ctx, name.Advertiser, name.ID)
			if settings == nil {
				return nil, err
			}
			return prepare(settings), nil
		},
		Size: 5 * maxProducts,
		Weigh: func(c *Campaign) int {
			if c == nil {
				return 50
			}
			return 50 + len(c.Products) + len(c.excluded) + len(c.groups)
		},
		Timeout: 30 * time.Second,
	})
	c.ready.Follow(c.Kind, state.NameOf)
	return c
}

// Ready returns a campaign for serving, or a fault.NotFound.
func (c *Campaigns) Ready(ctx context.Context, advertiser, id string) (*Campaign, error) {
	campaign, err := c.ready.Get(ctx, state.Name{Advertiser: advertiser, ID: id})
	if err == nil && campaign == nil {
		return nil, c.Missing(id)
	}
	return campaign, err
}

// Put creates or replaces a campaign. Its products need not exist yet, but its model must.
func (c *Campaigns) Put(ctx context.Context, advertiser, id string, settings api.Campaign) (*api.Campaign, error) {
	settings.ID = id
	campaign := prepare(&settings)
	err := cmp.Or(
		api.CheckText("model", settings.Model, api.MaxID),
		api.CheckIDs("products", settings.Products, maxProducts),
		api.CheckIDs("slogans", settings.Slogans, MaxSlogans),
		api.CheckIDs("templates", settings.Templates, MaxTemplates),
		api.CheckIDs("pinned", settings.Pinned, MaxPinned),
		api.CheckIDs("excluded", settings.Excluded, maxExcluded),
		checkConflicts(settings.Conflicts),
		campaign.Check(),
	)
	switch {
	case err != nil:
		return nil, err
	case campaign.Explore < 0 || campaign.Explore > 1:
		return nil, fault.New(fault.Invalid, "explore", "must be from 0 to 1")
	case settings.Products != nil && len(settings.Products) == 0:
		return nil, fault.New(fault.Invalid, "products", "is empty; leave it out to offer all products")
	}
	if err := campaign.CheckPinned(campaign.Pinned); err != nil {
		return nil, err
	}
	if settings.Model != "" {
		named, err := c.registry.Get(ctx, advertiser, settings.Model)
		if err != nil {
			return nil, fault.Within("model", err)
		}
		if named.Kind != string(model.Conna) {
			return nil, fault.New(fault.Invalid, "model", "%q scores images, and cannot compose bundles", named.ID)
		}
	}
	return &settings, c.Set(ctx, advertiser, id, &settings)
}

// Delete removes a campaign with its counts.
func (c *Campaigns) Delete(ctx context.Context, advertiser, id string) error {
	return c.Table.Delete(ctx, advertiser, id, ledger.Campaigns.All(advertiser, id, c.now())...)
}

// Page returns some campaigns in the order of their ids.
func (c *Campaigns) Page(ctx context.Context, advertiser, after string, limit int) (api.CampaignPage, error) {
	rows, next, err := c.Table.Page(ctx, advertiser, after, limit)
	return api.CampaignPage{Campaigns: state.Values(rows), Next: next}, err
}

func checkConflicts(conflicts [][]api.ID) error {
	for i, group := range conflicts {
		field := fmt.Sprintf("conflicts[%d]", i)
		if len(group) < 2 {
			return fault.New(fault.Invalid, field, "must list at least two products")
		}
		if err := api.CheckIDs(field, group, maxConflict); err != nil {
			return err
		}
	}
	return api.CheckLength("conflicts", conflicts, maxConflicts)
}

func set(ids []api.ID) map[string]bool {
	members := make(map[string]bool, len(ids))
	for _, id := range ids {
		members[string(id)] = true
	}
	return members
}

// distinct drops repeats and keeps the order. It is nil only for nil.
func distinct(ids []api.ID) []string {
	if ids == nil {
		return nil
	}
	unseen := set(ids)
	return slices.DeleteFunc(api.Strings(ids), func(id string) bool {
		defer delete(unseen, id)
		return !unseen[id]
	})
}
