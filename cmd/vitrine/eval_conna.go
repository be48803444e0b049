package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"vitrine/runtime/conna"
	"vitrine/runtime/conna/training"
	"vitrine/runtime/onnx"
)

type evalConnaCommand struct {
	Model string `required:"" type:"existingdir" placeholder:"DIR" help:"The model's folder."`
	connaData
	Precision conna.Precision `enum:",int8,fp16,fp32" default:"" help:"Graph to run: int8, fp16 or fp32 (default: the one that serves)."`
	reportFlags
}

func (c *evalConnaCommand) Run(ctx context.Context, out io.Writer) error {
	log, catalog, err := c.read(ctx)
	if err != nil {
		return err
	}
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	m, err := conna.LoadPrecision(rt, os.DirFS(c.Model), cmp.Or(c.Precision, conna.Serves(rt)))
	if err != nil {
		return err
	}
	defer m.Close()
	report, err := training.Evaluate(ctx, m, log, catalog)
	if err != nil {
		return err
	}
	return c.print(out, report)
}
