//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strconv"
)

// markAndCount is the baseline for events: a key for each event, and a counter.
const markAndCount = `if redis.call('SET', KEYS[1], 1, 'NX', 'EX', 604800) then redis.call('HINCRBY', KEYS[2], ARGV[1], 1) end return 1`

func (b *bench) script(pipeline, connections int) (r result) {
	b.scope(func() {
		server := b.redis()
		head := fmt.Sprintf("*6\r\n$7\r\nEVALSHA\r\n$40\r\n%s\r\n$1\r\n2\r\n", must(server.ScriptLoad(b.ctx, markAndCount).Result()))
		event, replies := int64(1e11), bytes.Repeat([]byte(":1\r\n"), pipeline)
		r = b.measure(load{
			to: server.process, connections: connections, units: pipeline,
			next: func(request []byte) []byte {
				for range pipeline {
					event++
					request = strconv.AppendInt(append(append(request, head...), "$17\r\nseen:"...), event, 10)
					request = strconv.AppendInt(append(request, "\r\n$10\r\nitem:"...), 10_000+random.Int64N(shopSize), 10)
					request = append(request, "\r\n$1\r\nc\r\n"...)
				}
				return request
			},
			judge: func(reply []byte) (whole, refused bool) {
				if !bytes.HasPrefix(replies, reply) {
					panic(string(reply))
				}
				return len(reply) == len(replies), false
			},
		})
	})
	return r
}

func (b *bench) events() {
	b.scope(func() { b.eventsOn("Redis", b.redis().flag()) })
	b.scope(func() { b.eventsOn("the embedded store") })
}

func (b *bench) eventsOn(store string, flags ...string) {
	g := b.gateway(flags...)
	g.stock(shopSize, 4, true)
	g.settle()
	var last result // of the script, from which to guess how many decisions a round can use up
	script := func(pipeline, connections int) func() result {
		return func() result {
			last = b.script(pipeline, connections)
			return last
		}
	}
	reporting := func(l load, times float64, requests func(decisions []string) [][]byte) func() result {
		return func() result {
			l.to, l.next = g.process, once(requests(g.decisions(int(times*last.perSecond*b.Each.Seconds()), evenly(shopSize))))
			g.settle()
			return b.contender(g, l)()
		}
	}

	contenders := []func() result{
		script(100, 16),
		reporting(load{connections: 16, units: 100, judge: expect(`"accepted":100,`, 1)}, 4, func(ids []string) [][]byte { return g.eventRequests(ids, 100) }),
	}
	if b.Peers {
		contenders = append(contenders, b.wabbit("learn"))
	}
	all := b.inTurn(contenders...)
	show("`SET NX` and `HINCRBY` in a script, pipelined by 100", all[0].median())
	show("events in batches of 100, on "+store, all[1].median(), all[1].times(all[0], "the script"))
	if b.Peers {
		show("Vowpal Wabbit learning, from a file", all[2].median(), all[1].times(all[2], "for those batches"))
	}

	// With few connections, both sides mostly wait for the disk; with many, for the cores.
	for _, connections := range []int{64, 256} {
		all = b.inTurn(
			script(1, connections),
			reporting(load{connections: connections, judge: expect(`"accepted":1,`, 1)}, 2, func(ids []string) [][]byte { return g.eventRequests(ids, 1) }),
			reporting(load{connections: connections, judge: expect("GIF89a", 1)}, 2, pixelRequests),
		)
		show(fmt.Sprintf("that script, not pipelined, on %d connections", connections), all[0].median())
		show("single events, on "+store, all[1].median(), all[1].times(all[0], "the script"))
		show("pixels, on "+store, all[2].median(), all[2].times(all[0], "the script"))
	}
}

func pixelRequests(decisions []string) (requests [][]byte) {
	for _, id := range decisions {
		requests = append(requests, httpRequest(nil, "/t/impression/"+id, "", nil))
	}
	return requests
}
