// Package vam serves the visual-aware ranking model, which turns an image into a predicted click
// rate and the features that the bandit learns on.
package vam

import (
	"cmp"
	"context"
	"io/fs"
	"math"
	"slices"
	"sync"

	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
	"vitrine/runtime/picture"
)

// Features is how many features an image has.
const Features = 10

// Result is what a model sees in an image.
type Result struct {
	// Score is the predicted click rate, strictly between 0 and 1, and is the mean of Features.
	Score float64
	// Features vary about the score by some 0.3 of it. Those of different versions do not compare.
	Features []float32
}

// Model is a loaded VAM. It is safe for concurrent use.
type Model struct {
	version    string
	session    *onnx.Session
	batcher    *onnx.Batcher[[]byte, outcome]
	background *onnx.Batcher[[]byte, outcome]
	buffers    sync.Pool // of *[]byte, each with room for a full batch
	close      func() error
}

// outcome keeps a bad image's error from the rest of its batch.
type outcome struct {
	result Result
	err    error
}

// plans say how each provider is used. A CPU core is kept as busy by one image as by many.
var plans = map[onnx.Provider]struct {
	graph string
	batch int
}{
	onnx.CPU:  {"int8.onnx", 1},
	onnx.CUDA: {"fp16.onnx", 32},
}

// waitingPerThread is a little over a second's work.
const waitingPerThread = 256

// Load reads a model's folder, and checks that on this machine the model gives the outputs that
// PyTorch gave, which also warms it. A folder that fails is a fault.Invalid.
func Load(rt *onnx.Runtime, fsys fs.FS) (*Model, error) {
	folder, err := model.Open(fsys, model.VAM)
	if err != nil {
		return nil, err
	}
	plan := plans[rt.Provider()]
	session, err := openGraph(rt, folder, plan.graph)
	if err != nil {
		return nil, err
	}
	if err := validate(session, folder); err != nil {
		_ = session.Close() // The model's fault is the one to report.
		return nil, err
	}
	m := &Model{version: folder.Version(), session: session}
	m.buffers.New = func() any { return new(make([]byte, plan.batch*imageSize)) }
	batching := onnx.Batching{Kind: string(model.VAM), Size: plan.batch, Queue: waitingPerThread * rt.Threads()}
	m.batcher = onnx.NewBatcher(rt, batching, m.scoreBatch)
	batching.Background = true
	m.background = onnx.NewBatcher(rt, batching, m.scoreBatch)
	m.close = sync.OnceValue(func() error {
		m.background.Close()
		m.batcher.Close()
		return m.session.Close()
	})
	return m, nil
}

// Version identifies the model's content.
func (m *Model) Version() string { return m.version }

// Score decodes and scores an image. It fails with package picture's faults, or with
// fault.Unavailable when too many images are waiting or the model is closed. If ctx ends first,
// the image may be read for a while yet, and must not be changed.
func (m *Model) Score(ctx context.Context, image []byte) (Result, error) {
	return unpack(m.batcher.Do(ctx, image))
}

// ScoreInBackground is Score on threads that give way to all others, and with a queue of its own.
func (m *Model) ScoreInBackground(ctx context.Context, image []byte) (Result, error) {
	return unpack(m.background.Do(ctx, image))
}

func unpack(o outcome, err error) (Result, error) { return o.result, cmp.Or(err, o.err) }

// Close scores the images that are waiting, and then frees the model.
func (m *Model) Close() error { return m.close() }

const imageSize = len(picture.Pixels{})

// scoreBatch also decodes. Behind the queue, that work is bounded by the threads like the network's,
// and none of it is spent on an image that is then turned away.
func (m *Model) scoreBatch(images [][]byte) ([]outcome, error) {
	buffer := m.buffers.Get().(*[]byte)
	defer m.buffers.Put(buffer)
	outcomes := make([]outcome, len(images))
	var decoded []*outcome
	for i, image := range images {
		next := (*picture.Pixels)((*buffer)[len(decoded)*imageSize:])
		if outcomes[i].err = picture.Prepare(next, image); outcomes[i].err == nil {
			decoded = append(decoded, &outcomes[i])
		}
	}
	if len(decoded) == 0 {
		return outcomes, nil
	}
	results, err := run(m.session, (*buffer)[:len(decoded)*imageSize])
	for i, result := range results {
		decoded[i].result = result
	}
	return outcomes, err
}

// run scores prepared images, laid end to end.
func run(session *onnx.Session, pixels []byte) ([]Result, error) {
	n := len(pixels) / imageSize
	features := make([]float32, n*Features)
	err := session.Run(
		[]onnx.Tensor{onnx.NewTensor(pixels, n, picture.Side, picture.Side, 3)},
		[]onnx.Tensor{onnx.NewTensor(features, n, Features)})
	if err != nil {
		return nil, err
	}
	results := make([]Result, 0, n)
	for f := range slices.Chunk(features, Features) {
		var sum float64
		for _, feature := range f {
			sum += float64(feature)
		}
		results = append(results, Result{sum / Features, f})
	}
	return results, nil
}

// openGraph joins a graph to the weights that all of a model's graphs share: serialised ONNX
// messages merge when they are concatenated.
func openGraph(rt *onnx.Runtime, folder *model.Folder, name string) (*onnx.Session, error) {
	graph, err := folder.File(name)
	if err != nil {
		return nil, err
	}
	weights, err := folder.File("weights.onnx")
	if err != nil {
		return nil, err
	}
	session, err := rt.NewSession(slices.Concat(graph, weights), []string{"pixels"}, []string{"features"})
	if err != nil {
		return nil, model.Broken("%s: %v", name, err)
	}
	return session, nil
}

// reference is what PyTorch made of the images in reference.rgb.
type reference struct {
	Features  [][Features]float64 `json:"features"`
	Tolerance float64             `json:"tolerance"` // on a feature, as a share of the score
}

func validate(session *onnx.Session, folder *model.Folder) error {
	worst, tolerance, err := referenceError(session, folder)
	if err != nil {
		return err
	}
	if !(worst <= tolerance) {
		return model.Broken("on this machine the model's outputs are off by %.3g of the score, where %.3g is allowed", worst, tolerance)
	}
	return nil
}

// referenceError returns the greatest difference from PyTorch's features, as a share of the score.
func referenceError(session *onnx.Session, folder *model.Folder) (worst, tolerance float64, err error) {
	var want reference
	if err := folder.JSON("reference.json", &want); err != nil {
		return 0, 0, err
	}
	pixels, err := folder.File("reference.rgb")
	if err != nil {
		return 0, 0, err
	}
	if len(pixels) == 0 || len(pixels) != len(want.Features)*imageSize {
		return 0, 0, model.Broken("reference.rgb does not hold the %d images of reference.json", len(want.Features))
	}
	results, err := run(session, pixels)
	if err != nil {
		return 0, 0, model.Broken("the model does not run: %v", err)
	}
	for i, got := range results {
		for j, feature := range got.Features {
			worst = max(worst, math.Abs((float64(feature)-want.Features[i][j])/got.Score))
		}
	}
	return worst, want.Tolerance, nil
}
