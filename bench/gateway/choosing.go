//go:build linux

package main

import (
	"net/http"
	"os"
	"os/exec"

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

// toEmptyGin returns the same load for that route.
func (b *bench) toEmptyGin(l load) load {
	l.to = b.spawn(func(port string) *exec.Cmd { return exec.Command(os.Args[0], "--empty-gin=127.0.0.1:"+port) })
	return l
}

func (b *bench) selects() {
	g := b.gateway(b.redis().flag())
	g.stock(shopSize, 4, true)
	g.settle()
	single := g.selects(shopSize)
	empty := b.toEmptyGin(single)

	contenders := []func() result{func() result { return b.measure(empty) }, b.contender(g, single), b.contender(g, g.selectBatches())}
	if b.Peers {
		contenders = append(contenders, b.wabbit("choose"))
	}
	all := b.inTurn(contenders...)
	baseline, singles, batches := all[0], all[1], all[2]
	show("an empty Gin route", baseline.median())
	show("`select` on Redis, 10,000 products", singles.median(), singles.times(baseline, "the empty route"))
	show("`select/batch` of 100, decisions", batches.median(), batches.times(baseline, "the empty route"))
	if b.Peers {
		show("Vowpal Wabbit choosing, from a file", all[3].median(), batches.times(all[3], "for `select/batch`"))
	}
}
