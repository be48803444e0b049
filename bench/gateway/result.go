//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// result is a row of the table. What was not measured is zero.
type result struct {
	perSecond float64
	p50, p99  time.Duration
	peak      int64   // bytes
	refused   float64 // the part of the requests
}

func show(what string, r result, against ...string) {
	cell := func(format string, value float64) string {
		if value == 0 {
			return ""
		}
		return fmt.Sprintf(format, value)
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", what, cell("%.0f", r.perSecond),
		cell("%.2f ms", 1000*r.p50.Seconds()), cell("%.2f ms", 1000*r.p99.Seconds()), cell("%.0f MB", float64(r.peak)/1e6), strings.Join(against, "; "))
}

// series is a contender's result in each round.
type series []result

// inTurn measures contenders one after another, round after round, so that a machine whose speed
// drifts treats them alike.
func (b *bench) inTurn(contenders ...func() result) []series {
	all := make([]series, len(contenders))
	for range b.Rounds {
		for i, measure := range contenders {
			all[i] = append(all[i], measure())
		}
	}
	return all
}

// median returns each figure's median over the rounds, and the highest peak.
func (s series) median() result {
	return result{
		perSecond: middle(column(s, func(r result) float64 { return r.perSecond })),
		p50:       middle(column(s, func(r result) time.Duration { return r.p50 })),
		p99:       middle(column(s, func(r result) time.Duration { return r.p99 })),
		refused:   middle(column(s, func(r result) float64 { return r.refused })),
		peak:      slices.Max(column(s, func(r result) int64 { return r.peak })),
	}
}

// times compares throughputs, and quicker median latencies.
func (s series) times(other series, name string) string {
	return compare(len(s), name, func(i int) float64 { return s[i].perSecond / other[i].perSecond })
}

func (s series) quicker(other series, name string) string {
	return compare(len(s), name, func(i int) float64 { return float64(other[i].p50) / float64(s[i].p50) })
}

// compare gives the median of the rounds' ratios, and their range.
func compare(rounds int, name string, ratio func(round int) float64) string {
	ratios := make([]float64, rounds)
	for i := range ratios {
		ratios[i] = ratio(i)
	}
	return fmt.Sprintf("**%.2f×** %s (%.2f–%.2f)", middle(ratios), name, slices.Min(ratios), slices.Max(ratios))
}

func column[T any](s series, of func(result) T) (values []T) {
	for _, r := range s {
		values = append(values, of(r))
	}
	return values
}

func middle[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}
