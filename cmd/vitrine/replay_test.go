package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/server/journal"
)

// replayed runs the command, and returns what it printed and the rows of its table.
func replayed(t *testing.T, c replayCommand) (string, [][]string) {
	t.Helper()
	c.Out, c.Seeds, c.Advertiser = filepath.Join(t.TempDir(), "new"), 2, "default"
	var out strings.Builder
	require.NoError(t, c.Run(t.Context(), &out))
	assert.FileExists(t, filepath.Join(c.Out, "replay.svg"))
	text, err := os.ReadFile(filepath.Join(c.Out, "replay.csv"))
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	require.NoError(t, err)
	return out.String(), rows
}

func TestReplayWeighsAJournalByItsPropensities(t *testing.T) {
	dir := t.TempDir()
	j, err := journal.Open(dir, journal.Options{Retention: time.Hour, Now: time.Now})
	require.NoError(t, err)
	for i, e := range []journal.Event{
		{Type: journal.Impression, Creative: "a", Propensity: 0.8},
		{Type: journal.Click, Creative: "b", Propensity: 0.2},
		{Type: journal.Click, Creative: "a", Propensity: 1, Holdout: true},
	} {
		e.Time, e.Decided, e.Decision = time.Now(), time.Now(), fmt.Sprint(i)
		e.Advertiser, e.Product, e.Placement = "default", "p", journal.Single
		require.NoError(t, j.Append(e))
	}
	require.NoError(t, j.Close())

	out, rows := replayed(t, replayCommand{Log: dir, Policies: []string{"uniform"}})
	assert.Contains(t, out, "Impressions: 2.")
	require.Equal(t, "snips", rows[0][11])
	snips, err := strconv.ParseFloat(rows[1][11], 64)
	require.NoError(t, err)
	assert.InDelta(t, 2.5/(2.5+0.625), snips, 1e-9)
}

func TestReplaySimulatesATableAtEachLevel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.txt")
	require.NoError(t, os.WriteFile(path, []byte("1\ta.png\t1\t900\t20\n1\tb.png\t1\t800\t40\n"), 0o600))
	_, rows := replayed(t, replayCommand{Log: path, Impressions: []int64{5000, 100}})
	require.Len(t, rows, 1+2*7)
	assert.Equal(t, []string{"100", "uniform", "1"}, rows[1][:3])
	assert.Equal(t, []string{"5000", "hbm"}, rows[14][:2])
}
