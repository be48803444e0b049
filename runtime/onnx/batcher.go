package onnx

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"vitrine/internal/fault"
)

// Batching configures a Batcher.
type Batching struct {
	Kind  string // the model's kind, for the observer and for errors
	Size  int    // the most requests in one run
	Queue int    // the most requests that may wait for a run
	// Background is for work that nobody is waiting for. It takes half as many threads, and those
	// give way to any other.
	Background bool
}

// Batcher gathers concurrent requests into runs. It never waits for a batch to fill: an idle worker
// starts at once, and batches form from what arrives while all are busy. Each Batcher has workers
// of its own, so one model never queues behind another.
type Batcher[In, Out any] struct {
	batching Batching
	run      func([]In) ([]Out, error)
	observer func(kind string, batch int, start, end time.Time)
	workers  sync.WaitGroup

	mu     sync.RWMutex // held to send on queue, and exclusively to close it
	queue  chan request[In, Out]
	closed bool
}

type request[In, Out any] struct {
	ctx   context.Context
	input In
	reply chan<- reply[Out]
}

type reply[Out any] struct {
	output Out
	err    error
}

// NewBatcher starts a worker for each of its threads. They call run concurrently, which returns an output for
// each input, in order, and does not keep the slice of inputs.
func NewBatcher[In, Out any](rt *Runtime, batching Batching, run func([]In) ([]Out, error)) *Batcher[In, Out] {
	b := &Batcher[In, Out]{
		batching: batching,
		run:      run,
		observer: rt.options.Observer,
		queue:    make(chan request[In, Out], batching.Queue),
	}
	workers := rt.Threads()
	if batching.Background {
		workers = max(1, workers/2)
	}
	for range workers {
		b.workers.Go(b.work)
	}
	return b
}

// ErrBusy is the fault.Unavailable for an input that finds the queue full.
var ErrBusy = fault.New(fault.Unavailable, "", "the model is too busy; try again shortly")

// Do runs one input. It fails with ErrBusy, or with another fault.Unavailable once the Batcher is closed.
// If ctx ends first, Do returns its error at once; a run may then still be reading the input, so
// the caller must not reuse the input's memory.
func (b *Batcher[In, Out]) Do(ctx context.Context, input In) (Out, error) {
	var none Out
	replies := make(chan reply[Out], 1)
	if err := b.enqueue(request[In, Out]{ctx, input, replies}); err != nil {
		return none, err
	}
	select {
	case r := <-replies:
		return r.output, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Close refuses new requests, answers those that wait, and returns when the last run has ended.
func (b *Batcher[In, Out]) Close() {
	b.mu.Lock()
	if !b.closed {
		b.closed = true
		close(b.queue)
	}
	b.mu.Unlock()
	b.workers.Wait()
}

func (b *Batcher[In, Out]) enqueue(r request[In, Out]) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.closed {
		return fault.New(fault.Unavailable, "", "the %s model has been closed; try again", b.batching.Kind)
	}
	select {
	case b.queue <- r:
		return nil
	default:
		return ErrBusy
	}
}

func (b *Batcher[In, Out]) work() {
	if b.batching.Background {
		runtime.LockOSThread() // for good, since its priority cannot be raised again
		giveWay()
	}
	for first := range b.queue {
		if batch := b.gather(first); len(batch) > 0 {
			b.answer(batch)
		}
	}
}

// gather returns a batch of the first request and those that wait, less any that were given up.
func (b *Batcher[In, Out]) gather(first request[In, Out]) (batch []request[In, Out]) {
	for r, ok := first, true; ok; {
		if r.ctx.Err() == nil {
			batch = append(batch, r)
		}
		if len(batch) == b.batching.Size {
			break
		}
		select {
		case r, ok = <-b.queue:
		default:
			ok = false
		}
	}
	return batch
}

func (b *Batcher[In, Out]) answer(batch []request[In, Out]) {
	inputs := make([]In, len(batch))
	for i, r := range batch {
		inputs[i] = r.input
	}
	start := time.Now()
	outputs, err := b.run(inputs)
	if b.observer != nil {
		b.observer(b.batching.Kind, len(batch), start, time.Now())
	}
	for i, r := range batch {
		if err != nil {
			r.reply <- reply[Out]{err: fmt.Errorf("run the %s model: %w", b.batching.Kind, err)}
		} else {
			r.reply <- reply[Out]{output: outputs[i]}
		}
	}
}
