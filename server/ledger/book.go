// Package ledger turns events into entries that the store counts exactly once, and reads the
// counts back. Counts are the only thing that the gateway learns from, and all that reports show.
package ledger

import (
	"context"
	"iter"
	"strconv"
	"time"

	"vitrine/bandit"
	"vitrine/server/store"
)

// Book is a family of tallies: for each id, one of totals and one for each recent week.
//
// A counter is named [weekday ":"] subject ":" placement arm type, where the placement is s (single)
// or b (in a bundle), the arm p (policy) or h (holdout), and the type i (impression) or c (click).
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

// Keys returns an id's keys for some weeks before the last, for the last, and for its totals.
func (b Book) Keys(advertiser, id string, last, before int) []store.Key {
	totals := b.Totals(advertiser, id)
	keys := make([]store.Key, 0, before+2)
	for week := last - before; week <= last; week++ {
		keys = append(keys, totals.As(b.Week(week)))
	}
	return append(keys, totals)
}

// All returns the keys of everything that is kept for an id.
func (b Book) All(advertiser, id string, now time.Time) []store.Key {
	return b.Keys(advertiser, id, Week(Day(now)), Weeks)
}

func weekExpiry(week int) time.Time { return Midnight((week + 1 + Weeks) * 7) }

// Line is the reading of one counter, so only one of its counts is set.
type Line struct {
	Day      int // 0 in totals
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
			}
			split := name[len(name)-3:]
			line.Subject, line.InBundle, line.Holdout = name[:len(name)-4], split[0] == 'b', split[1] == 'h'
			if split[2] == 'c' {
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

// counter returns the name of a counter in a week's tally. Less its first two bytes, that is its
// name in the totals.
func counter(day int, subject string, inBundle, holdout, click bool) string {
	letter := func(letters string, second bool) byte {
		if second {
			return letters[1]
		}
		return letters[0]
	}
	name := append(make([]byte, 0, 32), byte('0'+day%7), ':')
	name = append(name, subject...)
	return string(append(name, ':', letter("sb", inBundle), letter("ph", holdout), letter("ic", click)))
}

// Period is a span of days, both ends included. The zero Period is all time, undated counts too.
type Period struct{ From, To int }

// Read returns for each id its lines in a period. The books without ids take one id, "".
func (b Book) Read(ctx context.Context, s store.Store, advertiser string, ids []string, period Period) ([][]Line, error) {
	var keys []store.Key
	type place struct{ id, week int }
	var places []place
	for week := Week(period.From); week <= Week(period.To); week++ {
		kind := b.Week(week)
		if period == (Period{}) {
			kind = store.Kind(b)
		}
		for i, id := range ids {
			for _, key := range b.spread(store.NewKey(advertiser, kind, id)) {
				keys, places = append(keys, key), append(places, place{i, week})
			}
		}
	}
	tallies, err := s.Tallies(ctx, keys)
	if err != nil {
		return nil, err
	}
	lines := make([][]Line, len(ids))
	for k, at := range places {
		for line := range Lines(tallies[k], at.week) {
			if period.From <= line.Day && line.Day <= period.To {
				lines[at.id] = append(lines[at.id], line)
			}
		}
	}
	return lines, nil
}

// spread returns the tallies that make up a key. Traffic is counted in the same atomic step as
// the product, so it lies in every shard.
func (b Book) spread(key store.Key) []store.Key {
	if b != Traffic {
		return []store.Key{key}
	}
	keys := make([]store.Key, store.Shards)
	for shard := range keys {
		key.Shard = uint8(shard)
		keys[shard] = key
	}
	return keys
}
