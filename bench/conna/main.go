// Conna runs the experiments behind docs/conna.md. Run it from the repository's root.
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/alecthomas/kong"

	"vitrine/runtime/onnx"
)

func main() {
	var commands struct {
		Meals     mealsCommand     `cmd:"" help:"Turn meals.csv into train.jsonl and test.jsonl."`
		Ablation  ablationCommand  `cmd:"" help:"Train variants of Conna on simulated shoppers, and compare them."`
		Newcomers newcomersCommand `cmd:"" help:"Measure how well content places products and slogans that training never saw."`
		Wide      wideCommand      `cmd:"" help:"Train on a vocabulary of 100,000 items."`
		Speed     speedCommand     `cmd:"" help:"Time the served model at the paper's size, beside its plain export."`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindToProvider(func() (*onnx.Runtime, error) { return onnx.Open(onnx.Options{}) }))
	command.FatalIfErrorf(command.Run())
}
