package storetest

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/server/store"
)

// Delivery is senders who keep adding events, some of them twice and out of order, and who retry
// each batch until it is acknowledged, while a test breaks things.
type Delivery struct {
	t            *testing.T
	store        store.Store
	stop         context.CancelFunc
	senders      sync.WaitGroup
	acknowledged atomic.Int64

	mu      sync.Mutex
	want    map[store.Key]store.Tally
	lastErr error
}

// Deliver starts two senders on each of the stores, which stand for replicas.
func Deliver(t *testing.T, stores ...store.Store) *Delivery {
	ctx, stop := context.WithCancel(t.Context())
	d := &Delivery{t: t, store: stores[0], stop: stop, want: map[store.Key]store.Tally{}}
	traffic := NewTraffic(200)
	for _, s := range slices.Repeat(stores, 2) {
		d.senders.Go(func() {
			for earlier := []store.Entry{}; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				fresh := traffic.Impressions(nil, 20)
				batch := slices.Concat(fresh, earlier[:len(earlier)/2])
				rand.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
				d.send(s, batch)
				d.expect(fresh)
				earlier = fresh
			}
		})
	}
	t.Cleanup(d.senders.Wait)
	d.Await()
	return d
}

func (d *Delivery) send(s store.Store, batch []store.Entry) {
	for ; d.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		_, err := s.Add(d.t.Context(), batch)
		if err == nil {
			return
		}
		d.mu.Lock()
		d.lastErr = err
		d.mu.Unlock()
	}
}

func (d *Delivery) expect(entries []store.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range entries {
		for _, inc := range e.Increments {
			if d.want[inc.Tally] == nil {
				d.want[inc.Tally] = store.Tally{}
			}
			d.want[inc.Tally][inc.Counter] += inc.By
		}
	}
	d.acknowledged.Add(int64(len(entries)))
}

// Await returns once some hundreds more events have been acknowledged.
func (d *Delivery) Await() {
	d.t.Helper()
	goal := d.acknowledged.Load() + 400
	if !assert.Eventually(d.t, func() bool { return d.acknowledged.Load() >= goal }, patience, 5*time.Millisecond) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.t.Fatalf("events are no longer acknowledged: %v", d.lastErr)
	}
}

// Check ends the delivery, and checks that every counter equals its distinct events.
func (d *Delivery) Check() {
	d.t.Helper()
	d.Await()
	d.stop()
	d.senders.Wait()
	keys := slices.Collect(maps.Keys(d.want))
	tallies, err := d.store.Tallies(d.t.Context(), keys)
	require.NoError(d.t, err)
	for i, key := range keys {
		require.Equal(d.t, d.want[key], tallies[i], "%v", key)
	}
	d.t.Logf("%d distinct events, each counted once", d.acknowledged.Load())
}
