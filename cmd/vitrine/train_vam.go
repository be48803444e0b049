package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam/training"
)

type trainVAMCommand struct {
	vamFiles
	trainFlags
	runtimeFlags
	Tune      training.Tune `default:"auto" enum:"auto,head,backbone" help:"What to train: head, backbone, or auto, which takes the backbone given a GPU and 5,000 images."`
	TestShare float64       `default:"0.15" help:"Part of the products kept out of training, to measure the model on."`
}

func (c *trainVAMCommand) Run(ctx context.Context, out io.Writer) error {
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	report, err := training.VAM(ctx, rt, c.log, training.Options{
		Out: c.Out, Tune: c.Tune, Epochs: c.Epochs, Seed: c.Seed, TestShare: c.TestShare, Launch: c.launch(),
	})
	if report == nil {
		return err
	}
	fmt.Fprintf(out, "%sThe model is in %s.\n", report, c.Out)
	return err
}

// vamFiles are the flags that name a user's data for VAM.
type vamFiles struct {
	Log    string `required:"" type:"existingfile" placeholder:"FILE" help:"Table of product_id, image, impressions, clicks."`
	Images string `required:"" type:"existingdir" placeholder:"DIR" help:"Folder that the table's images are in."`
}

func (f vamFiles) log(yield func(dataset.Creative, error) bool) {
	file, err := os.Open(f.Log)
	if err != nil {
		yield(dataset.Creative{}, err)
		return
	}
	defer file.Close()
	for creative, err := range dataset.Creatives(file, f.Images) {
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Log, err)
		}
		if !yield(creative, err) {
			return
		}
	}
}
