//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"

	"github.com/gin-gonic/gin"
)

const shopSize = 10_000

// serveEmptyGin is the baseline for choosing: a route that reads and writes small JSON.
func serveEmptyGin(address string) error {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.POST("/v1/select", func(c *gin.Context) {
		var request struct {
			Product string `json:"product_id"`
		}
		if c.BindJSON(&request) == nil {
			c.JSON(http.StatusOK, struct {
				Decision string `json:"decision_id"`
			}{request.Product})
		}
	})
	return engine.Run(address)
}

func (b *bench) selects() {
	g := b.gateway(b.redis().flag())
	g.stock(shopSize, 4, true)
	g.settle()
	single := g.selects(shopSize)
	empty := single
	empty.to = b.spawn(func(port string) *exec.Cmd { return exec.Command(os.Args[0], "--empty-gin=127.0.0.1:"+port) })

	baseline := show("an empty Gin route", b.measure(empty))
	r := b.measure(single)
	show("`select` on Redis, 10,000 products", r, r.times(baseline, "the empty route"))

	r = b.measure(g.selectBatches())
	against := []string{r.times(baseline, "the empty route")}
	if b.Peers {
		against = append(against, r.times(show("Vowpal Wabbit choosing, from a file", b.wabbit("choose")), "Vowpal Wabbit"))
	}
	show("`select/batch` of 100, decisions", r, against...)
}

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
	pipelined := show("`SET NX` and `HINCRBY` in a script, pipelined by 100", b.script(100, 16))
	unpipelined := show("the same, not pipelined", b.script(1, 64))
	var wabbit result
	if b.Peers {
		wabbit = show("Vowpal Wabbit learning, from a file", b.wabbit("learn"))
	}
	for _, store := range []string{"Redis", "the embedded store"} {
		b.scope(func() {
			var flags []string
			if store == "Redis" {
				flags = append(flags, b.redis().flag())
			}
			g := b.gateway(flags...)
			g.stock(shopSize, 4, true)
			// Each decision is used once, so there must be enough for a generous guess at the rate.
			supply := func(perSecond float64) []string {
				defer g.settle()
				return g.decisions(int(1.2*b.Each.Seconds()*perSecond), evenly(shopSize))
			}

			r := b.measure(load{to: g.process, connections: 16, units: 100, judge: expect(`"accepted":100,`, 1), next: once(g.eventRequests(supply(2*pipelined.perSecond), 100))})
			against := []string{r.times(pipelined, "the pipelined script")}
			if b.Peers {
				against = append(against, r.times(wabbit, "Vowpal Wabbit"))
			}
			show("events in batches of 100, on "+store, r, against...)

			r = b.measure(load{to: g.process, connections: 64, judge: expect(`"accepted":1,`, 1), next: once(g.eventRequests(supply(1.5*unpipelined.perSecond), 1))})
			show("single events, on "+store, r, r.times(unpipelined, "the script"))

			var pixels [][]byte
			for _, id := range supply(1.5 * unpipelined.perSecond) {
				pixels = append(pixels, httpRequest(nil, "/t/impression/"+id, "", nil))
			}
			r = b.measure(load{to: g.process, connections: 64, judge: expect("GIF89a", 1), next: once(pixels)})
			show("pixels, on "+store, r, r.times(unpipelined, "the script"))
		})
	}
}
