package paper

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/sync/errgroup"

	"vitrine/runtime/conna"
	"vitrine/runtime/onnx"
)

// Setting is a way to run a graph.
type Setting struct{ Batch, Threads, Callers int }

// Timing is the result of calling something in a loop.
type Timing struct {
	Setting
	PerSecond   float64       // bundles
	Median, P99 time.Duration // of a call
	CPU         time.Duration // a bundle, which other work on the machine disturbs least
}

// Bare times the plain export in dir for so long in each of its settings. It returns the setting with the most
// throughput, and the one with the least latency at batch 1.
func Bare(rt *onnx.Runtime, dir string, each time.Duration) (throughput, latency Timing, err error) {
	var alone, loaded []Timing
	cores := runtime.GOMAXPROCS(0)
	for _, threads := range slices.Compact([]int{1, cores}) {
		settings := []Setting{{1, threads, 1}}
		for _, batch := range []int{1, 4, 8, 16, 32} {
			settings = append(settings, Setting{batch, threads, cores / threads})
		}
		timings, err := TimePlain(rt, dir, each, settings...)
		if err != nil {
			return throughput, latency, err
		}
		alone, loaded = append(alone, timings[0]), append(loaded, timings[1:]...)
	}
	return slices.MaxFunc(loaded, func(a, b Timing) int { return cmp.Compare(a.PerSecond, b.PerSecond) }),
		slices.MinFunc(alone, func(a, b Timing) int { return cmp.Compare(a.Median, b.Median) }), nil
}

// TimePlain times the plain export in settings that have the same threads. The runtime shows that the library
// is loaded.
func TimePlain(_ *onnx.Runtime, dir string, each time.Duration, settings ...Setting) ([]Timing, error) {
	session, err := open(Plain(dir), settings[0].Threads)
	if err != nil {
		return nil, err
	}
	defer session.Destroy() //nolint:errcheck // It fails only when called twice.
	timings := make([]Timing, len(settings))
	for i, s := range settings {
		if timings[i], err = Time(each, s.Batch, s.Callers, func(rng *rand.Rand) error { return run(session, rng, s.Batch) }); err != nil {
			return nil, err
		}
		timings[i].Threads = s.Threads
	}
	return timings, nil
}

func open(path string, threads int) (*ort.DynamicAdvancedSession, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // It fails only when called twice.
	if err := options.SetIntraOpNumThreads(threads); err != nil {
		return nil, err
	}
	return ort.NewDynamicAdvancedSession(path, []string{"history"}, []string{"items", "slogans", "templates"}, options)
}

func run(session *ort.DynamicAdvancedSession, rng *rand.Rand, batch int) error {
	rows := make([]int64, batch*conna.MaxHistory)
	for i := range rows {
		rows[i] = rng.Int64N(Items)
	}
	history, err := ort.NewTensor(ort.NewShape(int64(batch), conna.MaxHistory), rows)
	if err != nil {
		return err
	}
	outputs := make([]ort.Value, 3)
	err = session.Run([]ort.Value{history}, outputs)
	for _, value := range append(outputs, history) {
		if value != nil {
			err = errors.Join(err, value.Destroy())
		}
	}
	return err
}

// Time has each caller make a call of so many bundles over and over, after one to warm up.
func Time(duration time.Duration, batch, callers int, call func(*rand.Rand) error) (Timing, error) {
	if err := call(rand.New(rand.NewPCG(0, 0))); err != nil {
		return Timing{}, err
	}
	var (
		group errgroup.Group
		mu    sync.Mutex
		calls []time.Duration
	)
	start, before := time.Now(), cpu()
	for caller := range callers {
		group.Go(func() (err error) {
			rng := rand.New(rand.NewPCG(1, uint64(caller)))
			for began := start; err == nil && began.Sub(start) < duration; began = time.Now() {
				err = call(rng)
				took := time.Since(began)
				mu.Lock()
				calls = append(calls, took)
				mu.Unlock()
			}
			return err
		})
	}
	err := group.Wait()
	slices.Sort(calls)
	bundles := len(calls) * batch
	return Timing{
		Setting: Setting{Batch: batch, Callers: callers}, PerSecond: float64(bundles) / time.Since(start).Seconds(),
		Median: calls[len(calls)/2], P99: calls[len(calls)*99/100], CPU: (cpu() - before) / time.Duration(bundles),
	}, err
}

func cpu() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
