package redis

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/store"
	"vitrine/server/store/storetest"
)

var rounds = flag.Int("rounds", 1, "how often the fault tests repeat their faults")

// deliver sends events through three stores, and causes each fault in turn.
func deliver(t *testing.T, url string, faults ...func()) {
	delivery := storetest.Deliver(t, open(t, url), open(t, url), open(t, url))
	for range *rounds {
		for _, cause := range faults {
			cause()
			delivery.Await()
		}
	}
	delivery.Check()
}

func TestCrashesAndCuts(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	proxy := storetest.StartProxy(t, server.Addr)
	crash := func() { server.Kill(); server.Start() }
	forget := func() { server.Do("SCRIPT", "FLUSH") }
	deliver(t, "redis://"+proxy.Addr, proxy.CutNext, crash, proxy.CutNext, forget, proxy.CutNext, crash)
	assert.EqualValues(t, 3**rounds, proxy.Cuts.Load())
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	sentinel := storetest.StartSentinel(t)
	storetest.Run(t, open(t, sentinel.URL()))
	deliver(t, sentinel.URL(), sentinel.Failover)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := storetest.StartCluster(t)
	nodes := cluster.Primaries
	_, err := Open(t.Context(), nodes[0].URL())
	require.ErrorContains(t, err, "redis+cluster://")

	storetest.Run(t, open(t, cluster.URL()))
	deliver(t, cluster.URL(),
		func() { cluster.Reshard(nodes[1], nodes[0]) },
		cluster.Failover,
		func() { cluster.Reshard(nodes[0], nodes[1]) },
		func() { nodes[2].Kill(); nodes[2].Start() },
	)
}

func TestWaitsForAReplicaEvenOnADuplicate(t *testing.T) {
	t.Parallel()
	primary, replica := storetest.StartServer(t), storetest.StartServer(t)
	replica.Follow(primary)
	s, events := open(t, primary.URL()), storetest.NewTraffic(1).Impressions(nil, 2)
	_, err := s.Add(t.Context(), events[:1])
	require.NoError(t, err)

	replica.Kill()
	outcomes, err := open(t, primary.URL()+"?replicas=0").Add(t.Context(), events[1:])
	require.NoError(t, err)
	require.Equal(t, []store.Outcome{store.Counted}, outcomes)
	time.Sleep(replicaRecheck) // the store now sees a primary without replicas
	_, err = s.Add(t.Context(), events[1:])
	assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
	assert.ErrorContains(t, err, "0 of 1 replicas")

	replica.Start()
	replica.Follow(primary)
	outcomes, err = s.Add(t.Context(), events[1:])
	require.NoError(t, err)
	assert.Equal(t, []store.Outcome{store.Duplicate}, outcomes)
}

func TestKeepsDeadlinesWhileRedisHangs(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	s, event := open(t, server.URL()), storetest.NewTraffic(1).Impressions(nil, 1)
	keys := []store.Key{event[0].Increments[0].Tally}

	server.Signal(syscall.SIGSTOP)
	for name, call := range map[string]func(context.Context) error{
		"add":     func(ctx context.Context) error { _, err := s.Add(ctx, event); return err },
		"get":     func(ctx context.Context) error { _, err := s.Get(ctx, keys); return err },
		"changes": func(ctx context.Context) error { _, err := s.Changes(ctx, ""); return err },
		"dump":    func(ctx context.Context) error { return s.Dump(ctx, nil) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		start := time.Now()
		assert.Equal(t, fault.Unavailable, fault.CodeOf(call(ctx)), name)
		assert.Less(t, time.Since(start), flightTimeout/2, name)
		cancel()
	}
	server.Signal(syscall.SIGCONT)

	_, err := s.Add(t.Context(), event)
	require.NoError(t, err)
	tallies, err := s.Tallies(t.Context(), keys)
	require.NoError(t, err)
	assert.Equal(t, store.Tally{event[0].Increments[0].Counter: 1}, tallies[0])
}

func TestFullRedisRefusesAWholeEntry(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	s, event := open(t, server.URL()), storetest.NewTraffic(1).Impressions(nil, 1)
	server.Do("CONFIG", "SET", "maxmemory", 1)
	_, err := s.Add(t.Context(), event)
	assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
	assert.ErrorContains(t, err, "OOM")

	server.Do("CONFIG", "SET", "maxmemory", 0)
	assert.Empty(t, storetest.Contents(t, s))
}

func TestATornWriteIsNotReplayedLater(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	s, events := open(t, server.URL()), storetest.NewTraffic(1).Impressions(nil, 2)
	add := func(entries []store.Entry) {
		require.Eventually(t, func() bool { _, err := s.Add(t.Context(), entries); return err == nil }, time.Minute, 10*time.Millisecond)
		for server.Info("aof_rewrite_in_progress") > 0 {
			time.Sleep(10 * time.Millisecond)
		}
	}
	add(events[:1])
	add(events[1:])
	keys := []store.Key{events[1].Increments[0].Tally}
	want, err := s.Tallies(t.Context(), keys)
	require.NoError(t, err)

	dir := server.Do("CONFIG", "GET", "dir").([]any)[1].(string)
	server.Kill()
	files, err := filepath.Glob(filepath.Join(dir, "*", "*.incr.aof"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	info, err := os.Stat(files[0])
	require.NoError(t, err)
	require.NoError(t, os.Truncate(files[0], info.Size()-3)) // in the last EXEC, so the sender had no reply
	server.Start()
	add(events[1:])
	server.Kill()
	server.Start()
	add(events)
	got, err := s.Tallies(t.Context(), keys)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
