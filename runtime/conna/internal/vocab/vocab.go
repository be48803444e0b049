// Package vocab turns ids, text and histories into the numbers that Conna reads. Training and serving
// both go through it, so they cannot prepare an input differently.
package vocab

import (
	"slices"
	"strings"
	"unicode"
)

// Unknown is the first row of every table, which stands for any object that training never saw.
const Unknown = 0

// MaxWords is the most words of an item's content that count, its category among them.
const MaxWords = 16

// Item is a product or a slogan, with the content that places it if the model has never seen its id.
type Item struct {
	ID       string    `json:"id"`
	Category string    `json:"category,omitempty"`
	Text     string    `json:"text,omitempty"`
	Features []float32 `json:"features,omitempty"`
	// VAM is the version that Features came from. A model ignores those of any version but its own.
	VAM string `json:"vam,omitempty"`
}

// Vocabulary names the rows of a model's tables. Each list of ids starts with the most clicked.
type Vocabulary struct {
	Users     List `json:"users"`
	Items     List `json:"items"`
	Slogans   List `json:"slogans"`
	Templates List `json:"templates"`
	Words     List `json:"words"`
	// Bundles holds the rows of items that were clicked together. Each is sorted, and so is the list.
	Bundles [][]int32 `json:"bundles"`

	// VAM is the version whose features the model learnt, and Mean and Deviation standardise those.
	VAM       string    `json:"vam"`
	Mean      []float32 `json:"mean"`
	Deviation []float32 `json:"deviation"`
}

// WordRows returns the rows of the item's words that the model knows.
func (v *Vocabulary) WordRows(item Item) []int32 {
	var rows []int32
	for _, word := range Words(item) {
		if row := v.Words.Row(word); row != Unknown && len(rows) < MaxWords {
			rows = append(rows, row)
		}
	}
	return rows
}

// Features returns the item's standardised features: zeros, if it has none of the model's version.
func (v *Vocabulary) Features(item Item) []float32 {
	const outlier = 5 // or one strange picture would win every slot
	z := make([]float32, len(v.Mean))
	if item.VAM == v.VAM && len(item.Features) == len(z) {
		for i, x := range item.Features {
			z[i] = min(max((x-v.Mean[i])/v.Deviation[i], -outlier), outlier)
		}
	}
	return z
}

// Words returns the distinct words of an item: its whole category, and then the words of its category
// and text. Scripts written without spaces count a character as a word.
func Words(item Item) []string {
	const enough = 4 * MaxWords
	var words []string
	add := func(word string) {
		if word != "" && len(words) < enough && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if item.Category != "" {
		add("category:" + strings.ToLower(item.Category))
	}
	text, start := strings.ToLower(item.Category+" "+item.Text+" "), 0
	for i, r := range text {
		alone := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		if !alone && (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)) {
			if start < 0 {
				start = i
			}
			continue
		}
		if start >= 0 {
			add(text[start:i])
		}
		if start = -1; alone {
			add(string(r))
		}
	}
	return words
}
