package tracking

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/ledger"
	"vitrine/server/store"
)

// MaxCounts is the most rows in a batch of counts.
const MaxCounts = 10_000

const maxImpressions = 1_000_000_000_000

// Counts is a batch of counts that were made elsewhere.
type Counts struct {
	ID     string
	Rows   []api.Count
	Faults map[int]error // of rows that could not be decoded, by place
	DryRun bool          // check the rows, and take the valid ones for new
	// Repeats, in place of an ID, has each row known by what it says, whichever batch brings it. It
	// gives for each row how many that say the same came before it.
	Repeats []int
}

// batchClaim ties a batch's id to its rows.
type batchClaim struct {
	Digest string `json:"digest"`
}

// AddCounts adds each valid row once, however often and in whatever order the batch comes. The
// same id with other rows is a fault.Conflict. A rejected row's code is that of its fault.
func (t *Tracker) AddCounts(ctx context.Context, advertiser string, counts Counts) (api.CountReceipt, error) {
	var receipt api.CountReceipt
	ids := make([]string, len(counts.Rows))
	for i, row := range counts.Rows {
		ids[i] = string(row.ProductID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	products, err := t.Products.FindAll(ctx, advertiser, ids)
	if err != nil {
		return receipt, err
	}

	now := t.Now()
	rows := make([]*ledger.Row, len(counts.Rows))
	for i, row := range counts.Rows {
		err := counts.Faults[i]
		if err == nil {
			at, _ := slices.BinarySearch(ids, string(row.ProductID))
			rows[i], err = t.resolve(row, products[at], now)
		}
		if err != nil {
			receipt.Rejected = append(receipt.Rejected, api.Reject(i, err))
		}
	}
	if receipt.Accepted = len(rows) - len(receipt.Rejected); receipt.Accepted == 0 || counts.DryRun {
		return receipt, nil
	}

	places := counts.Repeats
	if places == nil {
		if places, err = t.claim(ctx, advertiser, counts); err != nil {
			return receipt, err
		}
	}
	batch := t.Ledger.Batch()
	for i, row := range rows {
		switch {
		case row == nil || row.Impressions == 0:
		case counts.Repeats == nil:
			batch.Row(advertiser, counts.ID, places[i], *row, now)
		default: // the generation stands for the product and the creative
			id := fmt.Sprintf("%x %s %d %d %d", row.Generation, counts.Rows[i].Day, row.Impressions, row.Clicks, places[i]/store.MarksPerSet)
			batch.Row(advertiser, id, places[i]%store.MarksPerSet, *row, now)
		}
	}
	fates, err := batch.Commit(ctx)
	for _, fate := range fates {
		if fate == ledger.Duplicate {
			receipt.Accepted--
			receipt.Duplicates++
		}
	}
	return receipt, err
}

// claim ties a batch's id to its rows, and returns their places, whatever order they came in.
func (t *Tracker) claim(ctx context.Context, advertiser string, counts Counts) ([]int, error) {
	order, digest := canonical(counts.Rows)
	_, err := t.batches.Update(ctx, advertiser, counts.ID, func(claim *batchClaim) (*batchClaim, error) {
		if claim != nil && claim.Digest != digest {
			return nil, fault.New(fault.Conflict, "batch_id", "%q was used for other rows; send only the new or mended rows, under a new id", counts.ID)
		}
		return &batchClaim{Digest: digest}, nil
	})
	places := make([]int, len(order))
	for place, i := range order {
		places[i] = place
	}
	return places, err
}

func (t *Tracker) resolve(row api.Count, product *catalog.Product, now time.Time) (*ledger.Row, error) {
	if err := cmp.Or(row.ProductID.Check("product_id"), row.CreativeID.Check("creative_id")); err != nil {
		return nil, err
	}
	resolved := &ledger.Row{Product: string(row.ProductID), Counts: bandit.Counts{Impressions: row.Impressions, Clicks: row.Clicks}}
	if row.Day != "" {
		day, err := time.Parse(time.DateOnly, row.Day)
		if err != nil {
			return nil, fault.New(fault.Invalid, "day", "must be a date such as 2027-01-31")
		}
		// East of Greenwich it is already tomorrow.
		if ledger.Day(day) > ledger.Day(now)+1 {
			return nil, fault.New(fault.Invalid, "day", "%s is in the future", row.Day)
		}
		resolved.Day = min(ledger.Day(day), ledger.Day(now))
	}
	switch {
	case row.Impressions < 0 || row.Impressions > maxImpressions:
		return nil, fault.New(fault.Invalid, "impressions", "is required, and must be from 0 to %d", int64(maxImpressions))
	case row.Clicks < 0:
		return nil, fault.New(fault.Invalid, "clicks", "is required, and must not be negative")
	case row.Clicks > row.Impressions:
		return nil, fault.New(fault.Invalid, "clicks", "%d is more than the %d impressions", row.Clicks, row.Impressions)
	case product == nil:
		return nil, fault.Within("product_id", t.Products.Missing(resolved.Product))
	}
	i := product.Find(string(row.CreativeID))
	if i < 0 {
		return nil, catalog.MissingCreative("creative_id", resolved.Product, string(row.CreativeID))
	}
	resolved.Generation = product.Creatives[i].Generation
	return resolved, nil
}

// canonical returns an order of the rows, and a digest, that do not depend on the order they came in.
func canonical(rows []api.Count) (order []int, digest string) {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = fmt.Sprintf("%q %q %q %d %d\n", r.ProductID, r.CreativeID, r.Day, r.Impressions, r.Clicks)
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(lines[a], lines[b]) })
	hash := sha256.New()
	for _, i := range order {
		hash.Write([]byte(lines[i]))
	}
	return order, fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
