package redis

import (
	"context"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/server/store"
)

const (
	// flightSize is the number of keys or entries at which a flight takes no more callers, and into
	// which large calls are cut. It keeps a script to a few milliseconds of Redis's one thread.
	flightSize = 1024

	// earlySize is the size at which what a flight costs in itself no longer matters.
	earlySize = 400

	// flightTimeout counts from a flight's first caller, so it also bounds the queue.
	flightTimeout = 5 * time.Second
)

// flight is one pipeline, which several callers share.
type flight struct {
	commands []goredis.Cmder
	posting  *posting // or nil
	size     int
	deadline time.Time

	done     chan struct{}
	outcomes string // of the posting's entries
	err      error
}

// queue gathers callers into flights. One who finds it idle leaves at once, and those who arrive
// meanwhile share the next flight: its system calls, its script and Redis's fsync. That flight
// leaves early if it grows large, so that Redis need not wait for it.
type queue struct {
	send func(context.Context, []goredis.Cmder) error

	mu      sync.Mutex
	waiting []*flight
	flying  int
	closed  bool
	senders sync.WaitGroup
}

// join has board add to the next flight with room, which it returns.
func (q *queue) join(size int, board func(*flight)) (*flight, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, store.ErrClosed
	}
	if n := len(q.waiting); n == 0 || q.waiting[n-1].size >= flightSize {
		q.waiting = append(q.waiting, &flight{deadline: time.Now().Add(flightTimeout), done: make(chan struct{})})
	}
	f := q.waiting[len(q.waiting)-1]
	f.size += size
	board(f)
	if first := q.depart(); first != nil {
		q.senders.Go(func() { q.drain(first) })
	}
	return f, nil
}

// depart returns the flight that may leave now, if there is one. It needs q.mu.
func (q *queue) depart() *flight {
	if len(q.waiting) == 0 || q.flying == 2 || q.flying == 1 && q.waiting[0].size < earlySize {
		return nil
	}
	f := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	q.flying++
	return f
}

func (q *queue) drain(f *flight) {
	for f != nil {
		f.err = unavailable(q.fly(f))
		q.mu.Lock()
		q.flying--
		next := q.depart()
		q.mu.Unlock()
		close(f.done)
		f = next
	}
}

func (q *queue) fly(f *flight) (err error) {
	ctx, cancel := context.WithDeadline(context.Background(), f.deadline)
	defer cancel()
	if f.posting == nil {
		return q.send(ctx, f.commands)
	}
	defer f.posting.release()
	// The posting goes first, so that it is not sent again for the sake of another command.
	add := f.posting.command()
	if err := q.send(ctx, append([]goredis.Cmder{add}, f.commands...)); err != nil {
		return err
	}
	f.outcomes, err = add.Text()
	return err
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.senders.Wait()
}

// errand is a call about many things, which is run a flight at a time in each lane.
type errand struct {
	size   int
	shard  func(i int) uint8
	tied   func(i int) bool // optional: thing i must fly with the one before
	writes bool
	// board adds a lane's share of the things to a flight, and must copy what it needs of them.
	// It may return a function that takes the results, which is called if the flight succeeds.
	board func(l *lane, f *flight, share []int) (land func() error)
}

func (s *Store) run(ctx context.Context, e errand) error {
	for from, to := 0, 0; from < e.size; from = to {
		for to = min(from+flightSize, e.size); to < e.size && e.tied != nil && e.tied(to); {
			to++
		}
		if err := s.runPart(ctx, &e, from, to); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) runPart(ctx context.Context, e *errand, from, to int) (err error) {
	if err := store.Interrupted(ctx); err != nil {
		return err
	}
	var legs [store.Shards]struct {
		share  []int
		flight *flight
		land   func() error
	}
	for i := from; i < to; i++ {
		leg := &legs[int(e.shard(i))%len(s.lanes)]
		if leg.share == nil {
			leg.share = make([]int, 0, 1+(to-from)/len(s.lanes))
		}
		leg.share = append(leg.share, i)
	}
	for i, l := range s.lanes {
		leg, q := &legs[i], &l.reads
		if e.writes {
			q = &l.writes
		}
		if leg.share != nil {
			if leg.flight, err = q.join(len(leg.share), func(f *flight) { leg.land = e.board(l, f, leg.share) }); err != nil {
				return err
			}
		}
	}
	for i := range s.lanes {
		if leg := &legs[i]; leg.flight != nil {
			select {
			case <-ctx.Done():
				return store.Interrupted(ctx)
			case <-leg.flight.done:
			}
			if err = leg.flight.err; err == nil && leg.land != nil {
				err = leg.land()
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// read sends the given commands, each in the lane of its shard.
func read[C goredis.Cmder](ctx context.Context, s *Store, commands []C, shard func(i int) uint8) error {
	return s.run(ctx, errand{size: len(commands), shard: shard, board: func(_ *lane, f *flight, share []int) func() error {
		for _, i := range share {
			f.commands = append(f.commands, commands[i])
		}
		return nil
	}})
}
