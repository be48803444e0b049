// Package tracking takes in what happened to decisions: events from the API, webhooks, pixels and
// click links, and counts that were made elsewhere. Each is counted exactly once.
package tracking

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"vitrine/api"
	"vitrine/internal/every"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/history"
	"vitrine/server/journal"
	"vitrine/server/ledger"
	"vitrine/server/state"
	"vitrine/server/token"
)

// Parts are what a tracker works with.
type Parts struct {
	Keyring   *token.Keyring
	Ledger    *ledger.Ledger
	Journal   *journal.Journal
	Histories *history.Histories
	Products  state.Table[catalog.Product]
	SpoolDir  string
	Met       func(fate ledger.Fate, events int64) // is told what becomes of every event
	Now       func() time.Time
}

// Tracker counts events.
type Tracker struct {
	Parts
	arrivals arrivals
	spool    spool
	batches  state.Table[batchClaim]
	shown    state.Table[string]
}

// New returns a tracker. Run does its background work.
func New(parts Parts) (*Tracker, error) {
	parts.Met(lost, 0) // or an alert could not see its first rise
	return &Tracker{
		Parts:    parts,
		arrivals: arrivals{ledger: parts.Ledger, met: parts.Met},
		spool:    spool{dir: parts.SpoolDir},
		batches:  state.Table[batchClaim]{Store: parts.Products.Store, Kind: "batch", Quiet: true},
		shown:    state.Table[string]{Store: parts.Products.Store, Kind: "shown", TTL: 7 * 24 * time.Hour, Quiet: true},
	}, os.MkdirAll(parts.SpoolDir, 0o700)
}

// Run accounts for arrivals and drains the spool until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	var chores sync.WaitGroup
	chores.Go(func() { every.Run(ctx, time.Second, "account for events", t.Account) })
	chores.Go(func() { every.Run(ctx, time.Second, "drain the spool", t.drain) })
	chores.Wait()
}

// Close stores what is still only in memory.
func (t *Tracker) Close(ctx context.Context) error {
	return errors.Join(t.Account(ctx), t.spool.close())
}

// event is an impression or a click whose decision has been opened.
type event struct {
	token.Decision
	click bool
	slot  int
}

// Sender is who reports events.
type Sender struct {
	Advertiser string
	Device     string // the user agent of events that name none
}

// Record counts events. Those that could not be decoded come with their faults, by place, and are
// rejected. After an error, the sender must send them all again.
func (t *Tracker) Record(ctx context.Context, sender Sender, rows []api.Event, faults map[int]error) (api.EventReceipt, error) {
	var receipt api.EventReceipt
	now, met := t.Now(), map[ledger.Fate]int64{}
	reject := func(i int, fate ledger.Fate, reason error) {
		receipt.Rejected = append(receipt.Rejected, api.Rejection{Index: i, Code: string(fate), Reason: reason.Error()})
		met[fate]++
	}
	events, places := make([]event, len(rows)), make([]int, 0, len(rows))
	for i, row := range rows {
		e, err := &events[len(places)], faults[i]
		if err == nil {
			err = t.open(row, e)
		}
		if err == nil && e.Advertiser != sender.Advertiser {
			err = token.ErrForged
		}
		if err != nil {
			reject(i, ledger.Invalid, err)
		} else if fate, reason := e.screen(now, isCrawler(cmp.Or(row.UserAgent, sender.Device))); reason != nil {
			reject(i, fate, reason)
		} else {
			places = append(places, i)
		}
	}
	fates, err := t.count(ctx, events[:len(places)], now)
	if err != nil {
		return receipt, err
	}
	for k, fate := range fates {
		if fate == ledger.Capped {
			reject(places[k], fate, errCapped)
		} else {
			met[fate]++
		}
	}
	for fate, n := range met {
		t.arrivals.add(sender.Advertiser, fate, n, now)
	}
	receipt.Accepted, receipt.Duplicates = int(met[ledger.Accepted]), int(met[ledger.Duplicate])
	slices.SortFunc(receipt.Rejected, func(a, b api.Rejection) int { return a.Index - b.Index })
	return receipt, nil
}

var (
	errCapped  = errors.New("the client that asked for this decision has added as much as it may today")
	errCrawler = errors.New("it came from a crawler")
	errPreview = errors.New("the decision was a preview")
)

func (t *Tracker) open(row api.Event, e *event) error {
	if !row.Type.Valid() {
		return fault.New(fault.Invalid, "type", "must be impression or click")
	}
	if row.DecisionID == "" {
		return fault.New(fault.Invalid, "decision_id", "is required")
	}
	if err := t.Keyring.Open(row.DecisionID, &e.Decision); err != nil {
		return err
	}
	e.click, e.slot = row.Type == api.Click, 0
	switch {
	case row.Slot == nil && e.Bundle != nil:
		e.slot = ledger.WholeBundle
	case row.Slot == nil:
	case *row.Slot < 0 || *row.Slot >= len(e.Slots):
		return fault.New(fault.Invalid, "slot", "must be from 0 to %d for this decision", len(e.Slots)-1)
	default:
		e.slot = *row.Slot
	}
	return nil
}

// screen says why a well-formed event is not to be counted, if it is not.
func (e *event) screen(now time.Time, crawler bool) (ledger.Fate, error) {
	switch expiry := e.Time.Add(e.Window); {
	case crawler:
		return ledger.Bot, errCrawler
	case e.Preview:
		return ledger.Bot, errPreview
	case now.After(expiry):
		return ledger.Late, errors.New("the decision expired at " + expiry.UTC().Format(time.RFC3339))
	}
	return "", nil
}

// count counts events, and journals them before they are acknowledged. Duplicates are journalled too,
// or a crash and a retry could lose an event from the training data. Those who wait for the store
// together share a page; but an event from a public client may prove to be capped, and must then stay
// out of the journal, so it is staged afterwards. A journal that fails is an error, but does not hold
// back the counts, since a pixel may have nowhere to wait.
func (t *Tracker) count(ctx context.Context, events []event, now time.Time) ([]ledger.Fate, error) {
	if len(events) == 0 {
		return nil, nil
	}
	if t.Products.Store.Down() {
		return nil, state.ErrDown
	}
	page := t.stage(events, now, func(i int) bool { return events[i].Client == 0 })
	batch := t.Ledger.Batch()
	for i := range events {
		batch.Event(&events[i].Decision, events[i].click, events[i].slot)
	}
	fates, err := batch.Commit(ctx)
	unjournalled := page.Write()
	if err != nil {
		return nil, err
	}
	for i := range events {
		if e := &events[i]; e.click && e.slot >= 0 && e.User.Known() && fates[i] == ledger.Accepted {
			t.Histories.Queue(history.Visit{Advertiser: e.Advertiser, User: e.User, Product: e.Slots[e.slot].Product, Time: e.Time})
		}
	}
	page = t.stage(events, now, func(i int) bool { return events[i].Client != 0 && fates[i] != ledger.Capped })
	return fates, cmp.Or(unjournalled, page.Write())
}

func (t *Tracker) stage(events []event, now time.Time, include func(i int) bool) *journal.Page {
	var records []journal.Record
	for i := range events {
		if include(i) {
			records = events[i].appendRecords(slices.Grow(records, len(events)-i), now)
		}
	}
	return t.Journal.Stage(records...)
}

// appendRecords adds a record for each creative on show, and one for a bundle as a whole.
func (e *event) appendRecords(records []journal.Record, now time.Time) []journal.Record {
	whole := journal.Event{
		Time: now, Decided: e.Time, Advertiser: e.Advertiser, Type: eventType(e.click), Decision: ledger.ShortID(&e.Decision),
		User: e.User.String(), Holdout: e.Holdout, Placement: journal.Single,
	}
	if e.Bundle != nil {
		whole.Placement, whole.Campaign = journal.InBundle, e.Bundle.Campaign
		records = append(records, whole)
	}
	for i, slot := range e.Slots {
		if slot.Generation != 0 {
			part := whole
			part.Type, part.Slot = eventType(e.click && e.slot == i), i
			part.Product, part.Creative, part.Propensity = slot.Product, slot.Creative, slot.Propensity
			records = append(records, part)
		}
	}
	return records
}

func eventType(click bool) journal.Type {
	if click {
		return journal.Click
	}
	return journal.Impression
}
