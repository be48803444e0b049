// Shoplog writes a Conna log and a catalogue from the simulated shop.
package main

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/server/demo/shop"
)

type command struct {
	Out       string  `required:"" help:"Folder for log.jsonl and catalogue.jsonl."`
	Seed      uint64  `default:"1" help:"Seed of what is shown and clicked. The shop and its shoppers do not depend on it."`
	Clicks    int     `default:"20000" help:"Clicked bundles to write."`
	Shoppers  int     `default:"2000" help:"Shoppers who see them."`
	Unclicked float64 `default:"0.2" help:"Share of the unclicked bundles to keep."`
}

func main() {
	ctx := kong.Parse(&command{}, kong.Description("Write a Conna log and a catalogue from the simulated shop."))
	ctx.FatalIfErrorf(ctx.Run())
}

func (c *command) Run() error {
	if c.Clicks < 1 || c.Shoppers < 1 {
		return errors.New("--clicks and --shoppers must be at least 1")
	}
	s := shop.New()

	type entry struct {
		ID       string `json:"id"`
		Title    string `json:"title"`
		Category string `json:"category"`
	}
	var catalogue []entry
	for _, p := range s.Products {
		catalogue = append(catalogue, entry{p.ID, p.Title, p.Category})
	}

	var log []shop.Showing
	rng, clicks := rand.New(rand.NewPCG(0, c.Seed)), 0
	for line := range s.Log(c.Seed, c.Shoppers) {
		if line.Clicked {
			clicks++
		} else if rng.Float64() >= c.Unclicked {
			continue
		}
		if log = append(log, line); clicks == c.Clicks {
			break
		}
	}

	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	return errors.Join(
		writeLines(filepath.Join(c.Out, "catalogue.jsonl"), catalogue),
		writeLines(filepath.Join(c.Out, "log.jsonl"), log),
	)
}

func writeLines[T any](path string, lines []T) error {
	var text bytes.Buffer
	encoder := jsontext.NewEncoder(&text)
	for _, line := range lines {
		if err := json.MarshalEncode(encoder, line); err != nil {
			return err
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
