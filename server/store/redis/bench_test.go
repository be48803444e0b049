package redis

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"vitrine/server/store"
	"vitrine/server/store/storetest"
)

func cpuOf(server *storetest.Server) func() time.Duration {
	return func() time.Duration {
		return time.Duration((server.Info("used_cpu_user") + server.Info("used_cpu_sys")) * float64(time.Second))
	}
}

func BenchmarkStore(b *testing.B) {
	server := storetest.StartServer(b)
	storetest.Benchmark(b, open(b, server.URL()), cpuOf(server))
}

// BenchmarkKeyPerEvent is the usual way to count once, for comparison: a pipelined script that
// sets a key for the event and adds to one counter.
func BenchmarkKeyPerEvent(b *testing.B) {
	server := storetest.StartServer(b)
	client, cpu := open(b, server.URL()).client, cpuOf(server)
	script := goredis.NewScript(`if redis.call('SET', KEYS[1], '1', 'NX', 'EX', '604800') then redis.call('HINCRBY', KEYS[2], 'impressions', '1') end return 1`)
	require.NoError(b, script.Load(b.Context(), client).Err())
	before, pipe := cpu(), client.Pipeline()
	for event := range b.N {
		script.EvalSha(b.Context(), pipe, []string{fmt.Sprint("seen:", event), fmt.Sprint("counts:", rand.IntN(10_000))})
		if pipe.Len() == flightSize || event == b.N-1 {
			_, err := pipe.Exec(b.Context())
			require.NoError(b, err)
		}
	}
	b.ReportMetric(float64(cpu()-before)/float64(b.N), "server-cpu-ns/op")
}

// BenchmarkMemory reports what Redis spends on a decision's marks, with three replicas that each
// restart four times, and on a listed record beyond its value.
func BenchmarkMemory(b *testing.B) {
	b.Run("marks", func(b *testing.B) {
		const lives = 3 * 5
		server := storetest.StartServer(b)
		s := open(b, server.URL())
		for range lives {
			traffic := storetest.NewTraffic(100)
			for range b.N/lives/flightSize + 1 {
				_, err := s.Add(b.Context(), traffic.Impressions(nil, min(flightSize, b.N)))
				require.NoError(b, err)
			}
		}
		usage := func(name string) (bytes float64) {
			for _, key := range server.Do("KEYS", "*"+name+"*").([]any) {
				bytes += float64(server.Do("MEMORY", "USAGE", key, "SAMPLES", 0).(int64))
			}
			return bytes
		}
		b.ReportMetric(usage(marksName)/float64(b.N), "B/decision")
		b.ReportMetric(usage(feedName)/1e6, "feed-MB")
	})
	for _, size := range []int{400, 1500} {
		b.Run(fmt.Sprint("record-", size), func(b *testing.B) {
			server := storetest.StartServer(b, "appendonly no")
			s, value := open(b, server.URL()+"?durability=none"), make([]byte, size)
			writes := make([]store.Write, b.N)
			for i := range writes {
				key := store.NewKey("default", "posterior", fmt.Sprint("product-", i))
				writes[i] = store.Write{Record: store.Record{Key: key, Version: 1, Value: value}, Quiet: true}
			}
			before := server.Info("used_memory")
			_, err := s.Put(b.Context(), writes)
			require.NoError(b, err)
			b.ReportMetric((server.Info("used_memory")-before)/float64(b.N)-float64(size), "overhead-B/record")
		})
	}
}
