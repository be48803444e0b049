package snapshot

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/bandit"
	"vitrine/internal/testkit"
	"vitrine/server/catalog"
	"vitrine/server/ledger"
	"vitrine/server/state"
	"vitrine/server/state/statetest"
	"vitrine/server/token"
)

// Days pass, events come late, and settling happens at any time or never. A snapshot that builds on the last
// one, and a report, must both still read what was counted.
func TestSettlingChangesNoReading(t *testing.T) {
	ctx, store, runs := t.Context(), statetest.Open(t), 0
	books := ledger.New(store, ledger.Options{Counted: func([]state.Name) {}})
	testkit.Check(t, func(t *rapid.T) {
		runs++
		name, now := state.Name{Advertiser: "acme", ID: fmt.Sprint(runs)}, time.Now()
		product := &catalog.Product{Creatives: []catalog.Creative{{Generation: 1}}}
		old, want := &Snapshot{}, map[int]bandit.Counts{}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(1, 30).Draw(t, "hours")) * time.Hour)
			},
			"count": func(t *rapid.T) {
				decided, click := now.AddDate(0, 0, -rapid.IntRange(0, 3).Draw(t, "days late")), rapid.Bool().Draw(t, "click")
				d := &token.Decision{Advertiser: name.Advertiser, Time: decided, Window: 7 * 24 * time.Hour, Slots: []token.Slot{{Product: name.ID, Generation: 1}}}
				books.Number(d)
				batch := books.Batch()
				batch.Event(d, click, 0)
				_, err := batch.Commit(ctx)
				require.NoError(t, err)
				counts := bandit.Counts{Impressions: 1}
				if click {
					counts.Clicks = 1
				}
				want[ledger.Day(decided)] = want[ledger.Day(decided)].Add(counts)
			},
			"settle": func(t *rapid.T) {
				require.NoError(t, ledger.Settle(ctx, store, []state.Name{name}, now))
			},
			"fold": func(t *rapid.T) {
				next := &Snapshot{Name: name, Product: product, record: 1, prior: &prior{}}
				_, err := (&Snapshots{store: store}).count(ctx, next, old, now)
				require.NoError(t, err)
				days, total := map[int]bandit.Counts{}, bandit.Counts{}
				for _, day := range next.Creatives[0].Days {
					days[day.Day], total = day.Counts, total.Add(day.Counts)
				}
				require.Equal(t, want, days)
				require.Equal(t, total, next.Creatives[0].Total)
				old = next
			},
			"report": func(t *rapid.T) {
				period := ledger.Period{From: ledger.Day(now) - rapid.IntRange(1, 20).Draw(t, "from"), To: ledger.Day(now) - rapid.IntRange(0, 1).Draw(t, "to")}
				lines, err := ledger.Products.Read(ctx, store, name.Advertiser, []string{name.ID}, period)
				require.NoError(t, err)
				days, within := map[int]bandit.Counts{}, maps.Clone(want)
				for _, line := range lines[0] {
					days[line.Day] = days[line.Day].Add(line.Counts)
				}
				maps.DeleteFunc(within, func(day int, _ bandit.Counts) bool { return day < period.From || day > period.To })
				require.Equal(t, within, days)
			},
		})
	})
}
