package importer

import (
	"context"
	"hash/maphash"
	"io"
	"iter"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/feed"
	"vitrine/server/tracking"
)

// count is a row of counts. A row is known by what it says, so that it is added once whichever file
// brings it; rows of one file that say the same are told apart by their order.
type count struct {
	api.Count
	repeat int // how many such rows came before it in the file
}

func counts(f *feed.Feed) iter.Seq2[feed.Row[count], error] {
	return func(yield func(feed.Row[count], error) bool) {
		for row, err := range f.Counts() {
			if !yield(feed.Row[count]{Line: row.Line, Value: count{Count: row.Value}, Err: row.Err}, err) {
				return
			}
		}
	}
}

func (j *job) importCounts(ctx context.Context, file io.ReaderAt) error {
	seed, seen := maphash.MakeSeed(), map[uint64]uint32{}
	return plan[count]{
		rows:     counts,
		id:       func(c *count) api.ID { return c.ProductID },
		survey:   func(*feed.Row[count]) error { return nil },
		surveyed: func() {},
		prepare: func(row *feed.Row[count], _ bool) (int, error) {
			if row.Err == nil {
				hash := maphash.Comparable(seed, row.Value.Count)
				row.Value.repeat = int(seen[hash])
				seen[hash]++
			}
			return len(row.Value.ProductID) + len(row.Value.CreativeID), nil
		},
		apply: j.addCounts,
	}.run(ctx, j, file)
}

func (j *job) addCounts(ctx context.Context, rows []feed.Row[count]) ([]catalog.Result, error) {
	batch := tracking.Counts{Faults: faults(rows), DryRun: j.DryRun}
	for _, row := range rows {
		batch.Rows, batch.Repeats = append(batch.Rows, row.Value.Count), append(batch.Repeats, row.Value.repeat)
	}
	if j.Create && !j.DryRun {
		if err := j.createMissing(ctx, batch); err != nil {
			return nil, err
		}
	}
	receipt, err := j.Tracker.AddCounts(ctx, j.Advertiser, batch)
	if err != nil {
		return nil, err
	}
	results := make([]catalog.Result, len(rows))
	for _, rejection := range receipt.Rejected {
		code, advice := fault.Code(rejection.Code), ""
		if code == fault.NotFound && !j.Create {
			advice = "; import it first, or have it created with --create (create=true in the API)"
		}
		if code != fault.NotFound || !j.Create || !j.DryRun {
			results[rejection.Index] = catalog.Result{Change: api.Rejected, Err: fault.New(code, "", "%s%s", rejection.Reason, advice)}
		}
	}
	// The receipt does not say which rows were duplicates, and a job reports only how many.
	for i := range results {
		switch {
		case results[i].Err != nil:
		case receipt.Duplicates > 0:
			results[i].Change, receipt.Duplicates = api.Unchanged, receipt.Duplicates-1
		default:
			results[i].Change = api.Created
		}
	}
	return results, nil
}

// createMissing adds the products and creatives of the rows that lack nothing else.
func (j *job) createMissing(ctx context.Context, batch tracking.Counts) error {
	batch.DryRun = true
	receipt, err := j.Tracker.AddCounts(ctx, j.Advertiser, batch)
	if err != nil {
		return err
	}
	var missing []api.ProductRow
	for _, rejection := range receipt.Rejected {
		if row := batch.Rows[rejection.Index]; fault.Code(rejection.Code) == fault.NotFound {
			missing = append(missing, api.ProductRow{ID: row.ProductID, ProductInput: api.ProductInput{Creatives: []api.CreativeInput{{ID: row.CreativeID}}}})
		}
	}
	_, err = j.Catalog.Put(ctx, j.Advertiser, missing, catalog.PutOptions{Keep: func(_, _ string) bool { return true }})
	return err
}
