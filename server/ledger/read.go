package ledger

import (
	"context"
	"slices"

	"vitrine/server/store"
)

// Period is a span of days, both ends included. The zero Period is all time, undated counts too.
// One that ends before it begins is empty.
type Period struct{ From, To int }

func (p Period) weeks() int { return max(0, Week(p.To)-Week(p.From)+1) }

// Read returns for each id its lines in a period. The books without ids take one id, "".
func (b Book) Read(ctx context.Context, s store.Store, advertiser string, ids []string, period Period) ([][]Line, error) {
	lines := make([][]Line, len(ids))
	if period == (Period{}) {
		keys := make([]store.Key, len(ids))
		for i, id := range ids {
			keys[i] = b.Totals(advertiser, id)
		}
		tallies, err := s.Tallies(ctx, keys)
		for i, totals := range tallies {
			for line := range Lines(totals, 0) {
				line.Day = 0
				lines[i] = append(lines[i], line)
			}
		}
		return lines, err
	}
	accounts, err := b.Accounts(ctx, s, advertiser, ids, period)
	for i, account := range accounts {
		lines[i] = slices.DeleteFunc(slices.AppendSeq(account.Weeks, Lines(account.Totals, 0)), func(line Line) bool {
			return line.Day < period.From || line.Day > period.To
		})
	}
	return lines, err
}

// Account is an id's totals, and the lines of some of its weeks. No open day's count is in both.
type Account struct {
	Totals store.Tally
	Weeks  []Line
}

// Accounts returns for each id its totals and the weeks that a period touches. It reads the totals
// before and after the weeks, and starts again if anything was settled in between.
func (b Book) Accounts(ctx context.Context, s store.Store, advertiser string, ids []string, period Period) ([]Account, error) {
	shards := 1
	if b == Traffic { // it is counted in the same atomic step as the product, so it lies in any shard
		shards = store.Shards
	}
	kinds := make([]store.Kind, period.weeks())
	for i := range kinds {
		kinds[i] = b.Week(Week(period.From) + i)
	}
	each := len(kinds)*shards + 2
	keys := make([]store.Key, 0, len(ids)*each)
	for _, id := range ids {
		totals := b.Totals(advertiser, id)
		keys = append(keys, totals)
		for _, kind := range kinds {
			for shard := range uint8(shards) {
				key := totals.As(kind)
				key.Shard = (key.Shard + shard) % store.Shards
				keys = append(keys, key)
			}
		}
		keys = append(keys, totals)
	}
	tallies, err := s.Tallies(ctx, keys)
	if err != nil {
		return nil, err
	}

	accounts := make([]Account, len(ids))
	for i, id := range ids {
		before, weeks, after := tallies[i*each], tallies[i*each+1:][:each-2], tallies[(i+1)*each-1]
		if b == Products && Settled(before) != Settled(after) {
			again, err := b.Accounts(ctx, s, advertiser, []string{id}, period)
			if err != nil {
				return nil, err
			}
			accounts[i] = again[0]
			continue
		}
		accounts[i].Totals = after
		for k, tally := range weeks {
			accounts[i].Weeks = slices.AppendSeq(accounts[i].Weeks, Lines(tally, Week(period.From)+k/shards))
		}
	}
	return accounts, nil
}
