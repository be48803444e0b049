//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// load is a stream of requests. It is sent from one thread over raw sockets, as wrk does, so that
// it takes as little as it can from the server that shares its cores.
type load struct {
	to          *process
	connections int
	// rate, if set, is how many requests arrive each second whatever the server does. Their latency
	// counts from when they were due. Otherwise each connection sends as soon as it is answered.
	rate  float64
	units int                        // of work in a request; by default 1
	next  func(buffer []byte) []byte // returns the next request, or nil at the end
	// judge says whether bytes are a whole reply, and whether it is a refusal to be counted as such.
	// It panics at a wrong one.
	judge func(reply []byte) (whole, refused bool)
}

type connection struct {
	socket int
	due    time.Time
	reply  []byte
}

func (b *bench) drive(l load, duration time.Duration) result {
	connections, ready, idle := make([]connection, l.connections), make([]unix.EpollEvent, l.connections), []int{}
	epoll := must(unix.EpollCreate1(unix.EPOLL_CLOEXEC))
	defer unix.Close(epoll)
	for i := range connections {
		conn := must(net.Dial("tcp", l.to.address))
		check(must(conn.(*net.TCPConn).SyscallConn()).Control(func(fd uintptr) { connections[i].socket = must(unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)) }))
		defer unix.Close(connections[i].socket)
		check(conn.Close())
		check(unix.SetNonblock(connections[i].socket, false))
		check(unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, connections[i].socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}))
		idle = append(idle, i)
	}
	var latencies []time.Duration
	var sent, refusals int
	request, chunk := make([]byte, 0, 1<<20), make([]byte, 1<<20)
	start := time.Now()
	for sending := true; sending || len(idle) < len(connections); {
		check(b.ctx.Err())
		wait := time.Second
		for sending && len(idle) > 0 {
			due := time.Now()
			if sending = due.Sub(start) < duration; l.rate > 0 {
				due = start.Add(time.Duration(float64(sent) / l.rate * 1e9))
			}
			if early := time.Until(due); early > 0 {
				wait = early
				break
			}
			data := l.next(request)
			if sending = sending && data != nil; sending {
				i := idle[len(idle)-1]
				idle, connections[i].due, sent = idle[:len(idle)-1], due, sent+1
				for len(data) > 0 {
					data = data[must(unix.Write(connections[i].socket, data)):]
				}
			}
		}
		if len(idle) == len(connections) && !sending {
			break
		}
		for _, event := range ready[:await(epoll, ready, wait)] {
			c := &connections[event.Fd]
			n := must(unix.Read(c.socket, chunk))
			if n == 0 {
				panic("the server closed a connection")
			}
			c.reply = append(c.reply, chunk[:n]...)
			whole, refused := l.judge(c.reply)
			if refused {
				refusals++
			} else if whole {
				latencies = append(latencies, time.Since(c.due))
			}
			if whole {
				c.reply, idle = c.reply[:0], append(idle, int(event.Fd))
			}
		}
	}
	slices.Sort(latencies)
	return result{
		perSecond: float64(len(latencies)*cmp.Or(l.units, 1)) / time.Since(start).Seconds(),
		p50:       latencies[len(latencies)/2], p99: latencies[len(latencies)*99/100],
		peak: l.to.peak(), refused: float64(refusals) / float64(sent),
	}
}

// await returns how many sockets are ready, which is none after a signal. The call is raw: if Go's
// runtime saw it block, its monitor would wake every few microseconds, on the server's cores.
func await(epoll int, ready []unix.EpollEvent, wait time.Duration) int {
	timeout := unix.NsecToTimespec(int64(wait))
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT2, uintptr(epoll), uintptr(unsafe.Pointer(&ready[0])), uintptr(len(ready)), uintptr(unsafe.Pointer(&timeout)), 0, 0)
	if errno == unix.EINTR {
		return 0
	} else if errno != 0 {
		panic(errno)
	}
	return int(n)
}

// measure warms the server up first.
func (b *bench) measure(l load) result {
	b.drive(l, b.Each/5)
	return b.drive(l, b.Each)
}

// contender measures a load on a gateway, and then lets the gateway's background work end, which
// would otherwise slow the next contender.
func (b *bench) contender(g gateway, l load) func() result {
	return func() result {
		defer g.settle()
		return b.measure(l)
	}
}

// httpRequest appends a request. With no body it is a GET.
func httpRequest(b []byte, path, key string, body []byte) []byte {
	method := "POST "
	if body == nil {
		method = "GET "
	}
	b = append(append(append(b, method...), path...), " HTTP/1.1\r\nHost: ads.example.com\r\n"...)
	if key != "" {
		b = append(append(append(b, "Authorization: Bearer "...), key...), "\r\n"...)
	}
	b = strconv.AppendInt(append(b, "Content-Type: application/json\r\nContent-Length: "...), int64(len(body)), 10)
	return append(append(b, "\r\n\r\n"...), body...)
}

// expect judges HTTP replies: a 200 whose body holds a text, if any, so many times, or else 429 or 503 with
// Retry-After.
func expect(text string, times int) func([]byte) (whole, refused bool) {
	return func(reply []byte) (whole, refused bool) {
		head, body, found := bytes.Cut(reply, []byte("\r\n\r\n"))
		if !found {
			return false, false
		}
		_, length, _ := bytes.Cut(head, []byte("ength: "))
		length, _, _ = bytes.Cut(length, []byte("\r"))
		if len(body) < must(strconv.Atoi(string(length))) {
			return false, false
		}
		status := string(head[9:12])
		refused = (status == "429" || status == "503") && bytes.Contains(head, []byte("Retry-After"))
		if !refused && (status != "200" || text != "" && bytes.Count(body, []byte(text)) != times) {
			panic(fmt.Sprintf("expected %q %d times in:\n%.1000s", text, times, reply))
		}
		return true, refused
	}
}

// once sends each of some requests in turn, and cycle does so over and over.
func once(requests [][]byte) func([]byte) []byte {
	return func([]byte) (request []byte) {
		if len(requests) > 0 {
			request, requests = requests[0], requests[1:]
		}
		return request
	}
}

func cycle(n int, request func(i int) []byte) func([]byte) []byte {
	requests, i := make([][]byte, n), 0
	for i := range requests {
		requests[i] = request(i)
	}
	return func([]byte) []byte {
		i++
		return requests[i%n]
	}
}
