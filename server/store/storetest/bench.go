package storetest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vitrine/server/store"
)

// Traffic makes entries shaped like the gateway's impressions, for products drawn evenly. It is
// safe for concurrent use.
type Traffic struct {
	products []store.Key
	counters []string
	expires  time.Time
	boot     string
	numbers  [store.Shards]atomic.Uint32
}

// NewTraffic returns the traffic of one replica.
func NewTraffic(products int) *Traffic {
	t := &Traffic{expires: time.Now().Add(24 * time.Hour), boot: strconv.FormatUint(rand.Uint64(), 36) + "-"}
	for i := range products {
		t.products = append(t.products, store.NewKey("default", "counts", fmt.Sprint("product-", i)))
	}
	for i := range 32 {
		t.counters = append(t.counters, fmt.Sprintf("3:%08x:spi", i))
	}
	return t
}

// Impressions appends n new entries, reusing the increments of any beyond the slice's length.
func (t *Traffic) Impressions(entries []store.Entry, n int) []store.Entry {
	for range n {
		product, creative := t.products[rand.IntN(len(t.products))], t.counters[rand.IntN(4)]
		audience := store.Key{Advertiser: product.Advertiser, Kind: "traffic-w2974", Shard: product.Shard}
		bit := 2 * t.numbers[product.Shard].Add(1) // leaves room for the click
		var increments []store.Increment
		if len(entries) < cap(entries) {
			increments = entries[:cap(entries)][len(entries)].Increments[:0]
		}
		entries = append(entries, store.Entry{
			Mark: store.Mark{Set: t.boot + strconv.Itoa(int(bit/store.MarksPerSet)), Bit: bit % store.MarksPerSet, Expires: t.expires},
			Increments: append(increments,
				store.Increment{Tally: product, Counter: "@20818" + creative[1:], By: 1},
				store.Increment{Tally: audience, Counter: t.counters[rand.IntN(len(t.counters))], By: 1, Expires: t.expires, Quiet: true},
			),
		})
	}
	return entries
}

// Benchmark times the calls that the gateway makes, from many connections. An op is one event,
// product or record. serverCPU returns the processor time that the store's server has used.
func Benchmark(b *testing.B, s store.Store, serverCPU func() time.Duration) {
	traffic := NewTraffic(10_000)
	run := func(name string, callers, size int, newCaller func() func(context.Context) error) {
		b.Run(name, func(b *testing.B) {
			own, server := ownCPU(b), serverCPU()
			var done atomic.Int64
			var group errgroup.Group
			for range callers {
				call := newCaller()
				group.Go(func() (err error) {
					for err == nil && done.Add(int64(size)) < int64(b.N+size) {
						err = call(b.Context())
					}
					return err
				})
			}
			require.NoError(b, group.Wait())
			b.ReportMetric(float64(ownCPU(b)-own)/float64(b.N), "own-cpu-ns/op")
			b.ReportMetric(float64(serverCPU()-server)/float64(b.N), "server-cpu-ns/op")
		})
	}
	for _, load := range []struct{ callers, size int }{{16, 100}, {64, 1}} {
		run(fmt.Sprint("add-", load.size), load.callers, load.size, func() func(context.Context) error {
			var entries []store.Entry
			return func(ctx context.Context) error {
				entries = traffic.Impressions(entries[:0], load.size)
				_, err := s.Add(ctx, entries)
				return err
			}
		})
	}
	run("load-product", 64, 1, func() func(context.Context) error {
		return func(ctx context.Context) error { return traffic.loadProduct(ctx, s) }
	})
	run("import", 1, 1000, func() func(context.Context) error {
		value := bytes.Repeat([]byte("x"), 400)
		return func(ctx context.Context) error {
			writes := make([]store.Write, 1000)
			for i := range writes {
				key := store.NewKey("default", "product", strconv.FormatUint(rand.Uint64(), 36))
				writes[i].Record = store.Record{Key: key, Version: 1, Value: value}
			}
			_, err := s.Put(ctx, writes)
			return err
		}
	})
}

var weeks = func() (kinds []store.Kind) {
	for week := range 14 {
		kinds = append(kinds, store.Kind(fmt.Sprint("counts-w", 2974-week)))
	}
	return kinds
}()

func (t *Traffic) loadProduct(ctx context.Context, s store.Store) error {
	product := t.products[rand.IntN(len(t.products))]
	if _, err := s.Get(ctx, []store.Key{product.As("product"), product.As("posterior")}); err != nil {
		return err
	}
	keys := make([]store.Key, 0, len(weeks)+1)
	for _, week := range weeks {
		keys = append(keys, product.As(week))
	}
	_, err := s.Tallies(ctx, append(keys, product))
	return err
}

func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
