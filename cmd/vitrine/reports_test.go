package main

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/server/store/storetest"
)

func TestCreativeReports(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		r.stock("=p", "a", "b")
		r.stock("quiet", "a")
		day := func(ago int) string { return r.now().UTC().AddDate(0, 0, -ago).Format(time.DateOnly) }
		r.addCounts("1",
			api.Count{ProductID: "=p", CreativeID: "a", Impressions: 3000, Clicks: 150, Day: day(20)},
			api.Count{ProductID: "=p", CreativeID: "b", Impressions: 1000, Clicks: 10, Day: day(20)},
			api.Count{ProductID: "=p", CreativeID: "a", Impressions: 100, Clicks: 1, Day: day(1)},
			api.Count{ProductID: "=p", CreativeID: "a", Impressions: 7})
		rows := func(query string) []api.ReportRow {
			return decoded[api.Report](r.get("/v1/reports/creatives?" + query)).Rows
		}

		all := rows("")
		require.Len(t, all, 3)
		assert.EqualValues(t, 3107, all[0].Impressions)
		assert.EqualValues(t, 100, rows("product_id=%3Dp&from=" + day(5))[0].Impressions)
		assert.EqualValues(t, 3000, rows("product_id=%3Dp&to=" + day(5))[0].Impressions)
		assert.Zero(t, rows("from=" + day(-30))[0].Impressions)
		for _, report := range []string{"uplift", "events"} {
			r.get("/v1/reports/" + report + "?from=" + day(-30)).ok()
		}
		assert.Zero(t, rows("placement=bundle")[0].Impressions)

		days := rows("by_day=true")
		require.Len(t, days, 3)
		assert.Equal(t, []string{day(20), day(20), day(1)}, []string{days[0].Day, days[1].Day, days[2].Day})
		assert.Equal(t, []float64{0.05, 0.75}, []float64{days[0].CTR, days[0].Share})
		assert.InDelta(t, 0.0428, days[0].CTRLow, 1e-4)
		assert.InDelta(t, 0.0584, days[0].CTRHigh, 1e-4)
		assert.Greater(t, days[0].ProbBest, 0.999)

		table, err := csv.NewReader(strings.NewReader(string(r.get("/v1/reports/creatives?by_day=true&format=csv").ok().body))).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, []string{day(20), "'=p", "a", "false", "3000", "150", "0.050000"}, table[1][:7])

		r.get("/v1/reports/creatives?format=csv&from="+day(200)).refused(http.StatusBadRequest, "kept by day only since")
		r.get("/v1/reports/creatives?from=yesterday").refused(http.StatusBadRequest, "from")
		r.get("/v1/reports/creatives?product_id=none").refused(http.StatusNotFound, "none")
	})
}

func TestEventsCountOnTheDayOfTheirDecision(t *testing.T) {
	r := start(t)
	r.stock("p", "a")
	decision, day := r.choose("p"), r.now().UTC().Format(time.DateOnly)
	r.clock.advance(72 * time.Hour)
	r.send(click(decision.DecisionID))
	assert.Equal(t, day, decoded[api.Report](r.get("/v1/reports/creatives?by_day=true")).Rows[0].Day)
	assert.NotEqual(t, day, decoded[api.EventReport](r.get("/v1/reports/events")).Rows[0].Day)
}

func TestAPastDayIsSettledIntoItsWeek(t *testing.T) {
	redis := storetest.StartServer(t)
	r := start(t, "--store", redis.URL())
	r.stock("p", "a")
	late := r.choose("p")
	r.send(click(r.choose("p").DecisionID))
	r.clock.advance(24 * time.Hour)
	r.send(impression(r.choose("p").DecisionID))
	eventually(t, "the week has a tally", func() bool { return len(redis.Do("KEYS", "*:counts-w*").([]any)) == 1 })
	r.send(impression(late.DecisionID))

	var days [][2]int64
	for _, row := range decoded[api.Report](r.get("/v1/reports/creatives?by_day=true")).Rows {
		days = append(days, [2]int64{row.Impressions, row.Clicks})
	}
	assert.Equal(t, [][2]int64{{2, 1}, {1, 0}}, days)
	assert.Equal(t, [2]int64{3, 1}, r.totals("p"))
}

func TestUpliftReport(t *testing.T) {
	r := start(t, "--holdout=0.3")
	r.stock("p", "good", "dull")
	r.addCounts("1",
		api.Count{ProductID: "p", CreativeID: "good", Impressions: 5000, Clicks: 1250},
		api.Count{ProductID: "p", CreativeID: "dull", Impressions: 5000, Clicks: 0})
	r.product("p")
	uplift := func() api.Uplift { return decoded[api.Uplift](r.get("/v1/reports/uplift")) }
	assert.Equal(t, "not enough data yet", uplift().Verdict)
	assert.Nil(t, uplift().Lift)

	shop := func(thousands int, sent func(api.Decision) bool) {
		for range thousands {
			var events []api.Event
			for i, d := range r.chooseMany(1000, of("p")) {
				if event := impression(d.DecisionID); sent(d) {
					if d.CreativeID == "good" && i%4 == 0 {
						event.Type = api.Click
					}
					events = append(events, event)
				}
			}
			r.send(events...)
		}
	}
	shop(10, func(api.Decision) bool { return true })
	report := uplift()
	assert.Equal(t, "better", report.Verdict)
	assert.EqualValues(t, 10_000, report.Policy.Impressions+report.Holdout.Impressions)
	assert.InDelta(t, 1, report.Lift.Estimate, 0.5)
	assert.Positive(t, report.Lift.Low)
	assert.True(t, report.SampleRatio.Ok)
	assert.Contains(t, report.Summary, "more clicks")

	shop(10, func(d api.Decision) bool { return !d.Holdout })
	assert.Equal(t, "sample ratio mismatch", uplift().Verdict)
}

func TestMetrics(t *testing.T) {
	r := start(t)
	r.stock("secret-product", "a")
	r.send(click(r.choose("secret-product").DecisionID))
	r.get("/v1/products/none")
	metrics := string(r.get("/metrics").ok().body)
	for _, line := range []string{
		`vitrine_request_duration_seconds_count{route="POST /v1/select",status="200"} 1`,
		`vitrine_request_duration_seconds_count{route="GET /v1/products/:id",status="404"} 1`,
		`vitrine_events_total{fate="accepted"} 1`,
		"vitrine_store_up 1",
	} {
		assert.Contains(t, metrics, line)
	}
	assert.NotContains(t, metrics, "secret-product")
}
