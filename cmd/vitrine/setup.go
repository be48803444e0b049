package main

import (
	"context"
	"fmt"
	"io"

	"vitrine/runtime/onnx"
)

type setupCommand struct {
	Provider onnx.Provider `default:"cpu" enum:"cpu,cuda" help:"Hardware to fetch the library for: cpu or cuda."`
	Into     string        `placeholder:"DIR" type:"path" help:"Folder to put it in, instead of the user's cache."`
}

func (c *setupCommand) Run(ctx context.Context, out io.Writer) error {
	library, err := onnx.Install(ctx, c.Provider, c.Into)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "ONNX Runtime %s is at %s\n", onnx.Version, library)
	return err
}

// runtimeFlags are shared by the commands that run models.
type runtimeFlags struct {
	Provider    onnx.Provider `default:"cpu" enum:"cpu,cuda" help:"Hardware that models run on: cpu or cuda."`
	OnnxLibrary string        `placeholder:"FILE" type:"path" help:"ONNX Runtime's shared library, if not the one from 'vitrine setup'."`
}

func (f runtimeFlags) options() onnx.Options {
	return onnx.Options{Library: f.OnnxLibrary, Provider: f.Provider}
}
