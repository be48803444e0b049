package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
	"vitrine/runtime/vam/training"
)

type evalVAMCommand struct {
	Model string `required:"" type:"existingdir" placeholder:"DIR" help:"The model's folder."`
	vamData
	JSON bool `help:"Print the report as JSON."`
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
	if c.JSON {
		return json.MarshalEncode(jsontext.NewEncoder(out), report)
	}
	_, err = fmt.Fprint(out, report)
	return err
}
