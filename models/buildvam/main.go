// Buildvam rebuilds the starter VAM. Run it from the repository's root: go run ./models/buildvam
package main

import (
	"context"
	"log"
	"os"

	"vitrine/exporter"
	"vitrine/runtime/model"
)

func main() {
	if err := build(context.Background(), "models/vam-starter"); err != nil {
		log.Fatal(err)
	}
}

func build(ctx context.Context, out string) error {
	job, err := exporter.NewJob(out)
	if err != nil {
		return err
	}
	defer job.Close()
	if err := job.Run(ctx, "vitrine_exporter.vam.starter", nil, exporter.Launch{Log: os.Stderr}); err != nil {
		return err
	}
	if _, err := model.Publish(job.Out(), out, model.VAM); err != nil {
		return err
	}
	return job.Remove()
}
