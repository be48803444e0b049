package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/conna"
	"vitrine/runtime/onnx"
	"vitrine/server/campaign"
	"vitrine/server/compose"
	"vitrine/server/journal"
	"vitrine/server/ledger"
	"vitrine/server/token"
)

const (
	maxAlternatives = 20
	maxListed       = 1000 // products in a request's history or exclusions

	// An ad that comes late is not shown, so a bundle does without whatever takes longer than this.
	historyTimeout = 250 * time.Millisecond
	modelTimeout   = 2 * time.Second
)

// Bundles composes bundles for a shopper. The request's images are scored meanwhile.
func (d *Decider) Bundles(ctx context.Context, caller Caller, request api.BundleRequest) (api.BundleReply, error) {
	if err := checkBundleRequest(&request, caller); err != nil {
		return api.BundleReply{}, err
	}
	if len(request.Images) == 0 {
		return d.bundles(ctx, caller, &request, request.Rank)
	}
	var reply api.BundleReply
	var scores []api.ImageScore
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		reply, err = d.bundles(ctx, caller, &request, request.Rank)
		return err
	})
	group.Go(func() error {
		var refusals []error
		var err error
		scores, refusals, err = d.Score(ctx, caller.Advertiser, request.Images)
		for i, refusal := range refusals {
			err = cmp.Or(err, fault.Within(fmt.Sprintf("images[%d]", i), refusal))
		}
		return err
	})
	err := group.Wait()
	reply.ImageScores = scores
	return reply, err
}

func checkBundleRequest(r *api.BundleRequest, caller Caller) error {
	switch r.Count = cmp.Or(r.Count, new(1)); {
	case *r.Count < 1 || *r.Count > maxAlternatives:
		return fault.New(fault.Invalid, "count", "must be from 1 to %d", maxAlternatives)
	case caller.Client != 0 && (len(r.Images) > 0 || r.Rank):
		return fault.New(fault.Forbidden, "", "a publishable key cannot have images scored or bundles ranked")
	}
	return cmp.Or(
		r.CampaignID.Check("campaign_id"),
		api.CheckIDs("history", r.History, maxListed),
		api.CheckIDs("pinned", r.Pinned, campaign.MaxPinned),
		api.CheckIDs("excluded", r.Excluded, maxListed),
		api.CheckLength("images", r.Images, MaxImages),
	)
}

// bundles uses only templates that have a layout if the bundles are to be drawn.
func (d *Decider) bundles(ctx context.Context, caller Caller, request *api.BundleRequest, drawn bool) (api.BundleReply, error) {
	reply, now := api.BundleReply{Source: api.SourceFallback}, d.Now()
	from, err := d.sources(ctx, caller.Advertiser, string(request.CampaignID), now)
	if err != nil {
		return reply, err
	}
	c := &composition{decider: d, ctx: ctx, request: request, common: d.begin(caller, request.UserID, request.NoTracking, now)}
	c.common.Preview = request.Preview
	c.history = d.history(ctx, request, &c.common)

	reply.FallbackReason = "the campaign has no model"
	var proposal compose.Proposal
	if name := from.campaign.Model; name != "" {
		modelCtx, cancel := context.WithTimeout(ctx, modelTimeout)
		defer cancel()
		var release func()
		if from.model, release, err = d.Registry.Conna(modelCtx, caller.Advertiser, name, c.common.User.Draw("model "+name)); err == nil {
			defer release()
			proposal, err = c.rank(from, drawn)
		}
		switch {
		case err == nil:
			reply.Source, reply.FallbackReason, reply.ModelVersion = api.SourceModel, "", from.model.Version()
		case c.refusal != nil || ctx.Err() != nil || errors.Is(err, onnx.ErrBusy): // a fallback would add to the load
			return reply, err
		default:
			reply.FallbackReason = fallbackReason(ctx, err)
		}
	}
	if reply.Source == api.SourceFallback {
		if proposal, err = c.fallback(from, drawn); err != nil {
			return reply, err
		}
	}

	bundles := compose.Bundles(proposal, c.rules, *request.Count, random)
	if len(bundles) == 0 {
		return reply, cmp.Or(c.outage, errNothingToOffer)
	}
	decisions := make([]token.Decision, len(bundles))
	for i, b := range bundles {
		var bundle api.Bundle
		decisions[i], bundle = c.decide(b, cmp.Or(reply.ModelVersion, string(api.SourceFallback)), caller.URLs)
		reply.Bundles = append(reply.Bundles, bundle)
	}
	d.journal(ctx, request, c.history, decisions, reply)
	if request.Rank {
		err = d.rankByLooks(ctx, decisions, reply.Bundles)
	}
	return reply, err
}

var errNothingToOffer = fault.New(fault.Conflict, "campaign_id",
	"the campaign has no product to offer: add some, or check their stock, pauses, schedules and exclusions")

func (d *Decider) sources(ctx context.Context, advertiser, id string, now time.Time) (from sources, err error) {
	if from.campaign, err = d.Campaigns.Ready(ctx, advertiser, id); err != nil {
		return from, fault.Within("campaign_id", err)
	}
	if !from.campaign.Open(now) {
		return from, fault.New(fault.Conflict, "campaign_id", "campaign %q %s", id, from.campaign.WhyClosed(now))
	}
	if from.saved, err = d.Slogans.Ready(ctx, advertiser); err != nil {
		return from, err
	}
	if from.layouts, err = d.Templates.Ready(ctx, advertiser); err != nil {
		return from, err
	}
	from.index, err = d.Catalog.Index(ctx, advertiser)
	return from, err
}

// history returns the request's history, or else the one that is kept for its user.
func (d *Decider) history(ctx context.Context, request *api.BundleRequest, decision *token.Decision) []string {
	if request.History != nil || !decision.User.Known() {
		return api.Strings(request.History[max(0, len(request.History)-conna.MaxHistory):])
	}
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	history, _ := d.Histories.Read(ctx, decision.Advertiser, decision.User) // a less personal ad beats none
	return history
}

// sampled keeps a failure that repeats with every request from flooding the log.
var sampled = &zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}

func warn(ctx context.Context, err error, message string) {
	log := zerolog.Ctx(ctx).Sample(sampled)
	log.Warn().Err(err).Msg(message)
}

func fallbackReason(ctx context.Context, err error) string {
	if fault.CodeOf(err) != fault.NotFound { // which is how a first canary leaves out the other users
		warn(ctx, err, "a model failed, so bundles fall back")
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f.Detail
	}
	return "the model failed"
}

// quota names what one public client has had journalled in a day.
type quota struct {
	advertiser, campaign string
	client               uint32
	day                  int
}

// withinQuota keeps a public client from filling the disk. Long before its quota ends, its events
// are capped, and a bundle without events is of no use to training.
func (d *Decider) withinQuota(decision *token.Decision, bundles int) bool {
	if decision.Client == 0 {
		return true
	}
	key := quota{decision.Advertiser, decision.Bundle.Campaign, decision.Client, ledger.Day(decision.Time)}
	used, _ := d.quotas.Compute(key, func(used int64, _ bool) (int64, otter.ComputeOp) { return used + int64(bundles), otter.WriteOp })
	return used <= 5*d.Ledger.ClientCap()
}

// journal records bundles for training. Ads go on being served if the disk is full.
func (d *Decider) journal(ctx context.Context, request *api.BundleRequest, history []string, decisions []token.Decision, reply api.BundleReply) {
	if request.Preview || !d.withinQuota(&decisions[0], len(decisions)) {
		return
	}
	if request.NoTracking {
		history = nil
	}
	records := make([]journal.Record, len(decisions))
	for i := range decisions {
		decision := &decisions[i]
		items := make([]string, len(decision.Slots))
		for j, slot := range decision.Slots {
			items[j] = slot.Product
		}
		records[i] = journal.Bundle{
			Time: decision.Time, Advertiser: decision.Advertiser, Decision: ledger.ShortID(decision),
			Campaign: decision.Bundle.Campaign, User: decision.User.String(), History: history, Items: items,
			Slogans: decision.Bundle.Slogans, Template: decision.Bundle.Template, Propensity: reply.Bundles[i].Propensity,
			Model: reply.ModelVersion, Source: string(reply.Source), Holdout: decision.Holdout,
		}
	}
	if err := d.Journal.Append(records...); err != nil {
		warn(ctx, err, "bundles are not being journalled")
	}
}
