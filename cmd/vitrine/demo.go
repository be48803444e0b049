package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"sync"

	"vitrine/server/demo"
)

type demoCommand struct {
	serveFlags
	Traffic float64 `default:"800" placeholder:"RATE" help:"Ads that simulated shoppers see each second; 0 stops them (default: ${default})."`
}

func (c *demoCommand) Run(ctx context.Context, out io.Writer) error {
	g := &gateway{serveFlags: c.serveFlags, simulated: true}
	g.stocking.Store(true)
	if err := g.start(ctx); err != nil {
		return err
	}
	// The key is in the fragment, which browsers send nowhere. One that the user chose is not shown.
	console := g.url + "/"
	if c.APIKey == "" {
		console += "#key=" + url.QueryEscape(g.APIKey)
	}
	fmt.Fprintf(out, "\nThe demo is running. Its shop and its shoppers are simulated.\n\n    %s\n\nStop it with Ctrl-C.\n\n", console)

	ctx, stop := context.WithCancel(ctx)
	var shopping sync.WaitGroup
	defer shopping.Wait()
	defer stop()
	if c.Traffic > 0 {
		shopping.Go(func() { demo.Shop(ctx, g.url, g.APIKey, c.Traffic) })
	}
	if err := demo.Stock(ctx, g.url, g.APIKey); err != nil && ctx.Err() == nil {
		return errors.Join(err, g.close())
	}
	g.stocking.Store(false)
	return g.wait(ctx)
}
