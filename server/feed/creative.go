package feed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"

	"vitrine/api"
)

const (
	maxCreatives     = 1000 // of a product, as in the API
	tooManyCreatives = "a product may have %d creatives"
	maxURL           = 8 << 10
)

var errWrongType = errors.New("has a value of the wrong type")

// allCreatives returns the record's creatives, each once, within the limits, and whether any
// had to be named after its image.
func (r record) allCreatives() (creatives []api.CreativeInput, named bool) {
	listed := 0
	for c := range r.eachCreative {
		if listed++; listed > maxCreatives {
			r.Fail("", tooManyCreatives, maxCreatives)
			return nil, false
		}
		if len(c.ImageURL) > maxURL {
			r.Fail(image, "is longer than %d bytes", maxURL)
		}
		if c.ID == "" && c.ImageURL != "" {
			c.ID, named = imageID(c.ImageURL), true
		}
		creatives = upsertCreatives(creatives, c)
	}
	return creatives, named
}

// eachCreative yields the record's own creative, then its other images, then those that it nests.
func (r record) eachCreative(yield func(api.CreativeInput) bool) {
	own := api.CreativeInput{ID: api.ID(r.Text(creativeID))}
	if r.Has(sourceURL) {
		own.ImageURL = r.Text(sourceURL) // in an export, whose image is the gateway's copy
	} else if r.Has(image) {
		own.ImageURL = r.Text(image)
	}
	if own.ID != "" {
		own.Paused = optional(r, paused, r.Bool)
	}
	if own.ID != "" || own.ImageURL != "" {
		if own.PriorCTR = optional(r, priorCTR, r.Rate); !yield(own) {
			return
		}
	}
	for _, list := range r.Texts(moreImages) {
		for url := range splitImages(list) {
			if url != own.ImageURL && !yield(api.CreativeInput{CreativeFields: api.CreativeFields{ImageURL: url}}) {
				return
			}
		}
	}
	switch r.creatives.Kind() {
	case '[':
		r.eachNested(yield)
	case '{', '"', '0', 't', 'f':
		r.Fail("creatives", "must be an array")
	}
}

func (r record) eachNested(yield func(api.CreativeInput) bool) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(r.creatives), json.MatchCaseInsensitiveNames(true))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		var c struct {
			api.CreativeInput
			SourceURL string `json:"source_url"`
		}
		err = json.UnmarshalDecode(dec, &c)
		if c.ImageURL = cmp.Or(c.SourceURL, c.ImageURL); err == nil && !yield(c.CreativeInput) {
			return
		}
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		r.Fail("creatives"+string(semantic.JSONPointer), "%v", cmp.Or(semantic.Err, errWrongType))
	} else if err != nil {
		r.Fail("creatives", "%v", err)
	}
}

// upsertCreatives adds each of more to creatives, or to the one there that has its id.
func upsertCreatives(creatives []api.CreativeInput, more ...api.CreativeInput) []api.CreativeInput {
	for _, next := range more {
		i := slices.IndexFunc(creatives, func(c api.CreativeInput) bool { return c.ID == next.ID })
		if i < 0 {
			creatives = append(creatives, next)
			continue
		}
		c := &creatives[i]
		c.Paused, c.PriorCTR = cmp.Or(next.Paused, c.Paused), cmp.Or(next.PriorCTR, c.PriorCTR)
		if next.Image != nil || next.ImageURL != "" {
			c.Image, c.ImageURL = next.Image, next.ImageURL
		}
	}
	return creatives
}

// imageID names a creative after its image alone, so that a feed's order does not matter: the
// file's name, for people, and a hash of the whole URL. Stored counts depend on it never changing.
func imageID(url string) api.ID {
	file, _, _ := strings.Cut(url, "?")
	file = path.Base(file)
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' {
			return r
		}
		return -1
	}, strings.TrimSuffix(file, path.Ext(file)))
	return api.ID(fmt.Sprintf("%.40s~%010x", cmp.Or(strings.TrimLeft(name, "-"), "image"), xxh3.HashString(url)>>24))
}

// NamedAfterImage reports whether a creative's id has the form that a feed gives to an image.
func NamedAfterImage(id string) bool {
	_, hash, _ := strings.Cut(id, "~")
	return len(hash) == 10 && strings.Trim(hash, "0123456789abcdef") == ""
}

const imageSeparators = ",;| \t\r\n"

// splitImages cuts up a list of URLs or of paths. Image services put commas in their URLs, so a URL
// ends only where another begins.
func splitImages(list string) iter.Seq[string] {
	urls := IsURL(list)
	endsAt := func(i int) bool {
		if urls {
			return strings.IndexByte(imageSeparators, list[i]) >= 0 && IsURL(list[i+1:])
		}
		return list[i] == ','
	}
	return func(yield func(string) bool) {
		for start, i := 0, 0; i <= len(list); i++ {
			if i < len(list) && !endsAt(i) {
				continue
			}
			if image := strings.Trim(list[start:i], imageSeparators); image != "" && !yield(image) {
				return
			}
			start = i
		}
	}
}

// IsURL tells the URL of an image from a path.
func IsURL(text string) bool {
	scheme, _, found := strings.Cut(text[:min(len(text), len("https://"))], "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}
