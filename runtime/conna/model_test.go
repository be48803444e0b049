package conna

import (
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
	"vitrine/runtime/onnx/onnxtest"
)

// starter loads the starter model, and shelves its whole vocabulary.
func starter(t testing.TB, rt *onnx.Runtime, precision Precision) (*Model, *Shelf) {
	t.Helper()
	m, err := LoadPrecision(rt, models.Conna(), precision)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	v := m.Vocabulary()
	shelf, err := m.Shelf(t.Context(), Items(v.Items), Items(v.Slogans), v.Templates)
	require.NoError(t, err)
	return m, shelf
}

func rank(t *testing.T, m *Model, r Request) Ranking {
	t.Helper()
	ranking, err := m.Rank(t.Context(), r)
	require.NoError(t, err)
	return ranking
}

func slotsOf(r Ranking) [][]Candidate {
	return slices.Concat(r.Items, r.Slogans, [][]Candidate{r.Templates})
}

func TestEveryGraphMatchesPyTorch(t *testing.T) {
	var ref reference
	text, err := fs.ReadFile(models.Conna(), "reference.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &ref))

	for precision, tolerance := range map[Precision]float64{FP32: 1e-5, FP16: 0.005, Int8: 0.06} {
		m, _ := starter(t, onnxtest.Open(t), precision)
		shelf, err := m.Shelf(t.Context(), ref.Products, ref.Slogans, ref.Templates)
		require.NoError(t, err)
		worst, compared := 0.0, 0
		for _, s := range ref.Shoppers {
			for slot, candidates := range slotsOf(rank(t, m, Request{Shelf: shelf, User: s.User, History: s.History, K: 100})) {
				for _, c := range candidates {
					worst, compared = max(worst, math.Abs(float64(c.Score)-s.Scores[slot][c.Index])), compared+1
				}
			}
		}
		t.Logf("%s: %d log-probabilities differ by at most %.2g", precision, compared, worst)
		require.Greater(t, compared, 500)
		require.Less(t, worst, tolerance, precision)
	}
}

func TestAResultDoesNotDependOnItsBatch(t *testing.T) {
	for _, precision := range []Precision{Int8, FP16} {
		var batched atomic.Bool
		rt := onnxtest.OpenWith(t, onnx.Options{Threads: 1, Observer: func(_ string, batch int, _, _ time.Time) {
			batched.CompareAndSwap(false, batch > 1)
		}})
		m, whole := starter(t, rt, precision)
		v := m.Vocabulary()
		part, err := m.Shelf(t.Context(), Items(v.Items[:30]), Items(v.Slogans[2:]), v.Templates)
		require.NoError(t, err)

		rng := rand.New(rand.NewPCG(1, 1))
		requests, together := make([]Request, 200), make([]Ranking, 200)
		for i := range requests {
			requests[i] = Request{Shelf: []*Shelf{whole, part}[i%2], K: len(v.Items)}
			for range rng.IntN(4) {
				requests[i].History = append(requests[i].History, v.Items[rng.IntN(len(v.Items))])
			}
		}
		var group errgroup.Group
		for i, r := range requests {
			group.Go(func() (err error) {
				together[i], err = m.Rank(t.Context(), r)
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.True(t, batched.Load())

		for i, r := range requests {
			alone := rank(t, m, r)
			if precision == Int8 {
				require.Equal(t, alone, together[i])
			}
			// Padding changes the order of rounding.
			require.InDelta(t, alone.Items[0][0].Score, together[i].Items[0][0].Score, 0.01)
		}
	}
}

func TestAResultDoesNotDependOnWhichRowsAreKept(t *testing.T) {
	m, _ := starter(t, onnxtest.Open(t), Int8)
	items, words := m.Vocabulary().Items, m.vocabulary.Words.Names
	products := Items(items)
	for i, word := range words {
		products = append(products, Item{ID: "new " + word, Text: word + " " + words[i/2]})
	}
	ranking := func(keptRows int) Ranking {
		shelf, err := m.shelf(t.Context(), products, nil, nil, keptRows)
		require.NoError(t, err)
		require.Equal(t, keptRows < len(words), shelf.content != nil)
		history := []string{items[0], products[len(products)-1].ID, products[len(products)-2].ID}
		return rank(t, m, Request{Shelf: shelf, History: history, K: len(products) / 2})
	}
	require.Equal(t, ranking(len(products)), ranking(3))
}

func TestWhatIsUnknownIsServed(t *testing.T) {
	m, shelf := starter(t, onnxtest.Open(t), Int8)
	stranger := rank(t, m, Request{Shelf: shelf, K: 3})
	require.Len(t, Assign(stranger.Items, 3), 3)
	require.Equal(t, stranger, rank(t, m, Request{Shelf: shelf, User: "nobody", History: []string{"nothing", ""}, K: 3}))

	foreign, err := m.Shelf(t.Context(), Items([]string{"a", "b", "c", "d"}), Items([]string{"hello"}), []string{"wide"})
	require.NoError(t, err)
	r := rank(t, m, Request{Shelf: foreign, History: []string{"c", "c"}, K: 9})
	require.Len(t, r.Items[0], 4)
	require.Equal(t, 2, r.Items[0][0].Index, "only the history tells these products apart")
	require.Equal(t, []Candidate{{0, 0}}, r.Templates)

	empty, err := m.Shelf(t.Context(), nil, nil, nil)
	require.NoError(t, err)
	for _, slot := range slotsOf(rank(t, m, Request{Shelf: empty, History: m.Vocabulary().Items, K: 3})) {
		require.Empty(t, slot)
	}
}

func TestANewProductIsPlacedByItsContent(t *testing.T) {
	m, _ := starter(t, onnxtest.Open(t), Int8)
	products := []Item{
		{ID: "new-1", Category: "footwear", Text: "Alpine boots"},
		{ID: "new-2", Category: "outdoors", Text: "Alpine lantern"},
	}
	shelf, err := m.Shelf(t.Context(), products, nil, nil)
	require.NoError(t, err)
	for want, kind := range []string{"-boots", "-lantern"} {
		history := slices.DeleteFunc(slices.Clone(m.Vocabulary().Items), func(id string) bool { return !strings.HasSuffix(id, kind) })
		require.Equal(t, want, rank(t, m, Request{Shelf: shelf, History: history, K: 1}).Items[0][0].Index, kind)
	}
}

func TestEligibilityComesBeforeTheCut(t *testing.T) {
	m, shelf := starter(t, onnxtest.Open(t), Int8)
	items := m.Vocabulary().Items
	last := len(items) - 1
	eligible := make([]bool, len(items))
	eligible[last], eligible[last-1] = true, true

	var chosen []int
	for _, c := range Assign(rank(t, m, Request{Shelf: shelf, History: items[:5], Eligible: eligible, K: 3}).Items, 3) {
		chosen = append(chosen, c.Index)
	}
	require.ElementsMatch(t, []int{last, last - 1}, chosen)
}

func TestMisuseIsAnError(t *testing.T) {
	m, shelf := starter(t, onnxtest.Open(t), Int8)
	_, foreign := starter(t, onnxtest.Open(t), FP32)
	for _, r := range []Request{{K: 1}, {Shelf: foreign, K: 1}, {Shelf: shelf}, {Shelf: shelf, K: 1, Eligible: []bool{true}}} {
		_, err := m.Rank(t.Context(), r)
		require.Error(t, err)
	}
	require.NoError(t, m.Close())
	_, err := m.Rank(t.Context(), Request{Shelf: shelf, K: 1})
	require.Equal(t, fault.Unavailable, fault.CodeOf(err))
}

func TestAModelThatIsWholeButWrongIsRefused(t *testing.T) {
	for want, damage := range map[string]struct {
		file   string
		change func([]byte) []byte
	}{
		"from its reference outputs": {"tables.f32", func(b []byte) []byte { return make([]byte, len(b)) }},
		"too short":                  {"tables.f32", func(b []byte) []byte { return b[:len(b)/2] }},
		"load the graph":             {"int8.onnx", func(b []byte) []byte { return b[:len(b)/2] }},
		"has format 99":              {"network.json", func([]byte) []byte { return []byte(`{"format": 99}`) }},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, models.Conna()))
		path := filepath.Join(dir, damage.file)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, damage.change(content), 0o644))
		manifest, err := model.ReadManifest(models.Conna())
		require.NoError(t, err)
		_, err = model.Seal(dir, model.Conna, slices.Collect(maps.Keys(manifest.Files))...)
		require.NoError(t, err)

		_, err = Load(onnxtest.Open(t), os.DirFS(dir))
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Invalid, fault.CodeOf(err))
	}
}

func BenchmarkStarter(b *testing.B) {
	m, shelf := starter(b, onnxtest.Open(b), Int8)
	r := Request{Shelf: shelf, History: m.Vocabulary().Items[:10], K: 8}
	b.ReportAllocs()
	for b.Loop() {
		_, err := m.Rank(b.Context(), r)
		require.NoError(b, err)
	}
}
