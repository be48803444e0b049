package journal

import (
	"testing"
	"time"
)

func BenchmarkEncodeEvent(b *testing.B) {
	var record Record = Event{
		Time: time.Now(), Decided: time.Now(), Advertiser: "default", Type: Impression, Decision: "8f3a61c2d94e7b05-1a-3e8f1",
		User: "9f2c41d07be3a856", Product: "sku-1048576", Creative: "red-boots-3fa9c21b07", Propensity: 1.0 / 3, Placement: Single,
	}
	var l line
	for b.Loop() {
		l = record.appendTo(l[:0])
	}
}
