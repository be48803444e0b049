// Package training makes a VAM from images and their counts, and measures one through the code that
// serves it.
package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"vitrine/exporter"
	"vitrine/internal/fault"
	"vitrine/runtime/dataset"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
	"vitrine/runtime/picture"
	"vitrine/runtime/vam"
)

// Tune says how much of the network is trained.
type Tune string

// The choices. The zero value is Auto.
const (
	Auto     Tune = "auto" // the backbone with a GPU and thousands of images, and otherwise the head
	Head     Tune = "head"
	Backbone Tune = "backbone"
)

// Options say what to train.
type Options struct {
	Out    string // the model's folder
	Tune   Tune
	Epochs int // most passes over the data for the backbone; a head is solved outright
	Seed   int
	// TestShare is the part of the products kept out of training, to measure the model on.
	// With zero there is no measurement; DefaultTestShare suits most logs.
	TestShare float64
	Launch    exporter.Launch
}

// DefaultTestShare leaves most of a log to learn from.
const DefaultTestShare = 0.15

func (o Options) check() error {
	switch {
	case o.Epochs < 0:
		return fault.New(fault.Invalid, "epochs", "must be at least 1")
	case !(0 <= o.TestShare && o.TestShare <= 0.5):
		return fault.New(fault.Invalid, "test-share", "must be from 0 to 0.5")
	}
	if info, err := os.Stat(o.Out); err == nil && !info.IsDir() {
		return fault.New(fault.Invalid, "out", "%s is a file, and a model is a folder", o.Out)
	}
	return nil
}

// VAM trains a model, measures it on products that it has not seen, and only then puts it in
// options.Out with its report. If interrupted, the same call resumes. Under torchrun, the report is
// nil on every machine but the first, which alone gets the model.
func VAM(ctx context.Context, rt *onnx.Runtime, log Log, options Options) (*Report, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	creatives, err := gather(log)
	if err != nil {
		return nil, err
	}
	train, test := split(creatives, options.TestShare, options.Seed)
	job, err := exporter.NewJob(options.Out)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	skipped, err := Append(ctx, job, train, cmp.Or(options.Launch.Log, io.Discard))
	if fault.CodeOf(err) == fault.Invalid {
		return nil, errors.Join(err, job.Remove())
	} else if err != nil {
		return nil, err
	}
	settings := map[string]any{"tune": cmp.Or(options.Tune, Auto), "epochs": options.Epochs, "seed": options.Seed}
	if err := job.Run(ctx, "vitrine_exporter.vam.train", settings, options.Launch); err != nil {
		return nil, err
	}
	files, err := fs.Glob(os.DirFS(job.Out()), "*")
	if err != nil || len(files) == 0 {
		return nil, cmp.Or(err, job.Remove())
	}

	if _, err := model.Seal(job.Out(), model.VAM, files...); err != nil {
		return nil, err
	}
	m, err := vam.Load(rt, os.DirFS(job.Out()))
	if err != nil {
		return nil, err
	}
	defer m.Close()
	report, err := evaluate(ctx, m, test)
	if err != nil {
		return nil, err
	}
	report.Skipped.add(skipped)
	if err := model.WriteReport(job.Out(), report); err != nil {
		return nil, err
	}
	if _, err := model.Publish(job.Out(), options.Out, model.VAM); err != nil {
		return nil, err
	}
	return report, job.Remove()
}

// Append gives a job the arrays pixels, product, impressions and clicks, in the creatives' order,
// in which each product's must lie together. It fails if they are too few to learn from.
func Append(ctx context.Context, job *exporter.Job, creatives []dataset.Creative, log io.Writer) (Skipped, error) {
	var product, impressions, clicks []int64
	var last string
	var products, totalClicks int64
	fmt.Fprintf(log, "Preparing %d images.\n", len(creatives))
	prepare := func(image []byte) (*picture.Pixels, error) {
		pixels := new(picture.Pixels)
		return pixels, picture.Prepare(pixels, image)
	}
	skipped, err := readAll(ctx, creatives, prepare, func(c dataset.Creative, pixels *picture.Pixels) {
		if products == 0 || c.Product != last {
			products, last = products+1, c.Product
		}
		exporter.Append(job, "pixels", pixels[:], picture.Side, picture.Side, 3)
		product = append(product, products-1)
		impressions, clicks = append(impressions, c.Impressions), append(clicks, c.Clicks)
		totalClicks += c.Clicks
	})
	exporter.Append(job, "product", product)
	exporter.Append(job, "impressions", impressions)
	exporter.Append(job, "clicks", clicks)
	switch {
	case err != nil:
		return skipped, err
	case skipped.Images > max(1, len(creatives)/10):
		return skipped, skipped.fault(len(creatives))
	case products < 2:
		return skipped, fault.New(fault.Invalid, "log", "training needs the images of at least 2 products, and has %d", products)
	case totalClicks == 0:
		return skipped, fault.New(fault.Invalid, "log", "there are no clicks to learn from")
	}
	return skipped, nil
}
