package training

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vitrine/exporter"
	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx/onnxtest"
)

// neighbours is a shop that no rule can learn: whoever looked at one aisle clicks on the next.
func neighbours() (log []dataset.Bundle, catalog dataset.Catalog) {
	const aisles = 4
	stock := func(aisle int) []string {
		return []string{fmt.Sprint(aisle%aisles, "a"), fmt.Sprint(aisle%aisles, "b"), fmt.Sprint(aisle%aisles, "c")}
	}
	for aisle := range aisles {
		for _, id := range stock(aisle) {
			features := make([]float32, aisles)
			features[aisle] = 1
			catalog.Products = append(catalog.Products, conna.Item{ID: id, Text: "thing", Features: features, VAM: "v1"})
		}
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 1000 {
		aisle, clicked := rng.IntN(aisles), i%3 > 0
		next := aisle + map[bool]int{true: 1, false: 2}[clicked]
		b := dataset.Bundle{User: fmt.Sprint(i % 50), History: stock(aisle)[rng.IntN(3):], Items: stock(next), Clicked: clicked}
		rng.Shuffle(3, func(i, j int) { b.Items[i], b.Items[j] = b.Items[j], b.Items[i] })
		if i%10 > 0 { // the rest are bundles of items alone
			b.Slogans, b.Template = []string{fmt.Sprint("slogan ", next%aisles)}, fmt.Sprint("template ", next%2)
		}
		log = append(log, b)
	}
	return log, catalog
}

func TestTwoProcessesTrainAModelThatServes(t *testing.T) {
	rt, out := onnxtest.Open(t), filepath.Join(t.TempDir(), "shop")
	log, catalog := neighbours()
	var progress strings.Builder
	report, err := Conna(t.Context(), rt, dataset.Each(log), Options{
		Out: out, Catalog: catalog, Dim: 16, Epochs: 6,
		Launch: exporter.Launch{Log: &progress, Torchrun: []string{"--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"}},
	})
	require.NoError(t, err, progress.String())
	require.True(t, report.Better, report)
	require.Greater(t, report.Model.HitRatio, 0.9)
	require.EqualValues(t, 1, report.Model.Diversity)
	require.FileExists(t, filepath.Join(out, model.ReportFile))
	siblings, err := os.ReadDir(filepath.Dir(out))
	require.NoError(t, err)
	require.Len(t, siblings, 1, "the job's folder was left behind")

	for _, precision := range []conna.Precision{conna.FP32, conna.FP16, conna.Int8} {
		m, err := conna.LoadPrecision(rt, os.DirFS(out), precision)
		require.NoError(t, err)
		defer m.Close()
		require.Equal(t, report.Version, m.Version())
		require.Equal(t, conna.Slots{Items: 3, Slogans: 1, Templates: 1}, m.Slots())
		require.Equal(t, "v1", m.VAM())

		// Products that only their features tell apart.
		var newcomers []conna.Item
		for aisle := range 4 {
			newcomers = append(newcomers, catalog.Products[3*aisle])
			newcomers[aisle].ID = fmt.Sprint("new ", aisle)
		}
		shelf, err := m.Shelf(t.Context(), newcomers, nil, nil)
		require.NoError(t, err)
		for aisle := range 4 {
			r, err := m.Rank(t.Context(), conna.Request{Shelf: shelf, History: []string{fmt.Sprint(aisle, "c")}, K: 1})
			require.NoError(t, err)
			require.Equal(t, (aisle+1)%4, conna.Assign(r.Items, 1)[0].Index)
		}
	}
}

func TestBadOptionsAreRefusedBeforeTheLogIsRead(t *testing.T) {
	for _, options := range []Options{{Dim: 30}, {Layers: -1}, {Epochs: -1}, {Out: "training_test.go"}} {
		_, err := Conna(t.Context(), nil, nil, options)
		require.Equal(t, fault.Invalid, fault.CodeOf(err))
	}
}

func TestTheReportScoresTheRules(t *testing.T) {
	m, err := conna.Load(onnxtest.Open(t), models.Conna())
	require.NoError(t, err)
	defer m.Close()
	v := m.Vocabulary()
	item := v.Items

	report, err := Evaluate(t.Context(), m, dataset.Each([]dataset.Bundle{
		// The history's best three are 90, and then 70 and 80 by popularity.
		{History: []string{item[90], item[85], item[80], item[70], item[90]}, Items: []string{item[90], item[80], item[70]}, Clicked: true},
		// One of the history, and popularity for the rest.
		{History: []string{"new"}, Items: []string{"new", item[0], item[1]}, Slogans: v.Slogans[1:3], Template: v.Templates[0], Clicked: true},
		{Items: []string{item[5]}},
	}), dataset.Catalog{})
	require.NoError(t, err)
	require.Equal(t, 2, report.Examples)
	require.InDelta(t, (1+5.0/6)/2, report.OwnHistory.HitRatio, 1e-9)
	require.InDelta(t, (0+4.0/6)/2, report.Popularity.HitRatio, 1e-9)
	require.InDelta(t, report.Model.HitRatio-report.OwnHistory.HitRatio, report.Lead, 1e-9)
	require.Contains(t, report.String(), "no better than")
}
