// Package report reads the ledger for people: click rates by creative, slogan, template and model,
// the uplift over the holdout, and what became of every event.
package report

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/ledger"
	"vitrine/server/state"
)

// Reports reads every advertiser's counts.
type Reports struct {
	Products  state.Table[catalog.Product]
	Campaigns state.Table[api.Campaign]
	Now       func() time.Time
}

// Query says what a report covers.
type Query struct {
	Advertiser string
	Group      string // one product or campaign; "" for all
	From, To   string // dates; either may be ""
	ByDay      bool
	Placement  string // "single" or "bundle"; "" for both
}

// period returns the days that a query covers. By default they are all that are kept.
func (r *Reports) period(q Query) (ledger.Period, error) {
	kept := ledger.Period{From: ledger.FirstDay(r.Now()), To: ledger.Day(r.Now())}
	from, err1 := parseDay("from", q.From, kept.From)
	to, err2 := parseDay("to", q.To, max(kept.To, from))
	switch err := cmp.Or(err1, err2); {
	case err != nil:
		return kept, err
	case from < kept.From:
		return kept, fault.New(fault.Invalid, "from", "counts are kept by day only since %s; leave out the dates for all time", date(kept.From))
	case to < from:
		return kept, fault.New(fault.Invalid, "to", "is before %s", date(from))
	}
	return ledger.Period{From: from, To: min(to, kept.To)}, nil
}

func parseDay(field, text string, otherwise int) (int, error) {
	if text == "" {
		return otherwise, nil
	}
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, fault.New(fault.Invalid, field, "must be a date such as 2027-01-31")
	}
	return ledger.Day(t), nil
}

func date(day int) string { return ledger.Midnight(day).Format(time.DateOnly) }

// Rows is a report, a few groups at a time. An error ends it.
type Rows = iter.Seq2[[]api.ReportRow, error]

// alternative is what a row is about.
type alternative struct {
	id      string
	retired bool
}

// Creatives reports on creatives, by product.
func (r *Reports) Creatives(ctx context.Context, q Query) Rows {
	return groups(ctx, r, q, r.Products, ledger.Products, func(p *catalog.Product, _ []ledger.Line) map[string]alternative {
		named := map[string]alternative{}
		for _, c := range p.Creatives {
			named[ledger.Generation(c.Generation)] = alternative{id: c.ID}
		}
		for _, c := range p.Retired {
			named[ledger.Generation(c.Generation)] = alternative{id: c.ID, retired: true}
		}
		return named
	})
}

// Bundles reports on slogans, templates or model versions, by campaign.
func (r *Reports) Bundles(ctx context.Context, q Query, part ledger.Part) Rows {
	return groups(ctx, r, q, r.Campaigns, ledger.Campaigns, func(_ *api.Campaign, lines []ledger.Line) map[string]alternative {
		named := map[string]alternative{}
		for _, line := range lines {
			if id, ok := part.ID(line.Subject); ok {
				named[line.Subject] = alternative{id: id}
			}
		}
		return named
	})
}

// A group may have a row for each of a thousand creatives on each of a hundred days.
const groupsInHand = 50

// groups reports on one row of a table, or on all, given a way to name the subjects of its lines.
func groups[T any](
	ctx context.Context, r *Reports, q Query, table state.Table[T], book ledger.Book,
	name func(*T, []ledger.Line) map[string]alternative,
) Rows {
	return func(yield func([]api.ReportRow, error) bool) {
		period, err := r.period(q)
		if err != nil {
			yield(nil, err)
			return
		}
		if q.From == "" && q.To == "" && !q.ByDay {
			period = ledger.Period{}
		}
		report := func(page []state.Row[T], err error) (rows []api.ReportRow, _ error) {
			if err != nil {
				return nil, err
			}
			lines, err := book.Read(ctx, table.Store, q.Advertiser, state.IDs(page), period)
			for i := range lines {
				rows = append(rows, tabulate(page[i].ID, lines[i], name(page[i].Value, lines[i]), q)...)
			}
			return rows, err
		}
		if q.Group != "" {
			value, err := table.Get(ctx, q.Advertiser, q.Group)
			yield(report([]state.Row[T]{{ID: q.Group, Value: value}}, err))
			return
		}
		for page, err := range table.Pages(ctx, q.Advertiser) {
			if err != nil {
				yield(nil, err)
				return
			}
			for some := range slices.Chunk(page, groupsInHand) {
				if rows, err := report(some, nil); !yield(rows, err) || err != nil {
					return
				}
			}
		}
	}
}

type cell struct {
	all     bandit.Counts
	treated int64 // impressions outside the holdout
}

// tabulate makes a group's rows: for the whole period, or for each day that had traffic.
func tabulate(group string, lines []ledger.Line, named map[string]alternative, q Query) (rows []api.ReportRow) {
	days := map[int]map[string]cell{}
	if !q.ByDay {
		days[0] = map[string]cell{}
	}
	for _, line := range lines {
		if _, ok := named[line.Subject]; !ok || q.Placement != "" && line.InBundle != (q.Placement == "bundle") {
			continue
		}
		if !q.ByDay {
			line.Day = 0
		} else if days[line.Day] == nil {
			days[line.Day] = map[string]cell{}
		}
		c := days[line.Day][line.Subject]
		if c.all = c.all.Add(line.Counts); !line.Holdout {
			c.treated += line.Impressions
		}
		days[line.Day][line.Subject] = c
	}
	subjects := slices.SortedFunc(maps.Keys(named), func(a, b string) int {
		return cmp.Or(cmp.Compare(named[a].id, named[b].id), cmp.Compare(a, b))
	})
	for _, day := range slices.Sorted(maps.Keys(days)) {
		first := len(rows)
		var treated int64
		for _, subject := range subjects {
			c, counted := days[day][subject]
			if a := named[subject]; counted || !a.retired && !q.ByDay {
				row := api.ReportRow{
					Group: group, ID: a.id, Retired: a.retired,
					Impressions: c.all.Impressions, Clicks: c.all.Clicks, CTR: c.all.CTR(), Share: float64(c.treated),
				}
				if row.CTRLow, row.CTRHigh = c.all.Interval(); q.ByDay {
					row.Day = date(day)
				}
				rows, treated = append(rows, row), treated+c.treated
			}
		}
		compare(rows[first:], treated)
	}
	return rows
}

// compare turns rows' impressions outside the holdout into shares, and works out which is likely to
// be best among those that can still be shown.
func compare(rows []api.ReportRow, treated int64) {
	var counts []bandit.Counts
	for i, row := range rows {
		if rows[i].Share /= float64(max(1, treated)); !row.Retired {
			counts = append(counts, bandit.Counts{Impressions: row.Impressions, Clicks: row.Clicks})
		}
	}
	if len(counts) == 0 {
		return
	}
	best := bandit.ProbBest(counts)
	for i := range rows {
		if !rows[i].Retired {
			rows[i].ProbBest, best = best[0], best[1:]
		}
	}
}
