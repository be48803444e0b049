package onnx

import "golang.org/x/sys/unix"

// giveWay has any other thread that wakes take this one's core at once, rather than wait for the end
// of its time slice. A sandbox that forbids it costs only latency.
func giveWay() { _ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0) }
