package decide

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/conna"
	"vitrine/server/compose"
	"vitrine/server/ledger"
	"vitrine/server/snapshot"
	"vitrine/server/state"
	"vitrine/server/token"
)

// The paper's shape of a bundle, for a template that has neither a layout nor a model.
const usualItems, usualSlogans = 3, 2

// random draws from the runtime's generator, so that unlike a seeded one it can be shared.
var random = rand.New(runtimeSource{})

type runtimeSource struct{}

func (runtimeSource) Uint64() uint64 { return rand.Uint64() }

// composition is one request's way from a plan to decisions.
type composition struct {
	decider *Decider
	ctx     context.Context
	request *api.BundleRequest
	common  token.Decision // what all its decisions share
	history []string

	plan      *plan
	eligible  []bool
	templates []string
	rules     compose.Rules
	snapshots map[int]*snapshot.Snapshot // of the products that may be shown
	refusal   error                      // why the request cannot be met, with or without a model
	outage    error                      // why a product could not be looked at
}

// k is how many products to propose for a slot.
func (c *composition) k() int {
	if c.plan.campaign.HasConflicts() {
		return 64 + 3**c.request.Count
	}
	return 8 + 3**c.request.Count
}

func (c *composition) rank(from sources, drawn bool) (compose.Proposal, error) {
	if err := c.prepare(from, drawn); err != nil {
		return compose.Proposal{}, err
	}
	// A model trained on a user's own log knows raw ids, and one trained on journals their hashes.
	user := c.common.User.String()
	if id := string(c.request.UserID); user != "" && from.model.KnowsUser(id) {
		user = id
	}
	ctx, cancel := context.WithTimeout(c.ctx, modelTimeout)
	defer cancel()
	return from.model.Rank(ctx, conna.Request{Shelf: c.plan.shelf, User: user, History: c.history, Eligible: c.eligible, K: c.k()})
}

func (c *composition) fallback(from sources, drawn bool) (compose.Proposal, error) {
	if c.plan == nil { // a plan that was made for a model serves as well
		from.model = nil
		if err := c.prepare(from, drawn); err != nil {
			return compose.Proposal{}, err
		}
	}
	return c.plan.fallback(c.history, c.k(), random), nil
}

// prepare gets the plan, and joins the campaign's rules with the request's.
func (c *composition) prepare(from sources, drawn bool) (err error) {
	if c.plan, err = c.decider.plans.get(c.ctx, c.common.Advertiser, from, c.common.Time); err != nil {
		return err
	}
	p := c.plan
	c.eligible, c.snapshots = p.eligible, make(map[int]*snapshot.Snapshot, 2*usualItems)
	if len(c.request.Excluded) > 0 {
		c.eligible = slices.Clone(p.eligible)
		for _, id := range c.request.Excluded {
			if i, ok := p.products.Find(string(id)); ok {
				c.eligible[i] = false
			}
		}
	}
	c.rules = compose.Rules{
		Allowed: c.allowed, Reserve: c.reserve, Slogans: len(p.slogans), Suits: c.suits, Explore: p.campaign.Explore,
		Conflict: func(a, b int) bool { return p.campaign.Conflict(p.products.Listings[a].ID, p.products.Listings[b].ID) },
	}
	if len(p.open) == 0 {
		c.refusal = errNothingToOffer
	} else if c.refusal = c.pin(); c.refusal == nil {
		c.refusal = c.shape(drawn)
	}
	return c.refusal
}

func (c *composition) allowed(product int) bool {
	if !c.eligible[product] {
		return false
	}
	name := state.Name{Advertiser: c.common.Advertiser, ID: c.plan.products.Listings[product].ID}
	snap, err := c.decider.Snapshots.Get(c.ctx, name, c.common.Time)
	if err != nil {
		if !fault.Refusal(err) {
			c.outage = err
		}
		return false
	}
	c.snapshots[product] = snap
	return snap.Product.Offered() && snap.Product.Open(c.common.Time)
}

// reserve yields eligible products from a random place on. It stops short in a large catalogue,
// which it could only be walking because the store is down.
func (c *composition) reserve(yield func(int) bool) {
	open := c.plan.open
	start := random.IntN(len(open))
	for i := range min(len(open), quickPlan) {
		if !yield(int(open[(start+i)%len(open)])) {
			return
		}
	}
}

func (c *composition) suits(slogan int, products []int) bool {
	return !slices.ContainsFunc(products, func(product int) bool {
		snap := c.snapshots[product]
		return !c.plan.slogans[slogan].Suits(snap.ID, snap.Product.Category)
	})
}

// pin passes over pinned products that cannot be served now.
func (c *composition) pin() error {
	ids := slices.Clip(c.plan.campaign.Pinned)
	for _, id := range api.Strings(c.request.Pinned) {
		if _, ok := c.plan.products.Find(id); !ok {
			return fault.New(fault.NotFound, "pinned", "the campaign has no product %q", id)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(c.request.Excluded, api.ID(id)) })
	for _, id := range ids {
		if i, ok := c.plan.products.Find(id); ok && c.allowed(i) {
			c.rules.Pinned = append(c.rules.Pinned, i)
		}
	}
	return c.plan.campaign.CheckPinned(ids)
}

// shape settles which templates the bundles may take.
func (c *composition) shape(drawn bool) error {
	p, wanted := c.plan, string(c.request.TemplateID)
	c.templates = p.templates
	if p.campaign.Templates == nil && (drawn || wanted != "") {
		// The campaign does not mind which, so those that its model has never seen will do too.
		for _, id := range p.layouts.IDs {
			if !slices.Contains(p.templates, id) {
				c.templates = append(c.templates, id)
			}
		}
	}
	if wanted != "" && !slices.Contains(c.templates, wanted) {
		return fault.New(fault.NotFound, "template_id", "the campaign has no template %q", wanted)
	}
	if len(c.templates) == 0 {
		c.templates = []string{""}
	}
	for i, id := range c.templates {
		t := compose.Template{Index: i, Items: usualItems, Slogans: usualSlogans}
		layout, drawable := p.layouts.ByID[id]
		if drawable {
			t.Items, t.Slogans = layout.ItemSlots, layout.SloganSlots
		} else if p.model != nil {
			t.Items, t.Slogans = p.model.Slots().Items, cmp.Or(p.model.Slots().Slogans, usualSlogans)
		}
		if (wanted == "" || id == wanted) && (drawable || !drawn) && t.Items >= len(c.rules.Pinned) {
			c.rules.Templates = append(c.rules.Templates, t)
		}
	}
	switch {
	case len(c.rules.Templates) > 0:
	case len(c.rules.Pinned) > 0:
		return fault.New(fault.Conflict, "pinned", "no template has room for %d pinned products", len(c.rules.Pinned))
	default:
		return fault.New(fault.Conflict, "template_id", "the banner cannot be drawn, since its template has no layout")
	}
	tooLarge := func(t compose.Template) bool { return t.Items > len(p.open) }
	if fillable := slices.DeleteFunc(slices.Clone(c.rules.Templates), tooLarge); len(fillable) > 0 {
		c.rules.Templates = fillable
	}
	return nil
}

// decide chooses each product's creative, and seals the bundle.
func (c *composition) decide(b compose.Bundle, model string, urls URLs) (token.Decision, api.Bundle) {
	decision := c.common
	decision.Bundle = &token.Bundle{Campaign: c.plan.campaign.ID, Model: model, Template: c.templates[b.Template.Index]}
	bundle := api.Bundle{TemplateID: decision.Bundle.Template, Propensity: b.Propensity, Holdout: decision.Holdout}
	for _, i := range b.Slogans {
		bundle.Slogans = append(bundle.Slogans, c.plan.sloganIDs[i])
		bundle.SloganTexts = append(bundle.SloganTexts, c.plan.slogans[i].Text)
	}
	decision.Bundle.Slogans = bundle.Slogans
	for _, i := range b.Products {
		snap := c.snapshots[i]
		slot, image := choose(snap, snap.Active, decision.Audience)
		decision.Slots = append(decision.Slots, slot)
		bundle.Items = append(bundle.Items, api.BundleItem{
			ProductID: snap.ID, CreativeID: slot.Creative, Propensity: slot.Propensity, Title: snap.Product.Title, ImageURL: urls.Image(image),
		})
	}

	c.decider.Ledger.Number(&decision)
	id := c.decider.Keyring.Seal(&decision)
	bundle.DecisionID, bundle.ImpressionURL = id, urls.Impression(id)
	bundle.ClickURL = urls.Click(id, ledger.WholeBundle, c.snapshots[b.Products[0]].Link)
	for slot, i := range b.Products {
		bundle.Items[slot].ClickURL = urls.Click(id, slot, c.snapshots[i].Link)
	}
	if c.plan.layouts.ByID[bundle.TemplateID] != nil {
		bundle.PNGURL, bundle.JPEGURL, bundle.HTMLURL = urls.Banner(id, "png"), urls.Banner(id, "jpg"), urls.Banner(id, "html")
	}
	return decision, bundle
}
