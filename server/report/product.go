package report

import (
	"vitrine/api"
	"vitrine/bandit"
	"vitrine/server/snapshot"
)

// Product describes a product with its creatives' counts and prospects, given a way to turn a
// reference to an image into its URL.
func Product(snap *snapshot.Snapshot, imageURL func(reference string) string) api.Product {
	p := snap.Product
	product := api.Product{
		ID: snap.ID, Title: p.Title, Link: p.Link, Price: p.Price, SalePrice: p.SalePrice, Category: p.Category,
		Availability: p.Availability, StartsAt: p.StartsAt, EndsAt: p.EndsAt, Paused: p.Paused, Control: p.Control,
		Creatives: make([]api.Creative, len(p.Creatives)),
	}
	for i, c := range p.Creatives {
		counted := snap.Creatives[i]
		mean, sd := snap.Posterior.CTR(i)
		product.Creatives[i] = api.Creative{
			ID: c.ID, Paused: c.Paused, ImageURL: imageURL(snap.Images[i]), SourceURL: c.Image.Source,
			PriorCTR: c.PriorCTR, Features: counted.Features, Score: (&bandit.Creative{Features: counted.Features}).Score(),
			Impressions: counted.Total.Impressions, Clicks: counted.Total.Clicks, CTRMean: mean, CTRSD: sd,
		}
	}
	if len(snap.Active) > 0 {
		for k, best := range snap.Posterior.ProbBest(snap.Active) {
			c := &product.Creatives[snap.Active[k]]
			c.Share, c.ProbBest = snap.Shares[k], best
		}
	}
	return product
}

// Posteriors describes the posteriors of a product that has creatives.
func Posteriors(snap *snapshot.Snapshot, policy bandit.Policy) api.Posteriors {
	describe := func(nig bandit.NIG) api.Posterior {
		return api.Posterior{A: nig.A, B: nig.B, Mu: nig.Mu, Precision: nig.Precision, Covariance: nig.Covariance}
	}
	posteriors := api.Posteriors{Policy: string(policy), Product: describe(snap.Posterior.Product())}
	for i, c := range snap.Product.Creatives {
		own := snap.Posterior.Creative(i)
		posterior := describe(own.NIG)
		posterior.ID, posterior.Lambda = c.ID, &own.Lambda
		posteriors.Creatives = append(posteriors.Creatives, posterior)
	}
	return posteriors
}
