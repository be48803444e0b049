package feed_test

import (
	"bytes"
	"compress/gzip"
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"vitrine/internal/fault"
	"vitrine/internal/testkit"
	"vitrine/server/feed"
)

// read gives each row as JSON or as "line N: error", and what stopped the reading as "! error".
func read(t require.TestingT, r io.Reader) []string {
	f, err := feed.Open(r)
	if err != nil {
		return []string{stopped(t, err)}
	}
	if f.Content == feed.Counts {
		return describe(t, f.Counts())
	}
	return describe(t, f.Products())
}

func describe[T any](t require.TestingT, rows iter.Seq2[feed.Row[T], error]) (all []string) {
	for row, err := range rows {
		switch {
		case err != nil:
			all = append(all, stopped(t, err))
		case row.Err != nil:
			all = append(all, fmt.Sprintf("line %d: %v", row.Line, row.Err))
		default:
			text, err := json.Marshal(row.Value)
			require.NoError(t, err)
			all = append(all, string(text))
		}
	}
	return all
}

func stopped(t require.TestingT, err error) string {
	require.Contains(t, []fault.Code{fault.Invalid, fault.TooLarge}, fault.CodeOf(err), err)
	return "! " + err.Error()
}

func check(t *testing.T, file string, want ...string) {
	t.Helper()
	require.Equal(t, want, read(t, strings.NewReader(file)), "%.300s", file)
}

func samples(t testing.TB) map[string]string {
	paths, err := filepath.Glob("testdata/products.*")
	require.NoError(t, err)
	require.Len(t, paths, 6)
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		files[filepath.Base(path)] = string(text)
	}
	return files
}

func zip(t *testing.T, text string) string {
	var out strings.Builder
	z := gzip.NewWriter(&out)
	_, err := io.WriteString(z, text)
	require.NoError(t, err)
	require.NoError(t, z.Close())
	return out.String()
}

// The creatives' ids are pinned here, since stored counts hang on them.
func TestEveryFormatGivesTheSameProducts(t *testing.T) {
	want := []string{
		`{"id":"1001","availability":"in_stock","category":"Shoes > Boots","creatives":[` +
			`{"id":"boots~fbaa1c8372","image_url":"https://img.example/boots.jpg"},` +
			`{"id":"side~6b209a5e1a","image_url":"https://img.example/w_80,h_80/side.jpg"},` +
			`{"id":"sole~e8ffb53ec2","image_url":"https://img.example/sole.png?v=2"}],"ends_at":"2031-07-11T11:07:00+01:00",` +
			`"link":"https://shop.example/boots?a=1&b=2","price":"1299.5 EUR","sale_price":"999 EUR","title":"Boots & laces, 12\""}`,
		`{"id":"hat/é","availability":"out_of_stock","link":"https://shop.example/hat","price":"19.99 EUR","sale_price":0,"title":"Wool hat"}`,
	}
	for name, file := range samples(t) {
		t.Run(name, func(t *testing.T) {
			utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(file)
			require.NoError(t, err)
			for _, variant := range []string{file, zip(t, file), utf16, "\ufeff\r\n" + strings.ReplaceAll(file, "\n", "\r\n")} {
				check(t, variant, want...)
			}
			require.Equal(t, want, read(t, iotest.OneByteReader(strings.NewReader(file))))
		})
	}
}

func TestEveryFormatGivesTheSameCounts(t *testing.T) {
	const first, second = `{"product_id":7,"creative_id":"a","impressions":1200,"clicks":30,"day":"2026-03-04"}`,
		`{"productId":"7","creative_id":"b","impressions":"900","clicks":0.0,"date":"2026-03-14T23:00:00-08:00"}`
	for _, file := range []string{
		"product_id,creative_id,impressions,clicks,day\n7,a,1200,30,2026-03-04\n7,b,900,0,2026-03-14\n",
		"Report\n\nDate;Product;Title;Creative;Image URL;Impr.;Clicks;CTR\n04/03/2026;7;Hat;a;x;1.200;30;2,5%\n14/03/2026;7;Hat;b;y;900;0;0%\n",
		first + "\n\n" + second,
		"[" + first + "," + second + "]",
		"[" + first + "]\n[]\n[" + second + "]",
		`{"batch_id":"march","counts":[` + first + "," + second + "]}",
		strings.ReplaceAll(first+second, ",", ",\n"),
	} {
		check(t, file,
			`{"clicks":30,"creative_id":"a","day":"2026-03-04","impressions":1200,"product_id":"7"}`,
			`{"clicks":0,"creative_id":"b","day":"2026-03-14","impressions":900,"product_id":"7"}`)
	}
	check(t, "product_id,impressions,clicks\n7,1,0\n",
		`! line 1: the header has no column creative_id (or creative); it has "product_id, impressions, clicks"`)
}

func TestACatalogueWithCountsIsStillACatalogue(t *testing.T) {
	check(t, "product_id,creative_id,paused,impressions,clicks\np,a,no,5,1\n", `{"id":"p","creatives":[{"id":"a","paused":false}]}`)
	check(t, "id,creative_id,image_url,source_url\np,fetched,copy,origin\np,uploaded,copy,\n",
		`{"id":"p","creatives":[{"id":"fetched","image_url":"origin"},{"id":"uploaded","image_url":"copy"}]}`)
	check(t, `{"id":"p","clicks":1,"creatives":[{"id":1,"image":"aGk="}]}`, `{"id":"p","creatives":[{"id":"1","image":"aGk="}]}`)

	f, err := feed.Open(strings.NewReader("id\np\n"))
	require.NoError(t, err)
	require.Equal(t, []string{"! the file holds products, not counts"}, describe(t, f.Counts()))
}

func TestAdjacentRowsOfAProductAreMerged(t *testing.T) {
	check(t, `product_id,title,creative_id,image_url,prior_ctr,paused
p,Hat,a,"photos/a, front.jpg",2%,
p,,b,,oops,
p,,c,,,yes
p,,a,,,no
q,,,,,yes
p,,d,,,
`,
		`line 3: prior_ctr: "oops" is not a number`,
		`{"id":"p","creatives":[{"id":"a","image_url":"photos/a, front.jpg","paused":false,"prior_ctr":0.02},{"id":"c","paused":true}],"title":"Hat"}`,
		`{"id":"q","paused":true}`,
		`{"id":"p","creatives":[{"id":"d"}]}`)

	file := []byte("id,creative_id\n")
	for i := range 1001 {
		file = fmt.Appendf(file, "p,%d\n", i)
	}
	require.Equal(t, "line 1002: creative_id: a product may have 1000 creatives", read(t, bytes.NewReader(file))[0])
}

func TestListsOfImagesAreSplitAndBounded(t *testing.T) {
	f, err := feed.Open(strings.NewReader("id\timage\timages\np\ta.jpg\ta.jpg, photos/b c.jpg,\nq\t\thttp://x/w_1,h_2/a | HTTPS://x/b\n"))
	require.NoError(t, err)
	var images []string
	for row, err := range f.Products() {
		require.NoError(t, err)
		for _, c := range row.Value.Creatives {
			images = append(images, c.ImageURL)
		}
	}
	require.Equal(t, []string{"a.jpg", "photos/b c.jpg", "http://x/w_1,h_2/a", "HTTPS://x/b"}, images)

	check(t, `{"id":"p","creatives":[{}`+strings.Repeat(",{}", 1000)+`]}`, "line 1: a product may have 1000 creatives")
	check(t, `{"id":"p","images":["a"`+strings.Repeat(`,"a"`, 2000)+`]}`, "line 1: images: has more than 1000 values")
	check(t, "id,image\np,"+strings.Repeat("x", 9000), "line 2: image_link: is longer than 8192 bytes")
	check(t, `{"id":"p","creatives":"a"}`, "line 1: creatives: must be an array")
}

func TestASaleHoldsOnlyInItsPeriod(t *testing.T) {
	check(t, "id,sale_price,sale_price_effective_date\na,5,2001-01-01T09:00-0800/2999-01-01\nb,5,2001-01-01/2001-02-01\nc,5,2998-01-01/2999-01-01\nd,5,soon\n",
		`{"id":"a","sale_price":5}`, `{"id":"b","sale_price":0}`, `{"id":"c","sale_price":0}`,
		`line 5: sale_price_effective_date: "soon" is not a period such as 2026-03-14T09:00Z/2026-03-21T18:00Z`)
	check(t, "id,price\na,5\n", `{"id":"a","price":5}`)
}

func TestBadRowsDoNotStopTheRest(t *testing.T) {
	check(t, "id,price,availability\na,free,\nb,,maybe\n,1,\nd,,\n",
		`line 2: price: "free" is not a price; write it as 19.99 or 19.99 USD`,
		`line 3: availability: "maybe" is not in_stock, out_of_stock, preorder or backorder`,
		"line 4: product_id: is empty", `{"id":"d"}`)
	check(t, "{\"id\":\"a\",\n{\"id\":\"b\"}{}\n7\n{\"id\":\"\xe9\"}\n{\"id\":\"e\",\"price\":{\"value\":1}}\n{\"id\":12345678901234567890123,\"price\":1.299}\n",
		"line 1: the JSON is broken: unexpected EOF", "line 2: the line goes on after its object", "line 3: the row is not a JSON object",
		"line 4: the row is not UTF-8; save the file as UTF-8", "line 5: price: is an object; it must be text or a number",
		`{"id":"12345678901234567890123","price":1.299}`)
	check(t, "[\n{\"id\":\"a\",\n\"creatives\":[{\"id\":\"x\",\"paused\":\"no\"}]},\nnull,\n{\"id\":\"c\"}]",
		"line 2: creatives/0/paused: has a value of the wrong type", "line 4: the row is not a JSON object", `{"id":"c"}`)
	check(t, "<rss>\n<item><id>a</id><title>Hat</item>\n<item><id>b</id>\n<item><id>c</id><description>\x0b<br>it's</description>"+
		"<title>R&D <3 <b>hat</b>&nbsp;< 5</title><link>/?a&copy=1</link></item></rss>",
		"line 2: <title> is never closed", "line 3: the item is never closed", "{\"id\":\"c\",\"link\":\"/?a&copy=1\",\"title\":\"R&D <3 hat\u00a0< 5\"}")
}

func TestADamagedFileIsNotTakenForAWholeOne(t *testing.T) {
	check(t, "[{\"id\":\"a\"},\n{\"id\":\"b\"}", `{"id":"a"}`, `{"id":"b"}`, "! line 2: the JSON is broken: unexpected EOF")
	check(t, "[{\"id\":\"a\"},\n{\"id\":\n'b'}]", `{"id":"a"}`, `! line 3: the JSON is broken: invalid character '\'' at start of value`)
	check(t, "<rss>\n<item><id>a</id></item>\n<item><id>b", `{"id":"a"}`, "! line 3: the XML is cut short, before </rss>")
	check(t, "<!DOCTYPE html><html><body>Sign in</body></html>", "! the file is <html>, with no <item> or <entry>; a feed in XML is RSS or Atom")
	check(t, zip(t, "id\na\n")[:20], "! the gzipped file is damaged or cut short")
	check(t, "{\n\"total\": NaN,\n\"products\": []}", "! line 2: the JSON is broken: invalid character 'N' at start of value")
	check(t, `{"data":[{"id":"a"}]}`, "line 1: product_id: is missing; if this object holds the rows, name their list products or counts")
	check(t, "", "! the file is empty")
}

func TestAFailedReadIsNotBlamedOnTheFile(t *testing.T) {
	for start, row := range map[string]string{"id\n": "a\n", "<rss>": "<item><id>a</id></item>", "[": `{"id":"a"},`, "": "{\"id\":\"a\"}\n"} {
		file := start + strings.Repeat(row+strings.Repeat(" ", 10_000), 300) + row[:len(row)/2]
		f, err := feed.Open(io.MultiReader(strings.NewReader(file), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.NoError(t, err)
		for _, last := range f.Products() {
			err = last
		}
		require.Equal(t, io.ErrUnexpectedEOF, err, start)
	}
}

func TestARowWithoutEndIsRefused(t *testing.T) {
	for _, start := range []string{"id\n", "<rss><item><title>", `{"id":"`, `[{"id":"`} {
		rows := read(t, io.MultiReader(strings.NewReader(start), endless{}))
		require.Len(t, rows, 1)
		require.Contains(t, rows[0], "a row must be shorter than", start)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("x"), len(p))), nil }

func TestXMLIsDecodedAsItDeclares(t *testing.T) {
	check(t, "<?xml version='1.0' encoding='ISO-8859-1'?><rss><item><id>caf\xe9</id></item></rss>", `{"id":"café"}`)
}

func TestXMLIsReadAsTheStandardLibraryWritesIt(t *testing.T) {
	piece := rapid.SampledFrom([]string{"<", ">", "&", "amp;", "&lt;", "]]>", "<![CDATA[", "<!--", "</item>", `"`, "'", "\n", " ", "é", "a"})
	testkit.Check(t, func(t *rapid.T) {
		text := "a" + strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "") + "z"
		var item struct {
			XMLName xml.Name `xml:"item"`
			Note    string   `xml:"note,attr"`
			ID      string   `xml:"id"`
			Title   struct {
				Text string `xml:",cdata"`
			} `xml:"title"`
		}
		item.Note, item.ID, item.Title.Text = text, text, text
		file, err := xml.Marshal(item)
		require.NoError(t, err)
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		require.Equal(t, []string{fmt.Sprintf(`{"id":%s,"title":%[1]s}`, quoted)}, read(t, strings.NewReader("<rss>"+string(file)+"</rss>")))
	})
}

// FuzzFeed holds that any file ends in rows that can be sent on as JSON, or in a fault.
func FuzzFeed(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(file)
	}
	f.Add("product_id,creative_id,impressions,clicks,day\n7,a,1.200,30,4 Mar 26\n")
	f.Fuzz(func(t *testing.T, file string) { read(t, strings.NewReader(file)) })
}
