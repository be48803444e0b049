package ledger

import (
	"context"
	"strconv"
	"sync"
	"time"

	"vitrine/bandit"
	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/token"
)

// WholeBundle is the slot of an event that is about no one slot.
const WholeBundle = -1

// Batch gathers events and rows of counts for one trip to the store.
type Batch struct {
	ledger     *Ledger
	entries    []store.Entry
	increments []store.Increment // all entries' in one slice, to spare allocations
	decides    []int             // for each entry, the event or row whose outcome it decides, or -1
	items      int
	products   []state.Name
	kinds      map[bookWeek]store.Kind
}

type bookWeek struct {
	book Book
	week int
}

var batches = sync.Pool{New: func() any { return &Batch{kinds: map[bookWeek]store.Kind{}} }}

// Batch begins an empty batch.
func (l *Ledger) Batch() *Batch {
	b := batches.Get().(*Batch)
	*b = Batch{
		ledger: l, kinds: b.kinds,
		entries: b.entries[:0], increments: b.increments[:0], decides: b.decides[:0], products: b.products[:0],
	}
	return b
}

// Event adds an impression or a click. A click implies the impression of its whole decision, and
// credits a bundle's campaign and the creative in the given slot, which is 0 for a single creative.
func (b *Batch) Event(d *token.Decision, click bool, slot int) {
	day, inBundle := Day(d.Time), d.Bundle != nil
	open := openDay(day)
	for i, s := range d.Slots {
		if s.Generation == 0 {
			continue
		}
		product := Products.Totals(d.Advertiser, s.Product)
		traffic := store.Key{Advertiser: d.Advertiser, Shard: product.Shard}
		generation, audience := Generation(s.Generation), audienceSubject(d.Fraction, d.Bucket)
		b.part(d, product, s.Number, click, click && slot == i, func(click bool) {
			end := split(inBundle, d.Holdout, click)
			b.increments = append(b.increments, store.Increment{Tally: product, Counter: open + generation + end, By: 1})
			b.weekly(Traffic, traffic, day, weekday(day)+audience+end, 1)
		})
		b.products = append(b.products, state.NameOf(product))
	}
	if bundle := d.Bundle; inBundle {
		campaign := Campaigns.Totals(d.Advertiser, bundle.Campaign)
		subjects := []string{Model.subject(bundle.Model)}
		if bundle.Template != "" {
			subjects = append(subjects, Template.subject(bundle.Template))
		}
		for _, slogan := range bundle.Slogans {
			subjects = append(subjects, Slogan.subject(slogan))
		}
		b.part(d, campaign, bundle.Number, click, click, func(click bool) {
			for _, subject := range subjects {
				b.count(Campaigns, campaign, day, subject+split(true, d.Holdout, click), 1)
			}
		})
	}
	b.items++
}

// part adds the entries for the part of a decision that lies in one shard: its impression, and if
// it was clicked its click. A click's outcome is that of its click entries alone.
func (b *Batch) part(d *token.Decision, totals store.Key, number uint64, isClick, clicked bool, increments func(click bool)) {
	marks := markSet(d.Boot, number)
	add := func(click bool) {
		first := len(b.increments)
		increments(click)
		if d.Client != 0 {
			b.limit(d, totals, click)
		}
		b.entry(store.Entry{Mark: mark(marks, click, d.Time.Add(d.Window)), Follows: click}, first, click == isClick)
	}
	add(false)
	if clicked {
		add(true)
	}
}

// limit caps what the decision's client adds in the decision's day.
func (b *Batch) limit(d *token.Decision, totals store.Key, click bool) {
	most, day := b.ledger.options.ClientCap, Day(d.Time)
	if click {
		most = max(1, most/20)
	}
	b.increments = append(b.increments, store.Increment{
		Tally:   totals.As(totals.Kind + "-clients-d" + store.Kind(strconv.Itoa(day))),
		Counter: strconv.FormatUint(uint64(d.Client), 36) + split(false, false, click),
		By:      1, Limit: most, Expires: Midnight(day + 1).Add(d.Window + Grace), Quiet: true,
	})
}

// Row is a row of counts that were made elsewhere.
type Row struct {
	Product    string
	Generation uint64
	Day        int // 0 to join the totals alone
	bandit.Counts
}

// Row adds a row with at least one impression, once for its place in a named batch, for ever.
func (b *Batch) Row(advertiser, batch string, place int, row Row, now time.Time) {
	product, first := Products.Totals(advertiser, row.Product), len(b.increments)
	day, subject := row.Day, Generation(row.Generation)
	if day >= Day(now) {
		day, subject = 0, openDay(day)+subject
	} else if day < FirstDay(now) {
		day = 0
	}
	b.count(Products, product, day, subject+split(false, false, false), row.Impressions)
	if row.Clicks > 0 {
		b.count(Products, product, day, subject+split(false, false, true), row.Clicks)
	}
	set := "batch:" + strconv.Itoa(len(advertiser)) + ":" + advertiser + ":" + batch
	b.entry(store.Entry{Mark: store.Mark{Set: set, Bit: uint32(place)}}, first, true)
	b.products = append(b.products, state.NameOf(product))
	b.items++
}

// count adds to an id's totals, and to its week unless the day is 0. Only a product's totals are
// announced in the change feed: nothing else is cached.
func (b *Batch) count(book Book, totals store.Key, day int, counter string, n int64) {
	b.increments = append(b.increments, store.Increment{Tally: totals, Counter: counter, By: n, Quiet: book != Products})
	if day != 0 {
		b.weekly(book, totals, day, weekday(day)+counter, n)
	}
}

func (b *Batch) weekly(book Book, key store.Key, day int, counter string, n int64) {
	at := bookWeek{book, Week(day)}
	kind, ok := b.kinds[at]
	if !ok {
		kind = book.Week(at.week)
		b.kinds[at] = kind
	}
	b.increments = append(b.increments, store.Increment{
		Tally: key.As(kind), Counter: counter, By: n, Expires: weekExpiry(at.week), Quiet: true, Spread: book == Traffic,
	})
}

func (b *Batch) entry(e store.Entry, firstIncrement int, decides bool) {
	e.Increments = b.increments[firstIncrement:]
	item := -1
	if decides {
		item = b.items
	}
	b.entries, b.decides = append(b.entries, e), append(b.decides, item)
}

// Commit counts the batch and ends it. It returns the fate of each event or row in order: accepted
// if any of it was new, and otherwise capped or duplicate. After an error, some may have counted.
func (b *Batch) Commit(ctx context.Context) ([]Fate, error) {
	defer batches.Put(b)
	if b.items == 0 {
		return nil, nil
	}
	outcomes, err := b.ledger.store.Add(ctx, b.entries)
	b.ledger.options.Counted(b.products)
	if err != nil {
		return nil, err
	}
	fates := make([]Fate, b.items)
	for i := range fates {
		fates[i] = Duplicate
	}
	for i, item := range b.decides {
		switch {
		case item < 0:
		case outcomes[i] == store.Counted:
			fates[item] = Accepted
		case outcomes[i] == store.Capped && fates[item] == Duplicate:
			fates[item] = Capped
		}
	}
	return fates, nil
}
