package main

import (
	"context"
	"io"
	"iter"
	"os"

	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
	"vitrine/runtime/vam/training"
)

type evalVAMCommand struct {
	Model string `required:"" type:"existingdir" placeholder:"DIR" help:"The model's folder."`
	vamData
	reportFlags
}

func (c *evalVAMCommand) Run(ctx context.Context, out io.Writer) error {
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	m, err := vam.Load(rt, os.DirFS(c.Model))
	if err != nil {
		return err
	}
	defer m.Close()
	var report *training.Report
	err = c.read(ctx, func(log iter.Seq2[dataset.Creative, error]) (err error) {
		report, err = training.Evaluate(ctx, m, log)
		return err
	})
	if err != nil {
		return err
	}
	return c.print(out, report)
}
