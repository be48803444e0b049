package feed

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"vitrine/api"
)

const (
	maxCreatives     = 1000 // of a product, as in the API
	tooManyCreatives = "a product may have %d creatives"
)

// allCreatives returns the record's own creative, then its other images, then those that it nests.
func (r record) allCreatives() (creatives []api.CreativeInput) {
	own := api.CreativeInput{ID: api.ID(r.Text(creativeID))}
	if r.Has(image) {
		own.ImageURL = r.Text(image)
	}
	if own.ID != "" {
		own.Paused = optional(r, paused, r.Bool)
	} else if own.ImageURL != "" {
		own.ID = imageID(own.ImageURL)
	}
	if own.ID != "" {
		own.PriorCTR = optional(r, priorCTR, r.Rate)
		creatives = append(creatives, own)
	}
	var others []api.CreativeInput
	for _, list := range r.Texts(moreImages) {
		for _, url := range splitImages(list) {
			if url != own.ImageURL {
				others = append(others, api.CreativeInput{ID: imageID(url), CreativeFields: api.CreativeFields{ImageURL: url}})
			}
		}
	}
	if others = append(others, r.nestedCreatives()...); len(creatives)+len(others) > maxCreatives {
		r.Fail("", tooManyCreatives, maxCreatives)
		return nil
	}
	return upsertCreatives(creatives, others...)
}

func (r record) nestedCreatives() (creatives []api.CreativeInput) {
	if r.creatives == nil {
		return nil
	}
	var nested []struct {
		api.CreativeInput
		SourceURL string `json:"source_url"` // in an export, whose image_url is the gateway's copy
	}
	if err := json.Unmarshal(r.creatives, &nested, json.MatchCaseInsensitiveNames(true)); err != nil {
		field, cause := "creatives", "has a value of the wrong type"
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
			field, err = field+string(semantic.JSONPointer), semantic.Err
		}
		if err != nil {
			cause = err.Error()
		}
		r.Fail(field, "%s", cause)
	}
	for _, c := range nested {
		if c.ImageURL = cmp.Or(c.SourceURL, c.ImageURL); c.ID == "" && c.ImageURL != "" {
			c.ID = imageID(c.ImageURL)
		}
		creatives = append(creatives, c.CreativeInput)
	}
	return creatives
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
	return api.ID(fmt.Sprintf("%.40s-%010x", cmp.Or(strings.TrimLeft(name, "-"), "image"), xxh3.HashString(url)>>24))
}

const imageSeparators = ",;| \t\r\n"

var isURL = regexp.MustCompile(`^(?i)https?://`)

// splitImages cuts up a list of URLs or of paths. Image services put commas in their URLs, so a URL
// ends only where another begins.
func splitImages(list string) (images []string) {
	add := func(image string) {
		if image = strings.Trim(image, imageSeparators); image != "" {
			images = append(images, image)
		}
	}
	urls, start := isURL.MatchString(list), 0
	for i := range len(list) {
		if urls && strings.IndexByte(imageSeparators, list[i]) >= 0 && isURL.MatchString(list[i+1:]) || !urls && list[i] == ',' {
			add(list[start:i])
			start = i
		}
	}
	add(list[start:])
	return images
}
