// Vitrine is a gateway that decides which ad creative to show, and learns from the clicks.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Setup setupCommand `cmd:"" help:"Fetch ONNX Runtime into the user's cache."`
	Train trainCommand `cmd:"" help:"Train a model, and export it for serving."`
	Eval  evalCommand  `cmd:"" help:"Measure an exported model through the serving code."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once, however long the first one's clean-up takes.
	context.AfterFunc(ctx, stop)

	command := kong.Parse(&commands{},
		kong.Name("vitrine"),
		kong.Description("Vitrine decides which ad creative to show, and learns from the clicks."),
		kong.DefaultEnvars("VITRINE"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindTo(os.Stdout, (*io.Writer)(nil)),
	)
	command.FatalIfErrorf(command.Run())
}
