package state_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/server/state"
	"vitrine/server/state/statetest"
)

func TestUpdatesRaceWithoutLoss(t *testing.T) {
	table := state.Table[int]{Store: statetest.Open(t), Kind: "number"}
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			assert.NoError(t, table.UpdateAll(t.Context(), "a", []string{"x", "y"}, func(_ int, old *int) *int {
				if old == nil {
					return new(1 << writer)
				}
				return new(*old | 1<<writer)
			}))
		})
	}
	writers.Wait()
	rows, err := table.All(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, []int{255, 255}, state.Values(rows))
}

func TestPagesCoverATableOnce(t *testing.T) {
	table := state.Table[int]{Store: statetest.Open(t), Kind: "number"}
	var ids []string
	for i := range 2000 {
		ids = append(ids, fmt.Sprintf("%04d", i))
	}
	require.NoError(t, table.UpdateAll(t.Context(), "a", ids, func(i int, _ *int) *int { return &i }))
	rows, err := table.All(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, ids, state.IDs(rows))
}

// source is what a cache loads from: a number, read at the start of a load that takes a while.
type source struct {
	value, loads atomic.Int64
	delay        atomic.Int64
	failing      atomic.Bool
}

func (s *source) load(context.Context, state.Name, int64) (int64, error) {
	s.loads.Add(1)
	value := s.value.Load()
	time.Sleep(time.Duration(s.delay.Load()))
	if s.failing.Load() {
		return 0, errors.New("failing")
	}
	return value, nil
}

func TestCache(t *testing.T) {
	store, name := statetest.Open(t), state.Name{ID: "x"}
	for title, test := range map[string]func(*testing.T, *source, *state.Cache[int64], func() int64){
		"callers share a load": func(t *testing.T, s *source, _ *state.Cache[int64], get func() int64) {
			var callers sync.WaitGroup
			for range 10 {
				callers.Go(func() { get() })
			}
			callers.Wait()
			assert.EqualValues(t, 1, s.loads.Load())
		},
		"a change during the first load is not missed": func(t *testing.T, s *source, c *state.Cache[int64], get func() int64) {
			c.Prefetch(name)
			synctest.Wait()
			s.value.Store(1)
			c.Invalidate(name)
			assert.EqualValues(t, 1, get())
		},
		"reload does not settle for a load in progress": func(t *testing.T, s *source, c *state.Cache[int64], _ func() int64) {
			c.Prefetch(name)
			synctest.Wait()
			s.value.Store(1)
			values, err := c.Reload(t.Context(), name)
			require.NoError(t, err)
			assert.Equal(t, []int64{1}, values)
		},
		"an aging value serves for under a second": func(t *testing.T, s *source, c *state.Cache[int64], get func() int64) {
			get()
			for value := range int64(3) {
				s.value.Store(value + 1)
				assert.True(t, c.Age(name))
				time.Sleep(500 * time.Millisecond)
				c.Age(name)
				assert.Equal(t, value, get())
				time.Sleep(400 * time.Millisecond)
				assert.Equal(t, value+1, get())
			}
		},
		"aging does not soften an invalidation": func(t *testing.T, s *source, c *state.Cache[int64], get func() int64) {
			get()
			s.value.Store(1)
			c.Age(name)
			c.Invalidate(name)
			c.Age(name)
			assert.EqualValues(t, 1, get())
		},
		"a stale value serves while loading fails": func(t *testing.T, s *source, c *state.Cache[int64], get func() int64) {
			get()
			s.value.Store(1)
			s.failing.Store(true)
			c.Invalidate(name)
			assert.EqualValues(t, 0, get())
			_, err := c.Reload(t.Context(), name)
			require.Error(t, err)
			s.failing.Store(false)
			assert.EqualValues(t, 1, get())
		},
		"a stale value serves while loading is slow": func(t *testing.T, s *source, c *state.Cache[int64], get func() int64) {
			get()
			s.value.Store(1)
			s.delay.Store(int64(time.Second))
			c.Invalidate(name)
			assert.EqualValues(t, 0, get())
			time.Sleep(time.Second)
			assert.EqualValues(t, 1, get())
		},
	} {
		t.Run(title, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := new(source)
				s.delay.Store(int64(10 * time.Millisecond))
				cache := state.NewCache(store, state.CacheOptions[int64]{Load: s.load, Size: 10})
				test(t, s, cache, func() int64 {
					value, err := cache.Get(t.Context(), name)
					assert.NoError(t, err)
					return value
				})
			})
		})
	}
}

func TestCacheIsBoundedByWeight(t *testing.T) {
	cache := state.NewCache(statetest.Open(t), state.CacheOptions[int64]{Load: new(source).load, Size: 1000, Weigh: func(int64) int { return 100 }})
	for i := range 500 {
		_, err := cache.Get(t.Context(), state.Name{ID: fmt.Sprint(i)})
		require.NoError(t, err)
	}
	assert.Eventually(t, func() bool {
		held := 0
		for i := range 500 {
			if _, ok := cache.Held(state.Name{ID: fmt.Sprint(i)}); ok {
				held++
			}
		}
		return held <= 10
	}, 10*time.Second, 10*time.Millisecond)
}
