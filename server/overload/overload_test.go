package overload

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func refused(g *Gauge, size int64) (part float64) {
	const requests = 20_000
	for range requests {
		if g.Refuses(size) {
			part += 1.0 / requests
		}
	}
	return part
}

func TestOnlyALongWaitBehindACrowdIsOverload(t *testing.T) {
	var g Gauge
	for range 2 * steps {
		g.note(time.Minute, crowd/2)
		g.note(patience/2, 100*crowd)
		require.Zero(t, refused(&g, 1<<20))
	}
	for range 2 * steps {
		g.note(2*patience, 2*crowd)
	}
	assert.InDelta(t, mostOfSmall, refused(&g, 100), 0.03)
	assert.InDelta(t, mostOfLarge, refused(&g, 1<<20), 0.03)
	assert.InDelta(t, mostOfLarge, refused(&g, -1), 0.03, "a body of unknown size")
}

func TestPressureFallsOnceTheProbeGetsThrough(t *testing.T) {
	var g Gauge
	g.pressure.Store(steps)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- g.watch(ctx) }()
	require.Eventually(t, func() bool { return g.pressure.Load() == 0 }, time.Minute, interval)
	require.Empty(t, ended)
	cancel()
	require.NoError(t, <-ended)
}
