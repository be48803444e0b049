package replay

import (
	"io"
	"iter"
	"strconv"
	"time"

	"vitrine/bandit"
	"vitrine/internal/table"
)

// The first five are those of a CreativeRanking list, in its order.
var columns = []table.Column{
	{Name: "product_id", Aliases: []string{"product", "test_id", "test", "campaign_id", "campaign"}},
	{Name: "creative_id", Aliases: []string{"creative", "image", "arm", "action", "variant", "ad_id", "item_id"}, Required: true},
	{Name: "time", Aliases: []string{"timestamp", "day", "date", "ds"}},
	{Name: "impressions", Aliases: []string{"pv", "views", "shows"}},
	{Name: "clicks", Aliases: []string{"click", "clicked", "clk", "reward"}, Required: true},
	{Name: "propensity", Aliases: []string{"propensity_score", "pscore", "probability"}},
	{Name: "user_id", Aliases: []string{"user"}},
	{Name: "prior_ctr", Aliases: []string{"vam_score", "score"}},
}

// ReadTable yields the rows of a table with a header, or of a CreativeRanking list, which has none.
// Without a column of impressions, each row is one. The first bad row ends it: an estimate from
// the rows that happened to be readable could be biased.
func ReadTable(file io.ReadSeeker) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		t, has, err := openTable(file)
		if err != nil {
			yield(Row{}, err)
			return
		}
		for cells, err := range t.Rows() {
			var row Row
			if err == nil {
				row, err = readRow(cells, has), cells.Err()
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// openTable also returns the set of the columns that it found.
func openTable(file io.ReadSeeker) (*table.Reader, map[string]bool, error) {
	wanted := columns
	t, err := table.Open(file, wanted...)
	if err != nil {
		if _, seekErr := file.Seek(0, io.SeekStart); seekErr == nil {
			wanted = columns[:5]
			t, err = table.OpenList(file, wanted...)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	has := map[string]bool{}
	for _, c := range wanted {
		has[c.Name] = t.Has(c.Name)
	}
	return t, has, nil
}

func readRow(cells *table.Row, has map[string]bool) Row {
	// needs reports whether the table has a column, which every row must then fill.
	needs := func(column string) bool {
		if has[column] && !cells.Has(column) {
			cells.Fail(column, "has no value")
		}
		return has[column]
	}
	row := Row{Product: cells.Text("product_id"), Creative: cells.Text("creative_id")}
	if needs("impressions") {
		row.Counts = bandit.Counts{Impressions: cells.Count("impressions"), Clicks: cells.Count("clicks")}
	} else if row.Impressions = 1; cells.Bool("clicks") {
		row.Clicks = 1
	}
	if row.Clicks > row.Impressions {
		cells.Fail("clicks", "%d is more than the %d impressions", row.Clicks, row.Impressions)
	}
	if needs("time") {
		row.Day = readDay(cells)
	}
	if needs("propensity") {
		if row.Propensity = cells.Rate("propensity"); row.Propensity == 0 {
			cells.Fail("propensity", "must be above 0")
		}
	}
	if has["user_id"] && cells.Has("user_id") {
		row.User = cells.Text("user_id")
	}
	if has["prior_ctr"] {
		row.PriorCTR = cells.Rate("prior_ctr")
	}
	return row
}

// readDay also takes a day's plain number, as CreativeRanking gives it.
func readDay(cells *table.Row) float64 {
	if day, err := strconv.ParseUint(cells.Text("time"), 10, 16); err == nil {
		return float64(day)
	}
	return Day(cells.Time("time"))
}

// Day returns a time in days since the Unix epoch.
func Day(t time.Time) float64 { return float64(t.UnixMicro()) / float64(24*time.Hour/time.Microsecond) }
