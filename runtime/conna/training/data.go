package training

import (
	"cmp"
	"context"
	"math"
	"slices"

	"vitrine/exporter"
	"vitrine/runtime/conna"
	"vitrine/runtime/conna/internal/vocab"
	"vitrine/runtime/dataset"
)

// absent pads histories and bundles.
const absent = -1

// encoderReads is the most slogans and templates that the encoder reads.
var encoderReads = conna.Slots{Slogans: 30, Templates: 10}

// Data is a log, split and numbered for training.
type Data struct {
	options                          Options
	training, validation, test       []example
	users, items, slogans, templates counts // clicks
	slots                            conna.Slots
	vocabulary                       vocab.Vocabulary
	barely                           []bool // for each known bundle, whether it had just enough clicks
	content                          dataset.Catalog
}

// Prepare reads a log. The vocabulary comes from its training part alone, so the held-out parts meet new
// ids as serving will.
func Prepare(ctx context.Context, log Log, options Options) (*Data, error) {
	examples, err := read(ctx, log)
	if err != nil {
		return nil, err
	}
	d := &Data{options: options}
	d.training, d.validation, d.test = split(examples, options.Seed)
	d.learnIDs()
	d.learnBundles()
	v := &d.vocabulary
	d.content = dataset.Catalog{Products: describe(v.Items, options.Catalog.Products), Slogans: describe(v.Slogans, options.Catalog.Slogans)}
	learnContent(v, d.content.Products, d.content.Slogans)
	return d, nil
}

// Run hands the data to a Python module. The examples' arrays hold the training rows, then the validation
// rows, and then the reference's shoppers.
func (d *Data) Run(ctx context.Context, job *exporter.Job, module string) error {
	v := &d.vocabulary
	d.writeTable(job, "users", conna.Items(v.Users.Names), nil)
	d.writeTable(job, "items", d.content.Products, d.items)
	d.writeTable(job, "slogans", d.content.Slogans, d.slogans)
	d.writeTable(job, "templates", conna.Items(v.Templates.Names), d.templates)

	// Drawing a shopper's examples in proportion to 1/√(their number) keeps the few busiest from being
	// all that the model learns.
	weights, bundles := make([]float32, len(d.training)), 1
	for i, e := range d.training {
		weights[i] = float32(1 / math.Sqrt(float64(max(1, d.users[e.User]))))
		bundles = max(bundles, 1+len(e.unclicked))
	}
	exporter.Append(job, "weight", weights)

	shoppers, reference := d.reference()
	for part, examples := range [][]example{d.training, d.validation, shoppers} {
		for chunk := range slices.Chunk(examples, 4096) {
			if err := ctx.Err(); err != nil {
				return err
			}
			d.writeExamples(job, chunk, bundles, part == 0)
		}
	}
	return job.Run(ctx, module, map[string]any{
		"network":    conna.Network{Format: conna.Format, Dim: d.options.Dim, Slots: d.slots, Read: encoderReads},
		"words":      v.Words.Rows(),
		"layers":     d.options.Layers,
		"epochs":     d.options.Epochs,
		"seed":       d.options.Seed,
		"training":   len(d.training),
		"validation": len(d.validation),
		"reference":  reference,
	}, d.options.Launch)
}

func (d *Data) writeTable(job *exporter.Job, name string, items []conna.Item, clicks counts) {
	var popularity, features []float32
	var words []int32
	for _, item := range slices.Concat([]conna.Item{vocab.Unknown: {}}, items) {
		popularity = append(popularity, float32(clicks[item.ID]))
		words = append(words, padded(d.vocabulary.WordRows(item), vocab.MaxWords, vocab.Unknown)...)
		features = append(features, d.vocabulary.Features(item)...)
	}
	exporter.Append(job, name+".clicks", popularity)
	exporter.Append(job, name+".words", words, vocab.MaxWords)
	exporter.Append(job, name+".features", features, len(d.vocabulary.Mean))
}

func (d *Data) writeExamples(job *exporter.Job, examples []example, bundles int, training bool) {
	var users, histories, objects []int32
	var signals []float32
	for _, e := range examples {
		users = append(users, d.vocabulary.Users.Row(e.User))

		var own, history []int32
		if training {
			own = d.ownBundle(e)
		}
		for _, seen := range d.vocabulary.History(e.History, own) {
			if seen.Row != vocab.Unknown {
				history, signals = append(history, seen.Row), append(signals, seen.Signals[:]...)
			}
		}
		histories = append(histories, padded(history, vocab.MaxHistory, absent)...)
		signals = padded(signals, len(histories)*vocab.Signals, 0)

		rows := d.bundleRows(e.Bundle)
		for _, b := range e.unclicked {
			rows = append(rows, d.bundleRows(b)...)
		}
		objects = append(objects, padded(rows, bundles*d.slots.Total(), absent)...)
	}
	exporter.Append(job, "user", users)
	exporter.Append(job, "history", histories, vocab.MaxHistory)
	exporter.Append(job, "signals", signals, vocab.MaxHistory, vocab.Signals)
	exporter.Append(job, "bundles", objects, bundles, d.slots.Total())
}

// bundleRows returns a row for each slot, in the log's order.
func (d *Data) bundleRows(b dataset.Bundle) []int32 {
	rows := func(list vocab.List, slots int, ids ...string) []int32 {
		var rows []int32
		for _, id := range ids {
			rows = append(rows, cmp.Or(list.Row(id), absent))
		}
		return padded(rows, slots, absent)
	}
	v := &d.vocabulary
	return slices.Concat(rows(v.Items, d.slots.Items, b.Items...), rows(v.Slogans, d.slots.Slogans, b.Slogans...),
		rows(v.Templates, d.slots.Templates, b.Template))
}

// padded cuts or extends s to length n.
func padded[T any](s []T, n int, filler T) []T {
	for len(s) < n {
		s = append(s, filler)
	}
	return s[:n]
}

// reference returns the shoppers whose outputs PyTorch is to record, and the rest of reference.json. They are
// made up from the vocabulary, so that no shopper's history is copied into the model.
func (d *Data) reference() ([]example, map[string]any) {
	v := &d.vocabulary
	products := slices.Clone(d.content.Products[:min(24, len(d.content.Products))])
	newcomer := products[0]
	newcomer.ID = ""

	var examples []example
	var shoppers []map[string]any
	for i, length := range []int{0, 1, 7, 20, vocab.MaxHistory} {
		var e example
		if i < len(v.Users.Names) && i%2 == 1 {
			e.User = v.Users.Names[i]
		}
		for j := range length {
			e.History = append(e.History, v.Items.Names[(i+j*j)%min(41, len(v.Items.Names))])
		}
		examples, shoppers = append(examples, e), append(shoppers, map[string]any{"user": e.User, "history": e.History})
	}
	return examples, map[string]any{
		"products":  append(products, newcomer),
		"slogans":   conna.Items(v.Slogans.Names[:min(encoderReads.Slogans, len(v.Slogans.Names))]),
		"templates": v.Templates.Names[:min(encoderReads.Templates, len(v.Templates.Names))],
		"shoppers":  shoppers,
	}
}
