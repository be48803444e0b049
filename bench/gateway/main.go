//go:build linux

// Gateway times each path of a real gateway over HTTP, beside its baseline and its peers, in one
// run on the same cores. It needs Linux 5.11 and redis-server, and runs from the repository's root.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

type bench struct {
	Only    []string      `arg:"" optional:"" help:"Sections to run: ${sections}. By default, the first four."`
	Each    time.Duration `default:"3s" help:"How long each measurement lasts."`
	Rounds  int           `default:"3" help:"How often a path and its baseline take turns."`
	Program string        `default:"bin/vitrine" type:"path"`
	Cache   string        `default:".tools/bench" type:"path" help:"Folder for models, images and the peers' packages."`
	Photos  string        `type:"existingdir" help:"Folder of photos named *.jpg to make the JPEGs from. By default they are drawn."`
	Peers   bool          `default:"true" negatable:"" help:"Time LitServe and Vowpal Wabbit too."`

	EmptyGin  string `hidden:"" help:"Serve the empty route at this address instead."`
	BareConna []int  `hidden:"" help:"Time the plain export instead, with this batch size, these threads and these callers."`

	ctx      context.Context
	cleanups []func()
}

type section struct {
	name string
	run  func(*bench)
}

var sections = []section{
	{"bundles", (*bench).bundles}, {"images", (*bench).images}, {"select", (*bench).selects}, {"events", (*bench).events},
	{"load", (*bench).underLoad}, {"sizes", (*bench).sizes}, {"memory", (*bench).memory},
}

func main() {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	var b bench
	parser := kong.Parse(&b, kong.Vars{"sections": strings.Join(names, ", ")})
	if b.EmptyGin != "" {
		parser.FatalIfErrorf(serveEmptyGin(b.EmptyGin))
	}
	if b.BareConna != nil {
		b.runBareConna()
		return
	}
	if b.Only == nil {
		b.Only = names[:4]
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b.ctx = ctx
	fmt.Println("| what | a second | p50 | p99 | peak memory | against |\n|---|--:|--:|--:|--:|---|")
	for _, name := range b.Only {
		i := slices.Index(names, name)
		if i < 0 {
			parser.Fatalf("there is no section %q", name)
		}
		b.scope(func() { sections[i].run(&b) })
	}
}

// scope stops whatever a function started, also if it panics.
func (b *bench) scope(run func()) {
	before := len(b.cleanups)
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups[before:]) {
			cleanup()
		}
		b.cleanups = b.cleanups[:before]
	}()
	run()
}

// check ends the run, since a figure that follows a failure would mean nothing.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
