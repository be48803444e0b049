package main

import (
	"context"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/image/draw"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"vitrine/models"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
)

type jpegsCommand struct {
	Photos string `arg:"" type:"existingdir" help:"Folder of photos, named *.jpg, at least 400 pixels a side."`
	Out    string `arg:"" type:"path"`
}

// Run tiles four photos at their own scale. One photo enlarged would have less detail than a real
// 800×800 image, and would decode faster.
func (c *jpegsCommand) Run() error {
	photos, err := readPhotos(c.Photos)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	for n := range len(photos) / 4 {
		img := image.NewRGBA(image.Rect(0, 0, 800, 800))
		for i, photo := range photos[4*n:][:4] {
			draw.Draw(img, image.Rect(0, 0, 400, 400).Add(image.Pt(i%2, i/2).Mul(400)), photo, middle(photo, 1).Min, draw.Src)
		}
		if err := os.WriteFile(filepath.Join(c.Out, fmt.Sprint(n, ".jpg")), encode(img), 0o644); err != nil {
			return err
		}
	}
	return nil
}

type speedCommand struct {
	Images  string  `arg:"" type:"existingdir" help:"Folder of images named *.jpg."`
	Seconds float64 `default:"10"`
}

// Run prints the figures that bench/peers/score_images.py does.
func (c *speedCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	paths, _ := filepath.Glob(filepath.Join(c.Images, "*.jpg"))
	if len(paths) == 0 {
		return fmt.Errorf("%s has no file named *.jpg", c.Images)
	}
	images := make([][]byte, len(paths))
	for i, path := range paths {
		var err error
		if images[i], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	m, err := vam.Load(rt, models.VAM())
	if err != nil {
		return err
	}
	defer m.Close()

	var (
		group     errgroup.Group
		next      atomic.Int64
		mu        sync.Mutex
		latencies []float64
	)
	start, cpuBefore := time.Now(), cpuSeconds()
	for range 2 * runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for sent := time.Now(); sent.Sub(start).Seconds() < c.Seconds; sent = time.Now() {
				if _, err := m.Score(ctx, images[int(next.Add(1))%len(images)]); err != nil {
					return err
				}
				mu.Lock()
				latencies = append(latencies, 1000*time.Since(sent).Seconds())
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	slices.Sort(latencies)
	n := float64(len(latencies))
	return json.MarshalEncode(jsontext.NewEncoder(os.Stdout), map[string]float64{
		"per_second": n / time.Since(start).Seconds(),
		"p50_ms":     stat.Quantile(0.5, stat.Empirical, latencies, nil),
		"p99_ms":     stat.Quantile(0.99, stat.Empirical, latencies, nil),
		"cpu_ms":     1000 * (cpuSeconds() - cpuBefore) / n,
	}, json.Deterministic(true))
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
