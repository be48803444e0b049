// Package ledger turns events into entries that the store counts exactly once, and reads the
// counts back. Counts are the only thing that the gateway learns from, and all that reports show.
package ledger

import (
	"iter"
	"strconv"
	"time"

	"vitrine/bandit"
	"vitrine/server/store"
)

// Book is a family of tallies: for each id, one of totals and one for each recent week.
//
// A counter is named subject ":" placement arm type, where the placement is s (single) or b (in a
// bundle), the arm p (policy) or h (holdout), and the type i (impression) or c (click). In a week,
// the name follows weekday ":". A product's totals also hold its open days; see Settle.
type Book string

// The books, by what their ids and subjects are.
const (
	Products  Book = "counts"   // a product; the generation of a creative
	Campaigns Book = "bundles"  // a campaign; a slogan, template or model version
	Traffic   Book = "traffic"  // no id, and weeks alone; the holdout's fraction and a bucket of users
	Arrivals  Book = "arrivals" // no id, and weeks alone; what became of an event
)

// Weeks is how many weeks before the present one are kept by day.
const Weeks = 13

const secondsPerDay = 24 * 60 * 60

// Day returns the number of t's day since the Unix epoch, in UTC.
func Day(t time.Time) int { return int(t.Unix() / secondsPerDay) }

// Midnight returns the start of a day.
func Midnight(day int) time.Time { return time.Unix(int64(day)*secondsPerDay, 0).UTC() }

// Week returns the number of a day's week.
func Week(day int) int { return day / 7 }

// FirstDay returns the earliest day that is still kept.
func FirstDay(now time.Time) int { return (Week(Day(now)) - Weeks) * 7 }

// Totals returns the key of an id's totals.
func (b Book) Totals(advertiser, id string) store.Key {
	return store.NewKey(advertiser, store.Kind(b), id)
}

// Week returns the kind of a week's tallies.
func (b Book) Week(week int) store.Kind { return store.Kind(string(b) + "-w" + strconv.Itoa(week)) }

// All returns the keys of everything that is kept for an id.
func (b Book) All(advertiser, id string, now time.Time) []store.Key {
	keys := []store.Key{b.Totals(advertiser, id)}
	for week := Week(FirstDay(now)); week <= Week(Day(now)); week++ {
		keys = append(keys, keys[0].As(b.Week(week)))
	}
	return keys
}

func weekExpiry(week int) time.Time { return Midnight((week + 1 + Weeks) * 7) }

// Line is the reading of one counter, so only one of its counts is set.
type Line struct {
	Day      int // 0 for a sum over days
	Subject  string
	InBundle bool
	Holdout  bool
	bandit.Counts
}

// Lines reads the tally of a week, or with week 0 of totals.
func Lines(tally store.Tally, week int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for name, n := range tally {
			var line Line
			if week != 0 {
				line.Day, name = week*7+int(name[0]-'0'), name[2:]
			} else {
				line.Day, name = cutOpenDay(name)
			}
			end := name[len(name)-3:]
			line.Subject, line.InBundle, line.Holdout = name[:len(name)-4], end[0] == 'b', end[1] == 'h'
			if end[2] == 'c' {
				line.Clicks = n
			} else {
				line.Impressions = n
			}
			if !yield(line) {
				return
			}
		}
	}
}

// split returns the end of a counter's name, which follows its subject.
func split(inBundle, holdout, click bool) string {
	at := 0
	for _, second := range [...]bool{inBundle, holdout, click} {
		if at *= 2; second {
			at++
		}
	}
	return [...]string{":spi", ":spc", ":shi", ":shc", ":bpi", ":bpc", ":bhi", ":bhc"}[at]
}

// weekday returns the start of the names of a day's counters in its week's tally.
func weekday(day int) string { return "0:1:2:3:4:5:6:"[day%7*2:][:2] }
