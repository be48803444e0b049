package journal_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/fault"
	"vitrine/internal/testkit"
	"vitrine/server/journal"
)

var noon = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func single(kind journal.Type, decision int) journal.Event {
	return journal.Event{
		Time: minute(decision + 1), Decided: minute(decision), Advertiser: "shop", Type: kind, Decision: "d" + strconv.Itoa(decision),
		User: "9f2c41d07be3a856", Product: "boots", Creative: "side", Propensity: 0.25, Placement: journal.Single,
	}
}

func bundle(decision int, user string) journal.Bundle {
	return journal.Bundle{
		Time: minute(decision), Advertiser: "shop", Decision: "d" + strconv.Itoa(decision), Campaign: "spring", User: user,
		History: []string{"scarf", "say \"é\"\n"}, Items: []string{"boots", "hat", "coat"}, Slogans: []string{"warm", "new"},
		Template: "wide", Propensity: 0.9, Model: "3b1f", Source: "model", Holdout: true,
	}
}

// onBundle is an event on a bundle's product, or on the whole if the product is empty.
func onBundle(kind journal.Type, decision int, product string) journal.Event {
	e := single(kind, decision)
	e.Placement, e.Campaign, e.Product, e.Slot = journal.InBundle, "spring", product, 1
	if product == "" {
		e.Creative, e.Propensity = "", 0
	}
	return e
}

// write returns the one file of a new journal in dir.
func write(t require.TestingT, dir string, records ...journal.Record) string {
	j, err := journal.Open(dir, journal.Options{})
	require.NoError(t, err)
	require.NoError(t, j.Append(records...))
	require.NoError(t, j.Close())
	files := filesIn(t, dir)
	require.Len(t, files, 1)
	return files[0]
}

func filesIn(t require.TestingT, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return files
}

func source(paths ...string) journal.Source { return journal.Source{Advertiser: "shop", Paths: paths} }

// outcomes gives each impression as "minute product clicked".
func outcomes(t require.TestingT, paths ...string) (all []string) {
	showings, err := source(paths...).Impressions(context.Background())
	require.NoError(t, err)
	for _, s := range showings {
		all = append(all, fmt.Sprint(s.Time.Sub(noon).Minutes(), " ", s.Product, " ", s.Clicked))
	}
	return all
}

func TestFormat1IsWrittenAndRead(t *testing.T) {
	const fixture = "testdata/format-1.jsonl"
	held := single(journal.Impression, 1)
	held.Holdout = true
	written, err := os.ReadFile(write(t, t.TempDir(),
		held, bundle(2, "ann"), onBundle(journal.Click, 2, "hat"), bundle(3, "bob"), onBundle(journal.Click, 3, ""),
		journal.Forget{Time: minute(9), Advertiser: "shop", User: "bob"}))
	require.NoError(t, err)
	want, err := os.ReadFile(fixture)
	require.NoError(t, err)
	require.Equal(t, string(want), string(written))

	showings, err := source(fixture).Impressions(t.Context())
	require.NoError(t, err)
	require.EqualExportedValues(t, []journal.Showing{
		{Time: minute(1), Product: "boots", Creative: "side", User: held.User, Propensity: 0.25, Holdout: true},
		{Time: minute(2), Product: "hat", Creative: "side", User: held.User, Propensity: 0.25, Clicked: true},
	}, showings)
	examples, err := source(fixture).Examples(t.Context(), noon)
	require.NoError(t, err)
	require.Equal(t, []journal.Example{{Bundle: bundle(2, "ann"), Clicked: true}}, examples)
}

func TestReadingIgnoresOrderRepeatsAndReplicas(t *testing.T) {
	foreign, foreignForget := single(journal.Click, 1), journal.Forget{Time: minute(99), Advertiser: "rival", User: "ann"}
	foreign.Advertiser = "rival"
	records := []journal.Record{
		foreign, foreignForget,
		single(journal.Impression, 1),
		single(journal.Impression, 2), single(journal.Click, 2),
		single(journal.Click, 3),
		bundle(4, "ann"), // never shown
		bundle(5, "ann"), onBundle(journal.Impression, 5, "hat"), onBundle(journal.Impression, 5, "coat"), onBundle(journal.Click, 5, "hat"),
		bundle(6, "bob"), onBundle(journal.Click, 6, ""), // forgotten
		journal.Forget{Time: minute(7), Advertiser: "shop", User: "bob"}, journal.Forget{Time: minute(99), Advertiser: "shop"},
		bundle(8, "bob"), onBundle(journal.Impression, 8, ""),
		bundle(20, ""), onBundle(journal.Impression, 20, ""), // may yet be clicked
		bundle(21, ""), onBundle(journal.Click, 21, ""),
	}
	root, runs := t.TempDir(), 0
	testkit.Check(t, func(t *rapid.T) {
		runs++
		dir := filepath.Join(root, strconv.Itoa(runs))
		all := rapid.Permutation(slices.Concat(records, rapid.SliceOf(rapid.SampledFrom(records)).Draw(t, "repeats"))).Draw(t, "order")
		cut := rapid.IntRange(1, len(all)-1).Draw(t, "cut")
		write(t, filepath.Join(dir, "a"), all[:cut]...)
		write(t, filepath.Join(dir, "b", "journal"), all[cut:]...)

		got := outcomes(t, dir)
		require.Equal(t, []string{"1 boots false", "2 boots true", "3 boots true"}, got[:3])
		require.ElementsMatch(t, []string{"5 hat true", "5 coat false"}, got[3:])
		examples, err := source(dir).Examples(context.Background(), minute(10))
		require.NoError(t, err)
		require.Equal(t, []journal.Example{{bundle(5, "ann"), true}, {bundle(8, "bob"), false}, {bundle(21, ""), true}}, examples)
	})
}

func TestAFileCutAnywhereKeepsItsWholeLines(t *testing.T) {
	path := write(t, t.TempDir(), single(journal.Click, 1), single(journal.Click, 2))
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for size := range whole {
		zeros := make([]byte, size%2*64) // as a power cut may leave
		require.NoError(t, os.WriteFile(path, slices.Concat(whole[:size], zeros), 0o600))
		kept := bytes.Count(whole[:size+1-size%2], []byte("\n"))
		require.Len(t, outcomes(t, path), kept, "cut at %d", size)
	}
}

func TestWhatIsNotAJournalIsRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := source(dir).Impressions(t.Context())
	require.ErrorContains(t, err, "there are no journal files in")
	for text, want := range map[string]string{
		"product_id,clicks\n":              "is not a journal",
		`{"user_id":"ann","items":["a"]}`:  "is not a journal",
		`{"v":2,"type":"click","time":""}`: "line 1 has format 2",
	} {
		path := filepath.Join(dir, "log")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := source(path).Impressions(t.Context())
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Invalid, fault.CodeOf(err))
	}
}

func TestFilesRotateAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		notes := filepath.Join(dir, "notes.jsonl")
		require.NoError(t, os.WriteFile(notes, nil, 0o600))
		j, err := journal.Open(dir, journal.Options{Retention: 2 * time.Hour})
		require.NoError(t, err)
		defer j.Close()

		require.NoError(t, j.Append(single(journal.Click, 0)))
		time.Sleep(59 * time.Minute)
		require.NoError(t, j.Append(single(journal.Click, 59)))
		time.Sleep(2 * time.Minute)
		require.NoError(t, j.Append(single(journal.Click, 61)))
		time.Sleep(118 * time.Minute)
		require.Len(t, outcomes(t, dir), 3, "no record goes before its time")
		time.Sleep(3 * time.Minute)
		require.Equal(t, []string{"61 boots true"}, outcomes(t, dir))
		time.Sleep(time.Hour + time.Second)
		require.Equal(t, []string{notes}, filesIn(t, dir), "an idle journal empties too")
	})
}

func TestConcurrentAppendsAreReadableAtOnce(t *testing.T) {
	dir := t.TempDir()
	var seconds atomic.Int64
	j, err := journal.Open(dir, journal.Options{Now: func() time.Time { return noon.Add(time.Duration(seconds.Add(10)) * time.Second) }})
	require.NoError(t, err)
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			for i := range 200 {
				if err := j.Append(single(journal.Impression, w*200+i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	require.Len(t, outcomes(t, dir), 1600)
	require.Greater(t, len(filesIn(t, dir)), 3)

	huge := bundle(1, strings.Repeat("x", 5<<20))
	require.Equal(t, fault.TooLarge, fault.CodeOf(j.Append(huge)))
	require.NoError(t, j.Close())
	require.Equal(t, fault.Unavailable, fault.CodeOf(j.Append(single(journal.Click, 1))))
}

func TestCallersShareAPageAndItsFate(t *testing.T) {
	dir := t.TempDir()
	j, err := journal.Open(dir, journal.Options{})
	require.NoError(t, err)
	first, second := j.Stage(single(journal.Impression, 1)), j.Stage(single(journal.Impression, 2))
	require.NoError(t, second.Write())
	require.Len(t, outcomes(t, dir), 2)

	third, fourth := j.Stage(single(journal.Impression, 3)), j.Stage(single(journal.Impression, 4))
	require.NoError(t, j.Close())
	require.Error(t, third.Write())
	require.Error(t, fourth.Write())
	require.NoError(t, first.Write())
	require.Len(t, outcomes(t, dir), 2)
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{1, 100} {
		b.Run(fmt.Sprint(size, " a call"), func(b *testing.B) {
			j, err := journal.Open(b.TempDir(), journal.Options{})
			require.NoError(b, err)
			defer j.Close()
			event := single(journal.Impression, 1)
			event.Propensity = 1.0 / 3
			records := slices.Repeat([]journal.Record{event}, size)
			for b.Loop() {
				if err := j.Append(records...); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/record")
		})
	}
}

func BenchmarkImpressions(b *testing.B) {
	records := make([]journal.Record, 100_000)
	for i := range records {
		records[i] = single(journal.Impression, i)
	}
	path := write(b, b.TempDir(), records...)
	for b.Loop() {
		if _, err := source(path).Impressions(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
