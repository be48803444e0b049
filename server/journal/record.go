package journal

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Every line starts with the format's version, so that lines can be cut from files and joined.
const (
	version   = 1
	lineStart = `{"v":1,"type":"`
)

// Type says what a line records.
type Type string

// The types of Event.
const (
	Impression Type = "impression"
	Click      Type = "click"
)

const (
	bundleType Type = "bundle"
	forgetType Type = "forget"
)

// Placement says where a creative was shown.
type Placement string

// The placements.
const (
	Single   Placement = "single"
	InBundle Placement = "bundle"
)

// Record is an Event, a Bundle or a Forget. Times are kept to the millisecond.
type Record interface {
	appendTo(line) line
}

// Event is an impression or a click: of a single creative, of a bundle's slot or, if it has no
// product, of a bundle as a whole.
type Event struct {
	Time       time.Time
	Decided    time.Time
	Advertiser string
	Type       Type
	Decision   string // unique to the decision, and shared by its events and its Bundle
	User       string // a keyed hash, or empty
	Product    string
	Creative   string
	Propensity float64
	Holdout    bool
	Placement  Placement
	Slot       int // kept only for a product in a bundle
	Campaign   string
}

// Bundle is a bundle that was composed, whether or not it is ever shown.
type Bundle struct {
	Time       time.Time
	Advertiser string
	Decision   string
	Campaign   string
	User       string   // a keyed hash, or empty
	History    []string // oldest first
	Items      []string
	Slogans    []string
	Template   string
	Propensity float64 // of the slogans and the template
	Model      string  // the model's version
	Source     string
	Holdout    bool
}

// Forget makes readers drop a user's bundles up to its time, on every replica.
type Forget struct {
	Time       time.Time
	Advertiser string
	User       string
}

func (e Event) appendTo(l line) line {
	l = l.start(e.Type, e.Time, e.Advertiser, e.User).
		integer(`,"decided":`, e.Decided.UnixMilli()).
		text(`,"decision":`, e.Decision).
		text(`,"placement":`, string(e.Placement)).
		text(`,"campaign":`, e.Campaign).
		text(`,"product":`, e.Product).
		text(`,"creative":`, e.Creative)
	if e.Placement == InBundle && e.Product != "" {
		l = l.integer(`,"slot":`, int64(e.Slot))
	}
	return l.end(e.Propensity, e.Holdout)
}

func (b Bundle) appendTo(l line) line {
	return l.start(bundleType, b.Time, b.Advertiser, b.User).
		text(`,"decision":`, b.Decision).
		text(`,"campaign":`, b.Campaign).
		texts(`,"history":`, b.History).
		texts(`,"items":`, b.Items).
		texts(`,"slogans":`, b.Slogans).
		text(`,"template":`, b.Template).
		text(`,"model":`, b.Model).
		text(`,"source":`, b.Source).
		end(b.Propensity, b.Holdout)
}

func (f Forget) appendTo(l line) line {
	return l.start(forgetType, f.Time, f.Advertiser, f.User).end(0, false)
}

// A line is JSON under construction. Empty members are left out.
type line []byte

func (l line) start(t Type, at time.Time, advertiser, user string) line {
	l = append(append(l, lineStart...), t...)
	return l.integer(`","time":`, at.UnixMilli()).text(`,"advertiser":`, advertiser).text(`,"user":`, user)
}

func (l line) end(propensity float64, holdout bool) line {
	if propensity > 0 {
		l = strconv.AppendFloat(append(l, `,"propensity":`...), propensity, 'g', -1, 64)
	}
	if holdout {
		l = append(l, `,"holdout":true`...)
	}
	return append(l, "}\n"...)
}

func (l line) integer(key string, n int64) line {
	return strconv.AppendInt(append(l, key...), n, 10)
}

func (l line) text(key, text string) line {
	if text == "" {
		return l
	}
	return append(l, key...).quote(text)
}

func (l line) texts(key string, texts []string) line {
	if len(texts) == 0 {
		return l
	}
	l = append(append(l, key...), '[')
	for _, text := range texts {
		l = append(l.quote(text), ',')
	}
	return append(l[:len(l)-1], ']')
}

func (l line) quote(text string) line {
	l, _ = jsontext.AppendQuote(l, text) // it reports bad UTF-8, but has mended it
	return l
}

// An entry is a line of any type, as it is read back.
type entry struct {
	Version    int      `json:"v"`
	Type       Type     `json:"type"`
	Time       int64    `json:"time"`
	Decided    int64    `json:"decided"`
	Advertiser string   `json:"advertiser"`
	User       string   `json:"user"`
	Decision   string   `json:"decision"`
	Placement  string   `json:"placement"`
	Campaign   string   `json:"campaign"`
	Product    string   `json:"product"`
	Creative   string   `json:"creative"`
	History    []string `json:"history"`
	Items      []string `json:"items"`
	Slogans    []string `json:"slogans"`
	Template   string   `json:"template"`
	Model      string   `json:"model"`
	Source     string   `json:"source"`
	Propensity float64  `json:"propensity"`
	Holdout    bool     `json:"holdout"`
}
