package ledger

import (
	"net/url"
	"strconv"
	"strings"

	"vitrine/server/token"
)

// Generation returns the subject of a creative's generation in the Products book.
func Generation(generation uint64) string { return strconv.FormatUint(generation, 36) }

// Part is a part of a bundle that the Campaigns book counts.
type Part string

// The parts.
const (
	Slogan   Part = "slogan"
	Template Part = "template"
	Model    Part = "model"
)

func (p Part) subject(id string) string { return string(p) + "=" + url.QueryEscape(id) }

// ID returns the id in a subject of the Campaigns book, if the subject is about this part.
func (p Part) ID(subject string) (id string, ok bool) {
	escaped, ok := strings.CutPrefix(subject, string(p)+"=")
	id, err := url.QueryUnescape(escaped)
	return id, ok && err == nil
}

func audienceSubject(fraction uint16, bucket uint8) string {
	subject := strconv.AppendUint(make([]byte, 0, 12), uint64(fraction), 10)
	return string(strconv.AppendUint(append(subject, '.'), uint64(bucket), 10))
}

// Audience reads a subject of the Traffic book: the holdout's fraction, and the users' bucket.
func Audience(subject string) (fraction float64, bucket int) {
	left, right, _ := strings.Cut(subject, ".")
	parts, _ := strconv.Atoi(left) // audienceSubject wrote both numbers
	bucket, _ = strconv.Atoi(right)
	return float64(parts) / token.Whole, bucket
}

// Fate is what became of an event, and a subject of the Arrivals book.
type Fate string

// Every event that arrives meets one of these.
const (
	Accepted  Fate = "accepted"
	Duplicate Fate = "duplicate"
	Late      Fate = "late"
	Bot       Fate = "bot"
	Capped    Fate = "capped"
	Invalid   Fate = "invalid"
)
