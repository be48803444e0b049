package report

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/bandit/uplift"
	"vitrine/server/ledger"
)

func (r *Reports) read(ctx context.Context, q Query, book ledger.Book) ([]ledger.Line, error) {
	period, err := r.period(q)
	if err != nil {
		return nil, err
	}
	lines, err := book.Read(ctx, r.Products.Store, q.Advertiser, []string{""}, period)
	if err != nil {
		return nil, err
	}
	return lines[0], nil
}

// arms holds counts outside and inside the holdout.
type arms struct{ policy, holdout bandit.Counts }

func (a arms) add(line ledger.Line) arms {
	if line.Holdout {
		return arms{a.policy, a.holdout.Add(line.Counts)}
	}
	return arms{a.policy.Add(line.Counts), a.holdout}
}

// Uplift compares the policy's creatives with the holdout's.
func (r *Reports) Uplift(ctx context.Context, q Query) (api.Uplift, error) {
	lines, err := r.read(ctx, q, ledger.Traffic)
	if err != nil {
		return api.Uplift{}, err
	}
	var total arms
	var strata []uplift.Stratum
	days := map[int]arms{}
	for _, line := range lines {
		total, days[line.Day] = total.add(line), days[line.Day].add(line)
		fraction, bucket := ledger.Audience(line.Subject)
		i := 0
		for i < len(strata) && strata[i].Fraction != fraction {
			i++
		}
		if i == len(strata) {
			strata = append(strata, uplift.Stratum{Fraction: fraction})
		}
		buckets := &strata[i].Treated
		if line.Holdout {
			buckets = &strata[i].Holdout
		}
		buckets[bucket] = buckets[bucket].Add(line.Counts)
	}

	measured := uplift.Measure(strata)
	report := api.Uplift{
		Verdict: string(measured.Verdict), Summary: summarise(measured), Policy: traffic(total.policy), Holdout: traffic(total.holdout),
		SampleRatio: api.SampleRatio{Expected: measured.SampleRatio.Expected, Observed: measured.SampleRatio.Observed, Ok: measured.SampleRatio.OK},
	}
	if lift := measured.Lift; lift != nil {
		report.Lift = &api.Lift{Estimate: lift.Value, Low: lift.Low, High: lift.High, ClicksGained: measured.ClicksGained.Value}
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		report.Days = append(report.Days, api.UpliftDay{Day: date(day), Policy: traffic(days[day].policy), Holdout: traffic(days[day].holdout)})
	}
	return report, nil
}

func traffic(c bandit.Counts) api.Traffic {
	return api.Traffic{Impressions: c.Impressions, Clicks: c.Clicks, CTR: c.CTR()}
}

func summarise(r uplift.Report) string {
	switch {
	case r.Verdict == uplift.RatioMismatch:
		return fmt.Sprintf("The holdout has %.1f%% of the impressions and should have %.1f%%, so the two cannot be compared. "+
			"Check that its events are sent like the others.", 100*r.SampleRatio.Observed, 100*r.SampleRatio.Expected)
	case r.Lift == nil:
		return "Not enough data yet: the holdout needs more clicks."
	}
	opening := map[uplift.Verdict]string{
		uplift.Better:        "The policy earns more clicks than the holdout",
		uplift.Worse:         "The policy earns fewer clicks than the holdout",
		uplift.NoDifference:  "The policy and the holdout earn about the same",
		uplift.NotEnoughData: "Not enough data yet to call a winner",
	}[r.Verdict]
	return fmt.Sprintf("%s: the lift is %+.1f%% (from %+.1f%% to %+.1f%%).", opening, 100*r.Lift.Value, 100*r.Lift.Low, 100*r.Lift.High)
}

// Events accounts for the events that arrived on each day.
func (r *Reports) Events(ctx context.Context, q Query) ([]api.EventDay, error) {
	lines, err := r.read(ctx, q, ledger.Arrivals)
	days := map[int]map[ledger.Fate]int64{}
	for _, line := range lines {
		if days[line.Day] == nil {
			days[line.Day] = map[ledger.Fate]int64{}
		}
		days[line.Day][ledger.Fate(line.Subject)] += line.Impressions
	}
	var rows []api.EventDay
	for _, day := range slices.Sorted(maps.Keys(days)) {
		n := days[day]
		rows = append(rows, api.EventDay{
			Day: date(day), Accepted: n[ledger.Accepted], Duplicate: n[ledger.Duplicate], Late: n[ledger.Late],
			Bot: n[ledger.Bot], Capped: n[ledger.Capped], Invalid: n[ledger.Invalid],
		})
	}
	return rows, err
}
