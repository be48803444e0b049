// Package overload notices when requests arrive faster than the cores can answer them.
//
// Such requests wait in their sockets, where no handler can see them. So a byte is sent through a
// pipe, which Go's poller reaches in its turn among those sockets, and its journey is timed.
package overload

import (
	"context"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"vitrine/internal/every"
)

const (
	interval = 50 * time.Millisecond
	// Overload is a wait longer than an ad request is usually given, behind a crowd of requests. Without
	// the crowd, the machine has merely stalled or a few calls are long.
	patience = 100 * time.Millisecond
	crowd    = 256
	// It takes this many readings in a row to go from refusing nothing to refusing the most, and back.
	steps = 8

	// Refusing a small request costs nearly as much as answering it. Those refusals only tell callers to
	// back off, and more of them would eat into what is answered.
	smallRequest = 1 << 10
	mostOfSmall  = 0.1
	mostOfLarge  = 0.75
)

// Gauge decides which requests to refuse. The zero Gauge refuses none until it is Run.
type Gauge struct {
	asked    atomic.Int64
	pressure atomic.Int64 // from 0 to steps
}

// Refuses reports whether a request with a body of some size is to be turned away.
func (g *Gauge) Refuses(size int64) bool {
	g.asked.Add(1)
	pressure, most := g.pressure.Load(), mostOfLarge
	if 0 <= size && size <= smallRequest {
		most = mostOfSmall
	}
	return pressure > 0 && rand.Float64() < most*float64(pressure)/steps
}

// Run takes readings until ctx ends.
func (g *Gauge) Run(ctx context.Context) { every.Run(ctx, time.Second, "watch for overload", g.watch) }

func (g *Gauge) watch(ctx context.Context) error {
	defer g.pressure.Store(0)
	out, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer in.Close()
	arrived := make(chan struct{}, 1)
	go func() {
		defer out.Close()
		defer close(arrived)
		for probe := make([]byte, 1); ; arrived <- struct{}{} {
			if _, err := out.Read(probe); err != nil {
				return
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		sent, before := time.Now(), g.asked.Load()
		if _, err := in.Write([]byte{0}); err != nil {
			return err
		}
		<-arrived
		g.note(time.Since(sent), g.asked.Load()-before)
	}
}

func (g *Gauge) note(waited time.Duration, behind int64) {
	step := int64(-1)
	if waited > patience && behind > crowd {
		step = 1
	}
	g.pressure.Store(min(max(g.pressure.Load()+step, 0), steps))
}
