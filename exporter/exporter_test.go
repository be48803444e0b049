package exporter

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vitrine/internal/fault"
)

func TestAnEnvironmentIsBuiltOnceAndWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "vitrine", "python")
	remains := filepath.Join(dir, "half")
	require.Error(t, buildOnce(t.Context(), dir, func() error {
		return errors.Join(os.WriteFile(remains, nil, 0o644), errors.New("interrupted"))
	}))

	var builds atomic.Int32
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			return buildOnce(t.Context(), dir, func() error { builds.Add(1); return nil })
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 1, builds.Load())
	require.NoFileExists(t, remains)
}

func TestOneProcessTrainsAModelAtATime(t *testing.T) {
	out := filepath.Join(t.TempDir(), "shop")
	job, err := NewJob(out)
	require.NoError(t, err)
	defer job.Close()
	_, err = NewJob(out)
	require.Equal(t, fault.Conflict, fault.CodeOf(err))
}

func TestOnlyTheSameJobSharesACheckpoint(t *testing.T) {
	out := filepath.Join(t.TempDir(), "shop")
	describe := func(epochs int, values ...int32) string {
		job, err := NewJob(out)
		require.NoError(t, err)
		defer job.Close()
		Append(job, "pairs", values, 2)
		require.NoError(t, job.describe("module", epochs))
		text, err := os.ReadFile(filepath.Join(job.dir, "job.json"))
		require.NoError(t, err)
		require.Contains(t, string(text), `{"type":"int32","shape":[1,2]}`)
		return regexp.MustCompile(`checkpoint-\w+`).FindString(string(text))
	}
	first := describe(5, 1, 2)
	require.Equal(t, first, describe(5, 1, 2))
	require.NotEqual(t, first, describe(6, 1, 2))
	require.NotEqual(t, first, describe(5, 1, 3))
}
