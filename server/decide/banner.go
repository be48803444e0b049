package decide

import (
	"cmp"
	"context"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/campaign"
	"vitrine/server/ledger"
	"vitrine/server/render"
	"vitrine/server/state"
	"vitrine/server/token"
)

// Banner renders the bundle that a decision id stands for, with its products' present titles,
// prices and images.
func (d *Decider) Banner(ctx context.Context, id string, urls URLs, format render.Format) ([]byte, error) {
	var decision token.Decision
	if err := d.Keyring.Open(id, &decision); err != nil {
		return nil, err
	}
	if decision.Bundle == nil {
		return nil, fault.New(fault.Invalid, "decision_id", "is a single creative's, not a bundle's")
	}
	return d.draw(ctx, &decision, id, urls, format)
}

// CampaignBanner composes a bundle and renders it as HTML.
func (d *Decider) CampaignBanner(ctx context.Context, caller Caller, request api.BundleRequest) ([]byte, error) {
	if err := checkBundleRequest(&request, caller); err != nil {
		return nil, err
	}
	reply, err := d.bundles(ctx, caller, &request, true)
	if err != nil {
		return nil, err
	}
	return d.Banner(ctx, reply.Bundles[0].DecisionID, caller.URLs, render.HTML)
}

func (d *Decider) draw(ctx context.Context, decision *token.Decision, id string, urls URLs, format render.Format) ([]byte, error) {
	advertiser := decision.Advertiser
	layouts, err1 := d.Templates.Ready(ctx, advertiser)
	slogans, err2 := d.Slogans.Ready(ctx, advertiser)
	fonts, err3 := d.Fonts.Ready(ctx, advertiser)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	banner := render.Banner{Template: layouts.ByID[decision.Bundle.Template], Fonts: fonts, PixelURL: urls.Impression(id)}
	if banner.Template == nil {
		return nil, fault.New(fault.NotFound, "", "template %q has no layout", decision.Bundle.Template)
	}
	for _, id := range decision.Bundle.Slogans {
		if text := campaign.SloganOf(slogans, id).Text; text != "" {
			banner.Slogans = append(banner.Slogans, text)
		}
	}
	for i, slot := range decision.Slots {
		snap, err := d.Snapshots.Get(ctx, state.Name{Advertiser: advertiser, ID: slot.Product}, d.Now())
		if fault.Refusal(err) {
			continue // deleted since, and the others take its room
		}
		if err != nil {
			return nil, err
		}
		item := render.Item{Title: snap.Product.Title, ClickURL: urls.Click(id, i, snap.Link)}
		if price := snap.Product.PriceNow(); price.Amount > 0 {
			item.Price = render.Price(price.Amount, price.Currency)
		}
		if c := snap.Product.Find(slot.Creative); c >= 0 && snap.Images[c] != "" {
			hash := snap.Product.Creatives[c].Image.Hash
			item.ImageKey, item.Image = hash, func() ([]byte, error) { return d.Blobs.Get(ctx, advertiser, hash) }
		}
		if i == 0 {
			banner.ClickURL = urls.Click(id, ledger.WholeBundle, snap.Link)
		}
		banner.Items = append(banner.Items, item)
	}
	return d.Renderer.Render(banner, format)
}
