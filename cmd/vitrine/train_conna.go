package main

import (
	"context"
	"errors"
	"io"

	"vitrine/runtime/conna/training"
	"vitrine/runtime/onnx"
)

type trainConnaCommand struct {
	connaData
	trainFlags
	Dim    int `help:"Width of the network (default: chosen for the data and the machine)."`
	Layers int `help:"Layers in the encoder, and in the decoder (default: chosen likewise)."`
}

func (c *trainConnaCommand) Run(ctx context.Context, out io.Writer) error {
	if err := c.checkUpload(ctx, c.clientFlags); err != nil {
		return err
	}
	log, catalog, err := c.read(ctx)
	if err != nil {
		return err
	}
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	report, err := training.Conna(ctx, rt, log, training.Options{
		Out: c.Out, Catalog: catalog, Dim: c.Dim, Layers: c.Layers, Epochs: c.Epochs, Seed: c.Seed, Launch: c.launch(),
	})
	if report == nil {
		return err
	}
	return errors.Join(err, c.deliver(ctx, out, c.clientFlags, report, report.Better))
}
