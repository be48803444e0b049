package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"vitrine/exporter"
)

type trainCommand struct {
	Conna trainConnaCommand `cmd:"" help:"Train a model that composes bundles."`
	VAM   trainVAMCommand   `cmd:"" help:"Train a model that scores images."`
}

// trainFlags are the flags that training any model takes.
type trainFlags struct {
	Out      string `required:"" type:"path" placeholder:"DIR" help:"Folder for the model, which is named after it."`
	Epochs   int    `help:"Most passes over the data (default: chosen for the data)."`
	Seed     int    `default:"1" help:"Seed of every random choice."`
	Torchrun string `placeholder:"FLAGS" help:"Train under torchrun with these flags, such as --torchrun='--standalone --nproc-per-node=2'."`
	Upload   *int   `placeholder:"PERCENT" help:"Upload the model to the gateway, and give it this share of the traffic; 100 only if it beats the rules."`
}

func (f trainFlags) launch() exporter.Launch {
	return exporter.Launch{Torchrun: strings.Fields(f.Torchrun), Log: os.Stderr}
}

// checkUpload finds out before training whether the upload would be refused.
func (f trainFlags) checkUpload(ctx context.Context, to clientFlags) error {
	switch {
	case f.Upload == nil:
		return nil
	case *f.Upload < 0 || *f.Upload > 100:
		return errors.New("--upload must be from 0 to 100")
	case !to.leadToGateway():
		return fmt.Errorf("there is no gateway in %s to upload to: give its --data or --url", to.Data)
	}
	return to.withClient(ctx, func(gateway *client) error {
		_, err := gateway.models(ctx)
		return err
	})
}

// deliver prints a trained model's report, and uploads the model if that was asked for. Retraining
// is often unattended, so one that is not shown to be better does not replace the live one. It may
// be a canary, which tells more than a log can: a log holds only what the old policy showed.
func (f trainFlags) deliver(ctx context.Context, out io.Writer, to clientFlags, report fmt.Stringer, better bool) error {
	if _, err := fmt.Fprintf(out, "%sThe model is in %s.\n", report, f.Out); err != nil || f.Upload == nil {
		return err
	}
	percent := *f.Upload
	if !better && percent == 100 {
		percent = 0
		fmt.Fprintln(out, "It is stored, but gets no traffic unless you run 'vitrine models promote'.")
	}
	return to.upload(ctx, out, f.Out, filepath.Base(f.Out), percent)
}
