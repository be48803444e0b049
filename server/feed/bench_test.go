package feed_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vitrine/server/feed"
)

// BenchmarkProducts reads 100,000 products, each with two images and a description of 300 bytes.
func BenchmarkProducts(b *testing.B) {
	const (
		count = 100_000
		line  = "sku-%[1]d|Leather boots no. %[1]d|%[2]s|https://shop.example/p/%[1]d|https://img.example/%[1]d.jpg|https://img.example/%[1]d-side.jpg|129.99 USD|in_stock|Shoes\n"
		names = "id|title|description|link|image_link|additional_image_link|price|availability|product_type"
	)
	var elements, members string
	for i, value := range strings.Split(strings.TrimSpace(line), "|") {
		name := strings.Split(names, "|")[i]
		elements += fmt.Sprintf("  <g:%s>%s</g:%[1]s>\n", name, value)
		members += fmt.Sprintf(`,"%s":"%s"`, name, value)
	}
	object := "{" + members[1:] + "}"
	for _, format := range []struct{ name, start, row, between, end string }{
		{"text", strings.ReplaceAll(names, "|", "\t") + "\n", strings.ReplaceAll(line, "|", "\t"), "", ""},
		{"xml", "<rss>", "<item>\n" + elements + "</item>\n", "", "</rss>"},
		{"json", "[", object, ",\n", "]"},
		{"jsonl", "", object, "\n", ""},
	} {
		b.Run(format.name, func(b *testing.B) {
			file := []byte(format.start)
			for i := range count {
				file = fmt.Appendf(file, format.row+format.between, i, strings.Repeat("Soft and warm. ", 20))
			}
			file = append(bytes.TrimSuffix(file, []byte(format.between)), format.end...)
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				f, err := feed.Open(bytes.NewReader(file))
				require.NoError(b, err)
				good := 0
				for row, err := range f.Products() {
					if err == nil && row.Err == nil && len(row.Value.Creatives) == 2 {
						good++
					}
				}
				require.Equal(b, count, good)
			}
		})
	}
}
