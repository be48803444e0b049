package tracking

import (
	"context"
	"sync"
	"time"

	"vitrine/server/ledger"
)

// arrivals gathers what became of events, to be added to the ledger about once a second.
type arrivals struct {
	ledger *ledger.Ledger
	met    func(ledger.Fate, int64)

	mu     sync.Mutex
	counts map[ledger.Arrived]int64

	storing sync.Mutex
	step    func(context.Context) error // not yet known to have been stored
}

func (a *arrivals) add(advertiser string, fate ledger.Fate, n int64, now time.Time) {
	a.met(fate, n)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counts == nil {
		a.counts = map[ledger.Arrived]int64{}
	}
	a.counts[ledger.Arrived{Advertiser: advertiser, Day: ledger.Day(now), Fate: fate}] += n
}

// Account adds to the ledger what has become of all the events that this replica has answered.
func (t *Tracker) Account(ctx context.Context) error {
	a := &t.arrivals
	a.storing.Lock()
	defer a.storing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := a.store(ctx); err != nil {
		return err
	}
	a.mu.Lock()
	if a.counts != nil {
		a.step, a.counts = a.ledger.Arrivals(a.counts, t.Now()), nil
	}
	a.mu.Unlock()
	return a.store(ctx)
}

func (a *arrivals) store(ctx context.Context) error {
	if a.step == nil {
		return nil
	}
	err := a.step(ctx)
	if err == nil {
		a.step = nil
	}
	return err
}
