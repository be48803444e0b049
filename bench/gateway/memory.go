//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// memory measures a million creatives that have all had traffic, and what exactly-once costs.
func (b *bench) memory() {
	b.scope(func() {
		redis := b.redis()
		g := b.gateway(redis.flag())
		g.stock(250_000, 4, true)
		g.settle()
		b.drive(g.selects(250_000), 4*b.Each)
		show("a million creatives, the gateway", result{peak: g.peak()})
		show("the same, Redis", result{peak: must(strconv.ParseInt(redis.InfoMap(b.ctx, "memory").Item("Memory", "used_memory"), 10, 64))})
	})

	const rounds, perRound = 400, 50_000
	redis, zipf := b.redis(), rand.NewZipf(random, 1.1, 1, shopSize-1)
	replicas := []gateway{b.gateway(redis.flag()), b.gateway(redis.flag()), b.gateway(redis.flag())}
	replicas[0].stock(shopSize, 4, false)
	for round := range rounds {
		from, to := &replicas[round%3], replicas[(round+1)%3]
		requests := to.eventRequests(from.decisions(perRound, func() int { return int(zipf.Uint64()) }), 1000)
		b.drive(load{to: to.process, connections: 4, judge: expect(`"accepted":1000,`, 1), next: once(requests)}, time.Hour)
		if round%20 == 19 {
			from.kill()
			*from = b.gateway(redis.flag())
		}
	}
	var marks int64
	for _, key := range must(redis.Keys(b.ctx, "vitrine:*#marks:*").Result()) {
		marks += must(redis.MemoryUsage(b.ctx, key).Result())
	}
	show("marks of 20 million decisions, 3 replicas, 20 restarts", result{peak: marks}, fmt.Sprintf("%.2f bytes a decision", float64(marks)/(rounds*perRound)))
}
