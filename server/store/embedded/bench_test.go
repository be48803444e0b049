package embedded

import (
	"testing"
	"time"

	"vitrine/server/store/storetest"
)

func BenchmarkStore(b *testing.B) {
	storetest.Benchmark(b, open(b, tempPath(b)), func() time.Duration { return 0 })
}
