// Conna runs the experiments behind docs/conna.md. Run it from the repository's root.
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/alecthomas/kong"
)

func main() {
	var commands struct {
		Meals mealsCommand `cmd:"" help:"Turn meals.csv into train.jsonl and test.jsonl."`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}
