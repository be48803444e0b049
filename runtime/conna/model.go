// Package conna composes bundles: from a shopper's history it ranks the products, slogans and templates
// of a campaign for every slot of a bundle, in one pass of a non-autoregressive Transformer.
//
// The ONNX graph holds the Transformer alone. Go looks up the vectors that go in, and scores the
// candidates with the queries that come out, so one graph serves any catalogue and any eligibility.
package conna

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"

	"vitrine/runtime/conna/internal/vocab"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
)

// MaxHistory is how many of a shopper's latest clicks count.
const MaxHistory = vocab.MaxHistory

// Item is a product or a slogan: its ID, and the Category, Text and VAM Features that place it if the
// model has never seen the id. VAM names the version of the Features; those of another are ignored.
type Item = vocab.Item

// Slots says how many objects of each type the model's bundles have. A model trained on bundles of items
// alone has no slots of the other types.
type Slots struct {
	Items     int `json:"items"`
	Slogans   int `json:"slogans"`
	Templates int `json:"templates"`
}

// Total is the number of all slots.
func (s Slots) Total() int { return s.Items + s.Slogans + s.Templates }

// Vocabulary lists the ids that a model was trained on, most clicked first. Do not change the slices.
type Vocabulary struct {
	Items, Slogans, Templates []string
}

// Precision names one of a model's graphs.
type Precision string

// The precisions.
const (
	Int8 Precision = "int8" // serves on the CPU
	FP16 Precision = "fp16" // serves on CUDA
	FP32 Precision = "fp32" // the measure of what the other two lose
)

// Serves returns the precision that suits a runtime's hardware.
func Serves(rt *onnx.Runtime) Precision {
	if rt.Provider() == onnx.CUDA {
		return FP16
	}
	return Int8
}

// Format changes when the files of a Conna model, or the meaning of its signals, do.
const Format = 1

// Network is the content of network.json.
type Network struct {
	Format int   `json:"format"`
	Dim    int   `json:"dim"`
	Slots  Slots `json:"slots"`
	// Read is the most slogans and templates that the encoder reads. It scores any number.
	Read Slots `json:"read"`
}

// Model is a loaded Conna. It is safe for concurrent use.
type Model struct {
	network    Network
	version    string
	vocabulary vocab.Vocabulary
	tables     tables

	// padded says that the graph takes a mask, so that requests of different lengths share a run. The
	// CPU's graphs take none: padding would cost time there, and change the order of rounding.
	padded  bool
	session *onnx.Session
	batcher *onnx.Batcher[Request, Ranking]
	buffers sync.Pool
	close   func() error
}

// Load reads a model's folder, and holds its graph to the outputs that PyTorch gave, which also warms it.
// A folder that cannot serve is a fault.Invalid.
func Load(rt *onnx.Runtime, fsys fs.FS) (*Model, error) {
	return LoadPrecision(rt, fsys, Serves(rt))
}

// LoadPrecision is Load with a choice of graph.
func LoadPrecision(rt *onnx.Runtime, fsys fs.FS, precision Precision) (*Model, error) {
	folder, err := model.Open(fsys, model.Conna)
	if err != nil {
		return nil, err
	}
	m := &Model{version: folder.Version(), padded: precision == FP16}
	if err := folder.JSON("network.json", &m.network); err != nil {
		return nil, err
	}
	if m.network.Format != Format {
		return nil, model.Broken("this Conna has format %d, and this version of Vitrine reads format %d", m.network.Format, Format)
	}
	var reference reference
	graph, err := folder.File(string(precision) + ".onnx")
	if err := cmp.Or(err, folder.JSON("vocabulary.json", &m.vocabulary), folder.JSON("reference.json", &reference)); err != nil {
		return nil, err
	}
	if m.tables, err = readTables(folder, &m.vocabulary, m.network.Dim); err != nil {
		return nil, err
	}

	inputs, batch := []string{"tokens", "signals"}, 16
	if m.padded {
		inputs, batch = append(inputs, "present"), 256
	}
	if m.session, err = rt.NewSession(graph, inputs, []string{"queries", "boosts"}); err != nil {
		return nil, model.Broken("%v", err)
	}
	m.buffers.New = func() any { return new(buffers) }
	m.batcher = onnx.NewBatcher(rt, onnx.Batching{Kind: string(model.Conna), Size: batch, Queue: 1024}, m.rankBatch)
	m.close = sync.OnceValue(func() error {
		m.batcher.Close()
		return m.session.Close()
	})
	if err := m.check(context.Background(), reference, precision); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// Version identifies the model's content.
func (m *Model) Version() string { return m.version }

// Slots returns the shape of the model's bundles.
func (m *Model) Slots() Slots { return m.network.Slots }

// Vocabulary returns the ids that the model was trained on.
func (m *Model) Vocabulary() Vocabulary {
	return Vocabulary{m.vocabulary.Items.Names, m.vocabulary.Slogans.Names, m.vocabulary.Templates.Names}
}

// KnowsUser reports whether the model has a vector of its own for a user.
func (m *Model) KnowsUser(id string) bool { return m.vocabulary.Users.Row(id) != vocab.Unknown }

// VAM returns the version of the VAM whose features the model learnt, or "" if it was not told of one.
func (m *Model) VAM() string { return m.vocabulary.VAM }

// Close answers the requests that wait, and then frees the graph. Later requests are fault.Unavailable.
func (m *Model) Close() error { return m.close() }
