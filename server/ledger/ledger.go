package ledger

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/token"
)

// Grace is how long a decision's marks outlive it. It covers clocks that disagree or step back,
// and events that waited out an outage in a spool.
const Grace = 48 * time.Hour

// Options configures a ledger.
type Options struct {
	// ClientCap is the most impressions that one public client adds to a product or a campaign in
	// a day. It adds at most a twentieth as many clicks.
	ClientCap int64
	// Counted is told of the products whose counts may have changed through this ledger.
	Counted func(products []state.Name)
}

// Ledger numbers one process's decisions, and counts the events of any process's.
type Ledger struct {
	store   store.Store
	options Options
	boot    uint64
	numbers [store.Shards]atomic.Uint64
}

// New returns a ledger with a new boot id.
func New(s store.Store, options Options) *Ledger {
	return &Ledger{store: s, options: options, boot: rand.Uint64()}
}

// ClientCap returns the option of that name.
func (l *Ledger) ClientCap() int64 { return l.options.ClientCap }

// Number gives each part of a decision its number. Numbers run without gaps in each shard, so that
// remembering which have been counted takes two bits each.
func (l *Ledger) Number(d *token.Decision) {
	next := func(id string) uint64 { return l.numbers[store.NewKey(d.Advertiser, "", id).Shard].Add(1) }
	d.Boot = l.boot
	for i := range d.Slots {
		d.Slots[i].Number = next(d.Slots[i].Product)
	}
	if d.Bundle != nil {
		d.Bundle.Number = next(d.Bundle.Campaign)
	}
}

// ShortID returns a name for a numbered decision that no other decision has.
func ShortID(d *token.Decision) string {
	first := d.Slots[0]
	shard := store.NewKey(d.Advertiser, "", first.Product).Shard
	id := strconv.AppendUint(make([]byte, 0, 32), d.Boot, 36)
	return string(strconv.AppendUint(append(id, '-'), first.Number*store.Shards+uint64(shard), 36))
}

// Arrived names a counter of the Arrivals book.
type Arrived struct {
	Advertiser string
	Day        int
	Fate       Fate
}

// Arrivals returns a step that adds to the Arrivals book, once however often it is taken.
func (l *Ledger) Arrivals(counts map[Arrived]int64, now time.Time) func(context.Context) error {
	var entries []store.Entry
	for a, n := range counts {
		key := store.NewKey(a.Advertiser, Arrivals.Week(Week(a.Day)), "")
		entries = append(entries, store.Entry{
			Mark: mark(markSet(l.boot, l.numbers[key.Shard].Add(1)), false, now),
			Increments: []store.Increment{{
				Tally: key, Counter: weekday(a.Day) + string(a.Fate) + split(false, false, false), By: n,
				Expires: weekExpiry(Week(a.Day)), Quiet: true,
			}},
		})
	}
	return func(ctx context.Context) error {
		_, err := l.store.Add(ctx, entries)
		return err
	}
}

// markSet returns the mark of a number's impression; its click has the next bit.
func markSet(boot, number uint64) store.Mark {
	const perSet = store.MarksPerSet / 2
	set := strconv.AppendUint(make([]byte, 0, 32), boot, 36)
	set = strconv.AppendUint(append(set, '-'), number/perSet, 36)
	return store.Mark{Set: string(set), Bit: uint32(number % perSet * 2)}
}

// mark completes a mark that must last beyond a time. Expiries are whole days, so that the store
// seldom has to extend one.
func mark(m store.Mark, click bool, until time.Time) store.Mark {
	if click {
		m.Bit++
	}
	m.Expires = Midnight(Day(until.Add(Grace)) + 1)
	return m
}
