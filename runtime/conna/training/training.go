// Package training makes a Conna model from a log of shown and clicked bundles, and measures one through the
// code that serves it.
package training

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"vitrine/exporter"
	"vitrine/internal/fault"
	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
)

// Options say what to train. Zero sizes are chosen for the data and the machine.
type Options struct {
	Out     string          // the model's folder
	Catalog dataset.Catalog // optional
	Dim     int
	Layers  int
	Epochs  int
	Seed    int
	Launch  exporter.Launch
}

func (o Options) check() error {
	switch {
	case o.Dim < 0 || o.Dim > 1024 || o.Dim%4 != 0:
		return fault.New(fault.Invalid, "dim", "must be a multiple of 4, up to 1024")
	case o.Layers < 0 || o.Layers > 24:
		return fault.New(fault.Invalid, "layers", "must be from 1 to 24")
	case o.Epochs < 0:
		return fault.New(fault.Invalid, "epochs", "must be at least 1")
	}
	if info, err := os.Stat(o.Out); err == nil && !info.IsDir() {
		return fault.New(fault.Invalid, "out", "%s is a file, and a model is a folder", o.Out)
	}
	return nil
}

// Conna trains a model, measures it on a held-out part of the log, and only then puts it in options.Out with
// its report. If interrupted, the same call resumes after the last whole epoch. Under torchrun, the report
// is nil on every machine but the first, which alone gets the model.
func Conna(ctx context.Context, rt *onnx.Runtime, log Log, options Options) (*Report, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	data, err := Prepare(ctx, log, options)
	if err != nil {
		return nil, err
	}
	job, err := exporter.NewJob(options.Out)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	if err := data.Run(ctx, job, "vitrine_exporter.conna.train"); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(job.Out(), "network.json")); errors.Is(err, fs.ErrNotExist) {
		return nil, job.Remove()
	}

	if err := data.Seal(job.Out()); err != nil {
		return nil, err
	}
	report, err := data.measure(ctx, rt, job.Out())
	if err != nil {
		return nil, err
	}
	if err := model.WriteReport(job.Out(), report); err != nil {
		return nil, err
	}
	if _, err := model.Publish(job.Out(), options.Out, model.Conna); err != nil {
		return nil, err
	}
	return report, job.Remove()
}

// Seal makes a model of the files that Python exported to dir.
func (d *Data) Seal(dir string) error {
	vocabulary, err := json.Marshal(&d.vocabulary)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "vocabulary.json"), vocabulary, 0o644); err != nil {
		return err
	}
	files, err := fs.Glob(os.DirFS(dir), "*")
	if err == nil {
		_, err = model.Seal(dir, model.Conna, files...)
	}
	return err
}

func (d *Data) measure(ctx context.Context, rt *onnx.Runtime, dir string) (*Report, error) {
	m, err := conna.Load(rt, os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return evaluate(ctx, m, d.test, d.options.Catalog)
}
