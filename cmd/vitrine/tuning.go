package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneRuntime fits Go's runtime to serving, except where GOGC or GOMAXPROCS is set.
func tuneRuntime() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	// A model's run or a sync keeps its processor for milliseconds. With only two, both can be held
	// while a core is idle and requests wait.
	if procs := runtime.GOMAXPROCS(0); procs <= 2 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(procs + 1)
	}
}

// paceCollector lets garbage grow to half of the live heap, or to 192 MiB if that is more. By default
// a small heap would be collected many times a second under load, and a large one would double.
// It runs again after each collection.
func paceCollector(percent int) {
	const leastGarbage, leastLive = 192 << 20, 8 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	var live uint64
	for _, sample := range samples {
		live += sample.Value.Uint64()
	}
	if next := max(50, int(100*leastGarbage/max(live, leastLive))); next != percent {
		debug.SetGCPercent(next)
		percent = next
	}
	runtime.AddCleanup(new([32]byte), paceCollector, percent)
}
