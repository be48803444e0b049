package snapshot

import (
	"context"
	"math"
	"slices"
	"time"

	"vitrine/bandit"
	"vitrine/server/ledger"
	"vitrine/server/store"
)

// reading says where a snapshot's days came from, so that the next need not read the weeks again.
type reading struct {
	firstDay    int   // that is kept
	settled     int64 // see ledger.Settled
	lastSettled int   // the last day in the weeks, or 0
	firstOpen   int   // the first open day, or math.MaxInt
}

func (r *reading) summarise(totals store.Tally) {
	r.settled, r.firstOpen = ledger.Settled(totals), math.MaxInt
	for line := range ledger.Lines(totals, 0) {
		if line.Day != 0 {
			r.firstOpen = min(r.firstOpen, line.Day)
		}
	}
}

// count sets the creatives with their counts, and returns the sum of all the product's counters.
// Nearly all events fall on an open day, and then the totals are all that must be read.
func (s *Snapshots) count(ctx context.Context, next, old *Snapshot, now time.Time) (sum int64, err error) {
	tallies, err := s.store.Tallies(ctx, []store.Key{ledger.Products.Totals(next.Advertiser, next.ID)})
	if err != nil {
		return 0, err
	}
	account, read := ledger.Account{Totals: tallies[0]}, &next.read
	read.firstDay = ledger.FirstDay(now)
	read.summarise(account.Totals)
	reuse := next.record == old.record && read.firstDay == old.read.firstDay && read.settled == old.read.settled &&
		old.read.lastSettled < old.read.firstOpen
	if reuse {
		read.lastSettled = old.read.lastSettled
	} else if read.settled != 0 {
		accounts, err := ledger.Products.Accounts(ctx, s.store, next.Advertiser, []string{next.ID}, ledger.Period{From: read.firstDay, To: ledger.Day(now)})
		if err != nil {
			return 0, err
		}
		account = accounts[0]
		read.summarise(account.Totals)
	}

	next.Creatives = make([]bandit.Creative, len(next.Product.Creatives))
	bySubject := make(map[string]*bandit.Creative, len(next.Creatives))
	for i, c := range next.Product.Creatives {
		creative := &next.Creatives[i]
		creative.PriorCTR, creative.Features = c.PriorCTR, c.Image.Views.Features(next.prior.VAM)
		bySubject[ledger.Generation(c.Generation)] = creative
		if reuse {
			end, _ := findDay(old.Creatives[i].Days, read.lastSettled+1)
			creative.Days = slices.Clone(old.Creatives[i].Days[:end])
		}
	}
	addDay := func(line ledger.Line) {
		if c := bySubject[line.Subject]; c != nil && line.Day >= read.firstDay {
			at, found := findDay(c.Days, line.Day)
			if !found {
				c.Days = slices.Insert(c.Days, at, bandit.Day{Day: line.Day})
			}
			c.Days[at].Counts = c.Days[at].Add(line.Counts)
		}
	}
	for _, line := range account.Weeks {
		addDay(line)
		read.lastSettled = max(read.lastSettled, line.Day)
	}
	for line := range ledger.Lines(account.Totals, 0) {
		addDay(line)
		sum += line.Impressions + line.Clicks
		if c := bySubject[line.Subject]; c != nil {
			c.Total = c.Total.Add(line.Counts)
		}
	}
	return sum, nil
}

func findDay(days []bandit.Day, day int) (int, bool) {
	return slices.BinarySearchFunc(days, day, func(d bandit.Day, day int) int { return d.Day - day })
}
