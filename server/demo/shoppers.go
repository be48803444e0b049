package demo

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/server/demo/shop"
)

const (
	maxBatch    = 1000 // the API's limit
	bundleShare = 0.1  // of the ads that Shop asks for
	tick        = 250 * time.Millisecond
)

// Shop has simulated shoppers see rate ads a second until the context ends. It outlasts errors,
// and logs the first of each spell to the context's logger. It may start while Stock runs.
func Shop(ctx context.Context, baseURL, key string, rate float64) {
	shoppers := NewShoppers(baseURL, key, rand.Uint64())
	var singles, bundles float64 // that are due
	var failing bool
	// A slow gateway makes the ticker drop ticks, so no backlog builds up.
	for ticks := time.Tick(tick); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		singles += rate * tick.Seconds() * (1 - bundleShare)
		bundles += rate * tick.Seconds() * bundleShare
		_, singlesErr := shoppers.SeeCreatives(ctx, takeWhole(&singles))
		_, bundlesErr := shoppers.SeeBundles(ctx, Campaign, takeWhole(&bundles))

		err := errors.Join(singlesErr, bundlesErr)
		if err != nil && !failing && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("simulated shoppers got an error, and will keep trying")
		}
		failing = err != nil
	}
}

func takeWhole(due *float64) int {
	whole := int(*due)
	*due -= float64(whole)
	return whole
}

// Shoppers ask a gateway for ads, and click them as the shop's hidden truth dictates. They are not
// safe for concurrent use.
type Shoppers struct {
	client   client
	rng      *rand.Rand
	shop     *shop.Shop
	crowd    []*shop.Shopper
	products map[string]*shop.Product
}

// Tally counts what shoppers did. An ad that the gateway declined to serve is not counted.
type Tally struct{ Impressions, Clicks int }

// NewShoppers returns shoppers whose choices follow from the seed. The key must have the serve scope.
func NewShoppers(baseURL, key string, seed uint64) *Shoppers {
	s := &Shoppers{
		client:   client{baseURL, key},
		rng:      rand.New(rand.NewPCG(seed, 0)),
		shop:     shop.New(),
		products: map[string]*shop.Product{},
	}
	s.crowd = s.shop.Crowd(crowd)
	for _, p := range s.shop.Products {
		s.products[p.ID] = p
	}
	return s
}

// SeeCreatives has n anonymous visitors each see the ad of one product.
func (s *Shoppers) SeeCreatives(ctx context.Context, n int) (Tally, error) {
	return s.inBatches(ctx, n, func(n int) (events []api.Event, err error) {
		batch := api.SelectBatch{Requests: make([]api.SelectRequest, n)}
		for i := range batch.Requests {
			batch.Requests[i].ProductID = api.ID(s.shop.Visit(s.rng).ID)
		}
		var reply struct {
			Results []api.Decision `json:"results"`
		}
		if err := s.client.call(ctx, http.MethodPost, "/v1/select/batch", batch, &reply); err != nil {
			return nil, err
		}
		for _, d := range reply.Results {
			p := s.products[d.ProductID]
			if p == nil {
				continue // a failed row: the product is paused, deleted or not stocked yet
			}
			events = append(events, api.Event{Type: api.Impression, DecisionID: d.DecisionID})
			if s.rng.Float64() < p.CTR(d.CreativeID) {
				events = append(events, api.Event{Type: api.Click, DecisionID: d.DecisionID})
			}
		}
		return events, nil
	})
}

// SeeBundles has n known shoppers each see a bundle of a campaign.
func (s *Shoppers) SeeBundles(ctx context.Context, campaign string, n int) (Tally, error) {
	return s.inBatches(ctx, n, func(n int) (events []api.Event, err error) {
		var batch api.BundleBatch
		shoppers := make([]*shop.Shopper, n)
		for i := range shoppers {
			shoppers[i] = s.crowd[s.rng.IntN(len(s.crowd))]
			batch.Requests = append(batch.Requests, api.BundleRequest{CampaignID: api.ID(campaign), UserID: api.ID(shoppers[i].ID)})
		}
		var reply struct {
			Results []api.BundleReply `json:"results"`
		}
		if err := s.client.call(ctx, http.MethodPost, "/v1/bundles/batch", batch, &reply); err != nil {
			return nil, err
		}
		for i, result := range reply.Results {
			for _, bundle := range result.Bundles {
				events = append(events, api.Event{Type: api.Impression, DecisionID: bundle.DecisionID})
				if slot, clicked := s.react(shoppers[i], bundle); clicked {
					events = append(events, api.Event{Type: api.Click, DecisionID: bundle.DecisionID, Slot: &slot})
				}
			}
		}
		return events, nil
	})
}

// react decides whether a shopper clicks a bundle, and where. Shoppers overlook the products and
// slogans that a user has added.
func (s *Shoppers) react(shopper *shop.Shopper, served api.Bundle) (slot int, clicked bool) {
	bundle := shop.Bundle{Template: served.TemplateID}
	var slots []int
	var lifts []float64
	var total float64
	for i, item := range served.Items {
		if p := s.products[item.ProductID]; p != nil {
			lift := p.Lift(item.CreativeID)
			bundle.Items, slots, lifts = append(bundle.Items, p), append(slots, i), append(lifts, lift)
			total += lift
		}
	}
	for _, slogan := range s.shop.Slogans {
		if slices.Contains(served.Slogans, slogan.ID) {
			bundle.Slogans = append(bundle.Slogans, slogan)
		}
	}
	if len(slots) == 0 || s.rng.Float64() >= shopper.BundleCTR(bundle)*total/float64(len(slots)) {
		return 0, false
	}
	return slots[shopper.Slot(s.rng, bundle, lifts)], true
}

// inBatches has see serve n ads, a batch at a time, and reports the events that it returns.
func (s *Shoppers) inBatches(ctx context.Context, n int, see func(n int) ([]api.Event, error)) (tally Tally, err error) {
	for ; n > 0; n -= maxBatch {
		events, err := see(min(n, maxBatch))
		if err == nil && len(events) > 0 {
			err = s.client.call(ctx, http.MethodPost, "/v1/events", api.EventBatch{Events: events}, nil)
		}
		if err != nil {
			return tally, err
		}
		for _, event := range events {
			if event.Type == api.Click {
				tally.Clicks++
			} else {
				tally.Impressions++
			}
		}
	}
	return tally, nil
}
