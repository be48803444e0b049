package main

import (
	"context"
	"errors"
	"io"
	"iter"

	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam/training"
)

type trainVAMCommand struct {
	vamData
	trainFlags
	Tune      training.Tune `default:"auto" enum:"auto,head,backbone" help:"What to train: head, backbone, or auto, which takes the backbone given a GPU and 5,000 images."`
	TestShare float64       `default:"0.15" help:"Part of the products kept out of training, to measure the model on."`
}

func (c *trainVAMCommand) Run(ctx context.Context, out io.Writer) error {
	if c.Upload != nil && *c.Upload%100 != 0 {
		return errors.New("--upload must be 0 or 100: a VAM takes all of the traffic or none")
	}
	if err := c.checkUpload(ctx, c.clientFlags); err != nil {
		return err
	}
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	var report *training.Report
	err = c.read(ctx, func(log iter.Seq2[dataset.Creative, error]) (err error) {
		report, err = training.VAM(ctx, rt, log, training.Options{
			Out: c.Out, Tune: c.Tune, Epochs: c.Epochs, Seed: c.Seed, TestShare: c.TestShare, Launch: c.launch(),
		})
		return err
	})
	if report == nil {
		return err
	}
	return errors.Join(err, c.deliver(ctx, out, c.clientFlags, report, report.Better))
}
