// Vitrine is a gateway that decides which ad creative to show, and learns from the clicks.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// defaults hold for every command but the demo, whose simulated clicks must neither mix with real
// ones nor fill the disk, and whose uplift should show within minutes.
var defaults = kong.Vars{"data": "vitrine-data", "retention": "720h", "holdout": "0.05"}

type commands struct {
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve   serveCommand   `cmd:"" help:"Run the gateway."`
	Demo    demoCommand    `cmd:"" set:"data=vitrine-demo" set:"retention=2h" set:"holdout=0.2" help:"Run the gateway with a simulated shop and simulated shoppers."` //nolint:staticcheck // kong repeats tags
	Import  importCommand  `cmd:"" help:"Import a product feed, or a table of past counts."`
	Export  exportCommand  `cmd:"" help:"Export every product with its counts and VAM features."`
	Backup  backupCommand  `cmd:"" help:"Archive all data, images and models, also while serving."`
	Restore restoreCommand `cmd:"" help:"Load an archive into an empty --data or --store."`
	Keys    keysCommand    `cmd:"" help:"Make, list and revoke API keys."`
	Setup   setupCommand   `cmd:"" help:"Fetch ONNX Runtime into the user's cache."`
	Train   trainCommand   `cmd:"" help:"Train a model, and export it for serving."`
	Models  modelsCommand  `cmd:"" help:"List, upload, promote and roll back models."`
	Eval    evalCommand    `cmd:"" help:"Measure an exported model through the serving code."`
	Replay  replayCommand  `cmd:"" help:"Compare bandit policies on a log, or on a simulated shop."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once, however long the first one's clean-up takes.
	context.AfterFunc(ctx, stop)

	command := kong.Parse(&commands{}, parserOptions(logger().WithContext(ctx), os.Stdout)...)
	command.FatalIfErrorf(command.Run())
}

func parserOptions(ctx context.Context, out io.Writer) []kong.Option {
	return []kong.Option{
		defaults,
		kong.Vars{"version": version()},
		kong.Name("vitrine"),
		kong.Description("Vitrine decides which ad creative to show, and learns from the clicks."),
		kong.DefaultEnvars("VITRINE"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindTo(out, (*io.Writer)(nil)),
	}
}

// logger writes JSON lines, or at a terminal something easier to read.
func logger() zerolog.Logger {
	var out io.Writer = os.Stderr
	if term.IsTerminal(int(os.Stderr.Fd())) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(out).With().Timestamp().Logger()
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
