package journal

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
)

// Showing is one impression of a creative, and its outcome.
type Showing struct {
	Time       time.Time // of the decision
	Product    string
	Creative   string
	User       string
	Propensity float64
	Holdout    bool
	Clicked    bool

	key uint64
}

// Example is a bundle that was shown, and its outcome.
type Example struct {
	Bundle
	Clicked bool
}

// Impressions returns each impression of a creative, alone or in a bundle, once, in the order of
// their decisions. A click implies its impression.
func (s Source) Impressions(ctx context.Context) ([]Showing, error) {
	var (
		showings []Showing
		places   = map[uint64]int{}
		names    = interner{}
	)
	err := s.scan(ctx, func(e *entry) {
		if e.Product == "" {
			return
		}
		key := xxh3.HashStringSeed(e.Product, xxh3.HashString(e.Decision)) // a bundle never repeats a product
		place, seen := places[key]
		if !seen {
			place = len(showings)
			places[key] = place
			showings = append(showings, Showing{
				Time: time.UnixMilli(e.Decided).UTC(), Product: names.one(e.Product), Creative: names.one(e.Creative),
				User: e.User, Propensity: e.Propensity, Holdout: e.Holdout, key: key,
			})
		}
		if e.Type == Click {
			showings[place].Clicked = true
		}
	}, Impression, Click)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(showings, func(a, b Showing) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.key, b.key))
	})
	return showings, nil
}

// Examples returns, once each and oldest first, the bundles that were clicked, and those that were
// not although they were first shown by the time given: now, less the click window.
func (s Source) Examples(ctx context.Context, shownBy time.Time) ([]Example, error) {
	// Outcomes come first, so that only the bundles that have one are ever held.
	clicked := map[uint64]bool{}    // by decision
	forgotten := map[string]int64{} // until when, by user
	err := s.scan(ctx, func(e *entry) {
		switch key := xxh3.HashString(e.Decision); {
		case e.Type == forgetType:
			forgotten[e.User] = max(forgotten[e.User], e.Time)
		case Placement(e.Placement) == InBundle && (e.Type == Click || e.Time <= shownBy.UnixMilli()):
			clicked[key] = clicked[key] || e.Type == Click
		}
	}, Impression, Click, forgetType)
	if err != nil {
		return nil, err
	}
	delete(forgotten, "")

	examples, names := make([]Example, 0, len(clicked)), interner{}
	err = s.scan(ctx, func(e *entry) {
		key := xxh3.HashString(e.Decision)
		outcome, known := clicked[key]
		if until, forgot := forgotten[e.User]; !known || forgot && e.Time <= until {
			return
		}
		delete(clicked, key)
		examples = append(examples, Example{Clicked: outcome, Bundle: Bundle{
			Time: time.UnixMilli(e.Time).UTC(), Advertiser: s.Advertiser, Decision: e.Decision, Campaign: names.one(e.Campaign),
			User: e.User, History: names.all(e.History), Items: names.all(e.Items), Slogans: names.all(e.Slogans),
			Template: names.one(e.Template), Propensity: e.Propensity, Model: names.one(e.Model), Source: names.one(e.Source), Holdout: e.Holdout,
		}})
	}, bundleType)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(examples, func(a, b Example) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Decision, b.Decision))
	})
	return examples, nil
}

// An interner keeps one copy of each id, however many records name it.
type interner map[string]string

func (in interner) one(id string) string {
	if kept, ok := in[id]; ok {
		return kept
	}
	in[id] = id
	return id
}

func (in interner) all(ids []string) []string {
	ids = slices.Clone(ids) // sheds the decoder's spare capacity
	for i, id := range ids {
		ids[i] = in.one(id)
	}
	return ids
}
