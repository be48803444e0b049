package onnx

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
)

// rig is a Batcher of one worker that doubles numbers, in runs of one second on a fake clock.
type rig struct {
	*Batcher[int, int]
	t       *testing.T
	batches [][]int
	callers sync.WaitGroup
}

var errUnlucky = errors.New("unlucky")

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		double := func(inputs []int) (outputs []int, err error) {
			r.batches = append(r.batches, append([]int{}, inputs...))
			time.Sleep(time.Second)
			for _, n := range inputs {
				if n == 13 {
					return nil, errUnlucky
				}
				outputs = append(outputs, 2*n)
			}
			return outputs, nil
		}
		r.Batcher = NewBatcher(&Runtime{Options{Threads: 1}}, Batching{Kind: "test", Size: 3, Queue: 4}, double)
		defer r.Close()
		test(t, r)
	})
}

// send has each number sent in turn by a caller of its own, which expects an error or else its double.
func (r *rig) send(ctx context.Context, want error, numbers ...int) {
	for _, n := range numbers {
		r.callers.Go(func() {
			got, err := r.Do(ctx, n)
			if assert.ErrorIs(r.t, err, want) && err == nil {
				assert.Equal(r.t, 2*n, got)
			}
		})
		synctest.Wait()
	}
}

func TestBatchesFormOnlyWhileTheWorkersAreBusy(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.send(t.Context(), nil, 1, 2, 3, 4, 5)
		_, err := r.Do(t.Context(), 6)
		assert.Equal(t, fault.Unavailable, fault.CodeOf(err), "the queue is full")
		r.callers.Wait()
		assert.Equal(t, [][]int{{1}, {2, 3, 4}, {5}}, r.batches)
		assert.Equal(t, 3*time.Second, time.Since(start), "no time is spent waiting for a batch to fill")
	})
}

func TestACancelledRequestReturnsAtOnceAndIsNotRun(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start := time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		r.send(ctx, context.Canceled, 1, 2)
		cancel()
		r.callers.Wait()
		assert.Zero(t, time.Since(start))
		r.send(t.Context(), nil, 3)
		r.callers.Wait()
		assert.Equal(t, [][]int{{1}, {3}}, r.batches)
	})
}

func TestAFailedRunFailsItsOwnBatchAlone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.send(t.Context(), nil, 1)
		r.send(t.Context(), errUnlucky, 12, 13, 14)
		r.send(t.Context(), nil, 2)
		r.callers.Wait()
	})
}

func TestCloseAnswersThoseWhoWaitAndOutlastsTheRuns(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.send(t.Context(), nil, 1, 2)
		r.Close()
		assert.Equal(t, 2*time.Second, time.Since(start))
		r.callers.Wait()
		_, err := r.Do(t.Context(), 3)
		assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
	})
}

func TestTwoModelsOverlapEvenOnOneThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		ends, start := map[string]time.Duration{}, time.Now()
		rt := &Runtime{Options{Threads: 1, Observer: func(kind string, batch int, from, to time.Time) {
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, 1, batch)
			assert.Equal(t, start, from)
			ends[kind] = to.Sub(start)
		}}}
		var callers sync.WaitGroup
		for _, kind := range []string{"conna", "vam"} {
			b := NewBatcher(rt, Batching{Kind: kind, Size: 1, Queue: 1}, func(inputs []int) ([]int, error) {
				time.Sleep(time.Second)
				return inputs, nil
			})
			defer b.Close()
			callers.Go(func() {
				_, err := b.Do(t.Context(), 1)
				assert.NoError(t, err)
			})
		}
		callers.Wait()
		require.Equal(t, map[string]time.Duration{"conna": time.Second, "vam": time.Second}, ends)
	})
}
