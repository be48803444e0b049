package feed

import (
	"iter"
	"time"

	"vitrine/api"
)

// Counts yields the rows of a file of past counts. An error means that the rest cannot be read, and
// comes last; a bad row has its own Err.
func (f *Feed) Counts() iter.Seq2[Row[api.Count], error] {
	return rows(f, Counts, func(r record) api.Count {
		count := api.Count{
			ProductID:   api.ID(r.Text(productID)),
			CreativeID:  api.ID(r.Text(creativeID)),
			Impressions: r.Count(impressions),
			Clicks:      r.Count(clicks),
		}
		if r.Has(day) {
			count.Day = r.Time(day).Format(time.DateOnly)
		}
		return count
	})
}
