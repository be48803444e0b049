package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/runtime/conna"
	"vitrine/runtime/conna/training"
	"vitrine/runtime/onnx"
)

type evalConnaCommand struct {
	Model string `required:"" type:"existingdir" placeholder:"DIR" help:"The model's folder."`
	connaData
	Precision conna.Precision `enum:",int8,fp16,fp32" default:"" help:"Graph to run: int8, fp16 or fp32 (default: the one that serves)."`
	JSON      bool            `help:"Print the report as JSON."`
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
	if c.JSON {
		return json.MarshalEncode(jsontext.NewEncoder(out), report)
	}
	_, err = fmt.Fprint(out, report)
	return err
}
