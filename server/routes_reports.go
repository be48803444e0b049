package server

import (
	"cmp"
	"strconv"

	"vitrine/api"
	"vitrine/server/access"
	"vitrine/server/ledger"
	"vitrine/server/report"
)

func (s *server) reportRoutes() {
	s.route("GET /v1/reports/creatives", access.Serve, patient, func(c *call) error {
		query, err := c.reportQuery("product_id")
		return c.report("product_id", "creative_id", s.Reports.Creatives(c.ctx, query), err)
	})
	for _, part := range []ledger.Part{ledger.Slogan, ledger.Template, ledger.Model} {
		s.route("GET /v1/reports/"+string(part)+"s", access.Serve, usual, func(c *call) error {
			query, err := c.reportQuery("campaign_id")
			return c.report("campaign_id", string(part), s.Reports.Bundles(c.ctx, query, part), err)
		})
	}
	s.route("GET /v1/reports/uplift", access.Serve, usual, func(c *call) error {
		return c.reply(s.Reports.Uplift(c.ctx, c.period()))
	})
	s.route("GET /v1/reports/events", access.Serve, usual, s.reportEvents)
	s.route("GET /v1/reports/busiest", access.Serve, usual, s.reportBusiest)
}

func (s *server) reportBusiest(c *call) error {
	_, limit, err := c.page()
	if err != nil {
		return err
	}
	snaps, err := s.Snapshots.Busiest(c.ctx, c.grant.Advertiser, limit)
	return c.reply(c.productPage(snaps, ""), err)
}

func (c *call) period() report.Query {
	return report.Query{Advertiser: c.grant.Advertiser, From: c.Query("from"), To: c.Query("to")}
}

func (c *call) reportQuery(group string) (report.Query, error) {
	query := c.period()
	var errs [3]error
	query.Group, errs[0] = c.id(group)
	query.ByDay, errs[1] = c.flag("by_day")
	query.Placement, errs[2] = c.choice("placement", "", "single", "bundle")
	return query, cmp.Or(errs[:]...)
}

func (c *call) report(group, id string, rows report.Rows, err error) error {
	if err != nil {
		return err
	}
	header := []string{"day", group, id, "retired", "impressions", "clicks", "ctr", "ctr_low", "ctr_high", "prob_best", "share"}
	return streamRows(c, rows, header, func(r *api.ReportRow) []string {
		return []string{
			r.Day, r.Group, r.ID, strconv.FormatBool(r.Retired), whole(r.Impressions), whole(r.Clicks),
			decimal(r.CTR), decimal(r.CTRLow), decimal(r.CTRHigh), decimal(r.ProbBest), decimal(r.Share),
		}
	})
}

func (s *server) reportEvents(c *call) error {
	if err := s.Tracker.Account(c.ctx); err != nil {
		return err
	}
	days := func(yield func([]api.EventDay, error) bool) { yield(s.Reports.Events(c.ctx, c.period())) }
	header := []string{"day", "accepted", "duplicate", "late", "bot", "capped", "invalid"}
	return streamRows(c, days, header, func(d *api.EventDay) []string {
		return []string{d.Day, whole(d.Accepted), whole(d.Duplicate), whole(d.Late), whole(d.Bot), whole(d.Capped), whole(d.Invalid)}
	})
}

func whole(n int64) string { return strconv.FormatInt(n, 10) }

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', 6, 64) }
