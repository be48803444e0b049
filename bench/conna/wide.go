package main

import (
	"context"
	"fmt"
	"os"

	"vitrine/bench/conna/paper"
	"vitrine/exporter"
	"vitrine/runtime/conna/training"
	"vitrine/runtime/onnx"
)

type wideCommand struct {
	Out string `required:"" help:"Folder for the model."`
}

func (c *wideCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	options := training.Options{Out: c.Out, Epochs: 2, Seed: 1, Launch: exporter.Launch{Log: os.Stderr}}
	report, err := training.Conna(ctx, rt, paper.Log(50_000, 20), options)
	if err != nil {
		return err
	}
	fmt.Print(report)
	return nil
}
