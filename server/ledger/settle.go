package ledger

import (
	"context"
	"strconv"
	"strings"
	"time"

	"vitrine/server/state"
	"vitrine/server/store"
)

const openMark = "@"

// openDay returns the start of the names of an open day's counters.
func openDay(day int) string { return openMark + strconv.Itoa(day) + ":" }

// cutOpenDay returns the day of a counter in the totals, which is 0 if it is settled, and the rest
// of its name.
func cutOpenDay(name string) (day int, rest string) {
	if name, open := strings.CutPrefix(name, openMark); open {
		digits, rest, _ := strings.Cut(name, ":")
		day, _ = strconv.Atoi(digits) // openDay wrote it
		return day, rest
	}
	return 0, name
}

// Settled sums the settled counters of a product's totals. They only grow, and its weeks change
// only when they do.
func Settled(totals store.Tally) (sum int64) {
	for name, n := range totals {
		if !strings.HasPrefix(name, openMark) {
			sum += n
		}
	}
	return sum
}

// Settle closes products' days before today.
//
// An event counts towards a product's totals and towards its day. To spare the store one of those
// two writes, it goes to an open counter, named "@" day ":" and the rest, which lies in the totals
// and is read as both. Settling moves that into the plain counter and the day's week. It changes no
// reading, and only keeps the totals small, so it may happen late, twice or never.
func Settle(ctx context.Context, s store.Store, products []state.Name, now time.Time) error {
	keys := make([]store.Key, len(products))
	for i, product := range products {
		keys[i] = Products.Totals(product.Advertiser, product.ID)
	}
	tallies, err := s.Tallies(ctx, keys)
	var moves []store.Move
	for i, totals := range tallies {
		for name := range totals {
			if day, rest := cutOpenDay(name); day != 0 && day < Day(now) {
				moves = append(moves, store.Move{Tally: keys[i], Counter: name, Into: []store.Increment{
					{Tally: keys[i], Counter: rest},
					{Tally: keys[i].As(Products.Week(Week(day))), Counter: weekday(day) + rest, Expires: weekExpiry(Week(day))},
				}})
			}
		}
	}
	if err != nil || len(moves) == 0 {
		return err
	}
	return s.Move(ctx, moves)
}
