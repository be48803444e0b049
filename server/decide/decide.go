// Package decide makes decisions: which of a product's creatives to show, and which bundles. It
// reads snapshots, and waits for no write.
package decide

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/bandit/uplift"
	"vitrine/internal/fault"
	"vitrine/server/blob"
	"vitrine/server/campaign"
	"vitrine/server/catalog"
	"vitrine/server/history"
	"vitrine/server/journal"
	"vitrine/server/ledger"
	"vitrine/server/registry"
	"vitrine/server/render"
	"vitrine/server/snapshot"
	"vitrine/server/state"
	"vitrine/server/token"
)

// Parts are what a decider works with.
type Parts struct {
	Snapshots *snapshot.Snapshots
	Catalog   *catalog.Catalog
	Campaigns *campaign.Campaigns
	Slogans   *campaign.Slogans
	Templates *campaign.Templates
	Fonts     *campaign.Fonts
	Renderer  *render.Renderer
	Blobs     *blob.Store
	Histories *history.Histories
	Registry  *registry.Registry
	Ledger    *ledger.Ledger
	Keyring   *token.Keyring
	Journal   *journal.Journal
	Holdout   float64       // the fraction of users
	Window    time.Duration // for which a decision's events are accepted
	Now       func() time.Time
}

// Decider makes decisions for every advertiser.
type Decider struct {
	Parts
	plans  plans
	quotas *otter.Cache[quota, int64]
}

// New returns a decider.
func New(parts Parts) *Decider {
	return &Decider{Parts: parts, plans: newPlans(), quotas: otter.Must(&otter.Options[quota, int64]{MaximumSize: 100_000})}
}

// Caller is who asks for a decision.
type Caller struct {
	Advertiser string
	Client     uint32 // a hash of the address, for a publishable key; otherwise 0
	URLs       URLs
}

// Select chooses one of a product's creatives.
func (d *Decider) Select(ctx context.Context, caller Caller, request api.SelectRequest) (Ad, error) {
	return d.selectAmong(ctx, caller, request, func(snap *snapshot.Snapshot) ([]int, error) { return candidates(snap, request.Candidates) })
}

// Ad is a decision with what it takes to show it.
type Ad struct {
	DecisionID string
	token.Slot
	Holdout     bool
	Title       string
	Image, Link string // references
	URLs        URLs
}

// Decision returns the ad as the API shows it.
func (a *Ad) Decision() api.Decision {
	return api.Decision{
		DecisionID: a.DecisionID, ProductID: a.Product, CreativeID: a.Creative, Propensity: a.Propensity, Holdout: a.Holdout,
		ImageURL: a.URLs.Image(a.Image), ImpressionURL: a.URLs.Impression(a.DecisionID), ClickURL: a.URLs.Click(a.DecisionID, 0, a.Link),
	}
}

// SelectAd chooses among those of a product's creatives that have an image.
func (d *Decider) SelectAd(ctx context.Context, caller Caller, request api.SelectRequest) (Ad, error) {
	return d.selectAmong(ctx, caller, request, func(snap *snapshot.Snapshot) ([]int, error) {
		among := slices.DeleteFunc(slices.Clone(snap.Active), func(i int) bool { return snap.Images[i] == "" })
		if len(among) == 0 {
			return nil, fault.New(fault.Conflict, "", "product %q has no active creative with an image", snap.ID)
		}
		return among, nil
	})
}

func (d *Decider) selectAmong(ctx context.Context, caller Caller, request api.SelectRequest, narrow func(*snapshot.Snapshot) ([]int, error)) (Ad, error) {
	if err := request.ProductID.Check("product_id"); err != nil {
		return Ad{}, err
	}
	now := d.Now()
	snap, err := d.Snapshots.Get(ctx, state.Name{Advertiser: caller.Advertiser, ID: string(request.ProductID)}, now)
	if err != nil {
		return Ad{}, fault.Within("product_id", err)
	}
	if !snap.Product.Open(now) {
		return Ad{}, fault.New(fault.Conflict, "product_id", "product %q %s", snap.ID, snap.Product.WhyClosed(now))
	}
	among, err := narrow(snap)
	if err != nil {
		return Ad{}, err
	}

	decision := d.begin(caller, request.UserID, request.NoTracking, now)
	slot, image := choose(snap, among, decision.Audience)
	decision.Slots = []token.Slot{slot}
	d.Ledger.Number(&decision)
	return Ad{
		DecisionID: d.Keyring.Seal(&decision), Slot: slot, Holdout: decision.Holdout,
		Title: snap.Product.Title, Image: image, Link: snap.Link, URLs: caller.URLs,
	}, nil
}

// begin returns a decision with its audience. A user's place in or out of the holdout never
// changes, and a larger holdout takes in all of a smaller one.
func (d *Decider) begin(caller Caller, userID api.ID, noTracking bool, now time.Time) token.Decision {
	audience := token.Audience{Client: caller.Client, Fraction: uint16(d.Holdout*token.Whole + 0.5)}
	if userID != "" && !noTracking {
		audience.User = d.Keyring.User(caller.Advertiser, string(userID))
	}
	lot := audience.User.Lot()
	audience.Bucket = uint8(lot % uplift.Buckets)
	audience.Holdout = lot/uplift.Buckets%token.Whole < uint32(audience.Fraction)
	return token.Decision{Advertiser: caller.Advertiser, Time: now, Window: d.Window, Audience: audience}
}

// candidates returns the active creatives among some ids, or among all if ids is nil, in the
// product's order.
func candidates(snap *snapshot.Snapshot, ids []api.ID) ([]int, error) {
	if ids == nil {
		if len(snap.Active) == 0 {
			return nil, fault.New(fault.Conflict, "product_id", "product %q has no active creative", snap.ID)
		}
		return snap.Active, nil
	}
	if err := api.CheckIDs("candidates", ids, catalog.MaxCreatives); err != nil {
		return nil, err
	}
	unseen := make(map[api.ID]bool, len(ids))
	for _, id := range ids {
		unseen[id] = true
	}
	var among []int
	for i := range snap.Product.Creatives {
		if c := &snap.Product.Creatives[i]; unseen[api.ID(c.ID)] {
			if delete(unseen, api.ID(c.ID)); !c.Paused {
				among = append(among, i)
			}
		}
	}
	switch i := slices.IndexFunc(ids, func(id api.ID) bool { return unseen[id] }); {
	case i >= 0:
		return nil, catalog.MissingCreative(fmt.Sprintf("candidates[%d]", i), snap.ID, string(ids[i]))
	case len(ids) == 0:
		return nil, fault.New(fault.Invalid, "candidates", "is empty; leave it out to choose among all")
	case len(among) == 0:
		return nil, fault.New(fault.Conflict, "candidates", "are all paused")
	}
	return among, nil
}

// choose draws one of some active creatives, and returns it with the reference to its image.
func choose(snap *snapshot.Snapshot, among []int, audience token.Audience) (slot token.Slot, image string) {
	if len(among) == 0 {
		return token.Slot{Product: snap.ID}, ""
	}
	u := audience.User.Draw(snap.ID)
	var pick int
	var propensity float64
	if !audience.Holdout {
		shares := snap.Shares
		if len(among) < len(snap.Active) {
			shares = snap.Posterior.Shares(among)
		}
		pick = bandit.Pick(shares, u)
		propensity = shares[pick]
	} else if pick = slices.Index(among, snap.Product.Find(snap.Product.Control)); pick >= 0 {
		propensity = 1
	} else {
		pick, propensity = int(u*float64(len(among))), 1/float64(len(among))
	}
	c := &snap.Product.Creatives[among[pick]]
	return token.Slot{Product: snap.ID, Creative: c.ID, Generation: c.Generation, Propensity: propensity}, snap.Images[among[pick]]
}
