package table_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"vitrine/internal/fault"
	"vitrine/internal/table"
	"vitrine/internal/testkit"
)

var columns = []table.Column{
	{Name: "product_id", Aliases: []string{"sku"}, Required: true},
	{Name: "title"},
	{Name: "clicks", Required: true},
}

// summarize gives each row as "id/title/clicks", or as its error.
func summarize(t *testing.T, reader *table.Reader) (rows []string) {
	t.Helper()
	for row, err := range reader.Rows() {
		require.NoError(t, err)
		text := fmt.Sprintf("%s/%s/%d", row.Text("product_id"), row.Text("title"), row.Count("clicks"))
		if err := row.Err(); err != nil {
			require.Equal(t, fault.Invalid, fault.CodeOf(err))
			text = err.Error()
		}
		rows = append(rows, text)
	}
	return rows
}

func read(t *testing.T, text string) []string {
	t.Helper()
	reader, err := table.Open(strings.NewReader(text), columns...)
	require.NoError(t, err)
	return summarize(t, reader)
}

func TestEverySpellingOfATableReadsTheSame(t *testing.T) {
	const plain = "product_id,title,clicks\na,Café,1200\nb,,3\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":               plain,
		"BOM":                 "\ufeff" + plain,
		"UTF-16":              utf16,
		"CRLF":                strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(plain, "\n", "\r"),
		"no last line break":  strings.TrimSpace(plain),
		"tabs":                strings.ReplaceAll(plain, ",", "\t"),
		"padded pipes":        strings.ReplaceAll(plain, ",", " | "),
		"German":              "sep=;\nproduct_id;title;clicks\na;Café;1.200\nb;;3,0\n",
		"title rows":          "Clicks, by title\n\"Made on 3 May\nby the ad server\",,\n\n" + plain,
		"empty rows":          "\n,,\nproduct_id,title,clicks\n\na,Café,1200\n , ,\nb,,3\n\n\n",
		"header case":         "Product ID, TITLE ,Clicks\na,Café,1200\nb,,3\n",
		"alias, other order":  "clicks,note,title,SKU\n1200,x,Café,a\n3,y,,b\n",
		"name before alias":   "sku,productId,title,clicks\n1,a,Café,1200\n2,b,,3\n",
		"all quoted":          `"product_id","title","clicks"` + "\n" + `"a","Café","1,200"` + "\n" + `"b","","3"`,
		"trailing delimiters": "product_id,title,clicks\na,Café,1200,\nb,,3,\n",
		"short rows":          "product_id,clicks,title\na,1200,Café\nb,3\n",
		"joined files":        "product_id,title,clicks\na,Café,1200\nproduct_id,title,clicks\nb,,3\n",
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, []string{"a/Café/1200", "b//3"}, read(t, text)) })
	}
}

func TestABadRowIsNamedAndTheRestAreRead(t *testing.T) {
	require.Equal(t, []string{
		"a/two\nlines/1",
		`line 4, clicks: "many" is not a number`,
		"line 5, product_id: is empty",
		"line 6, clicks: has no value",
		`line 7: the row has 4 cells and the table 3 columns; put quotes around a cell that holds ','`,
		`line 8, title: "Caf\xe9" is not UTF-8; save the file as UTF-8`,
		"line 9: a quote is opened and never closed",
		"h/fine/8",
		`line 11: the row has one cell, "End of report", and the table 3 columns separated by ','`,
	}, read(t, "product_id,title,clicks\na,\"two\nlines\",1\nb,,many\n,,3\nd,,NA\ne,red, blue,5\nf,Caf\xe9,6\ng,\"open,7\nh,\"fine\",8\nEnd of report\n"))
}

func TestTotalsAreNotARow(t *testing.T) {
	require.Equal(t, []string{"total//1", "line 3: the last row holds totals; remove it"}, read(t, "sku,title,clicks\ntotal,,1\nTotal,,1\n,,\n"))
}

func TestStrayQuotesInTabSeparatedText(t *testing.T) {
	require.Equal(t, []string{`a/"Best" shoes/1`, `b/"Open/2`, `c/Screen 12"/3`, `d/Say "hi"/4`, "e/a\ttab/5", `f/"Last/6`},
		read(t, "product_id\ttitle\tclicks\na\t\"Best\" shoes\t1\nb\t\"Open\t2\nc\tScreen 12\"\t3\nd\t\"Say \"\"hi\"\"\"\t4\ne\t\"a\ttab\"\t5\nf\t\"Last\t6\n"))
}

func TestATableThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "the file is empty",
		"PK\x03\x04\x14":             "save the table as CSV",
		"a,b\n1,2\n":                 "found no header row; it must name the columns product_id (or sku) and clicks",
		"Report\nsku;taps\n":         `line 2: the header has no column clicks; it has "sku, taps"`,
		"sku,clicks,Clicks\na,1,2\n": "line 1: columns 2 and 3 are both clicks",
	} {
		_, err := table.Open(strings.NewReader(text), columns...)
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Invalid, fault.CodeOf(err))
	}
}

func TestAListNeedsNoHeader(t *testing.T) {
	for _, text := range []string{"a\tred, or blue\t1\n", "clicks;sku;title\n1;a;red, or blue\n"} {
		reader, err := table.OpenList(strings.NewReader(text), columns...)
		require.NoError(t, err)
		require.Equal(t, []string{"a/red, or blue/1"}, summarize(t, reader))
	}
	_, err := table.OpenList(strings.NewReader("item,name,taps\na,b,1\n"), columns...)
	require.ErrorContains(t, err, "found no header row", "unknown names are not a first row")
}

func TestALongTableStreamsToItsFailure(t *testing.T) {
	const count = 60_000
	body := "product_id,title,clicks\r\n" + strings.Repeat("a,\""+strings.Repeat("x", 60)+"\r\ny\",1\r\n", count)
	broken := errors.New("the connection broke")
	for want, end := range map[string]io.Reader{
		"line 120002: a row must be shorter than": strings.NewReader(strings.Repeat("x", table.MaxRow)),
		broken.Error(): iotest.ErrReader(broken),
	} {
		reader, err := table.Open(io.MultiReader(strings.NewReader(body), end), columns...)
		require.NoError(t, err)
		line := 0
		for row, rowErr := range reader.Rows() {
			if err = rowErr; err == nil {
				if line += 2; row.Line != line || row.Count("clicks") != 1 || row.Err() != nil {
					t.Fatalf("line %d was read as line %d: %v", line, row.Line, row.Err())
				}
			}
		}
		require.ErrorContains(t, err, want)
	}
}

func TestWriterDefusesFormulas(t *testing.T) {
	var out strings.Builder
	w := table.NewWriter(&out, "a", "b")
	w.Write("=SUM(A1)", "-1.5", "-1+2", "@x", "+", " =1", "'=1", "it's", "a;=1")
	require.NoError(t, w.Flush())
	require.Equal(t, "a,b\n'=SUM(A1),-1.5,'-1+2,'@x,'+,' =1,''=1,it's,\"a;=1\"\n", out.String())
}

func TestWhatIsWrittenIsReadBackUnchanged(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("'\"=+-@ \t\r\n,;|1a.\u00a0"))))
	testkit.Check(t, func(t *rapid.T) {
		var file bytes.Buffer
		var got [][]string
		want := rapid.SliceOfN(rapid.SliceOfN(text, 2, 2), 1, 20).Draw(t, "rows")
		w := table.NewWriter(&file, "a", "n", "b")
		for _, row := range want {
			w.Write(row[0], "1", row[1])
		}
		require.NoError(t, w.Flush())
		reader, err := table.Open(&file, table.Column{Name: "a"}, table.Column{Name: "b"})
		require.NoError(t, err)
		for row, err := range reader.Rows() {
			require.NoError(t, err)
			got = append(got, []string{row.Text("a"), row.Text("b")})
			require.NoError(t, row.Err())
		}
		require.Equal(t, want, got)
	})
}

func TestAFormKeepsTheBestName(t *testing.T) {
	form := table.NewForm(append(slices.Clone(columns), table.Column{Name: "tag", Repeats: true})...)
	row := form.Start(7)
	for _, member := range [][2]string{{"sku", "b"}, {"productId", "a"}, {"SKU", "c"}, {"tag1", "x"}, {"other", "?"}, {"tag2", "y"}} {
		form.Set([]byte(member[0]), member[1])
	}
	form.SetNumber([]byte("clicks"), "1.000")
	require.Equal(t, []any{"a", []string{"x", "y"}, int64(1)}, []any{row.Text("product_id"), row.Texts("tag"), row.Count("clicks")})
	require.NoError(t, row.Err())

	row = form.Start(8)
	require.Empty(t, row.Text("product_id"))
	require.EqualError(t, row.Err(), "line 8, product_id: is empty")
}

func FuzzReader(f *testing.F) {
	f.Add("a,b\n\"1,234.5 €\",\"x\"\"\ny\"\n")
	f.Add("title\na\tb\n3/4/26 9:30 PM +01:00\t\"12\n1.000\t5%\n")
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := table.OpenList(strings.NewReader(text), table.Column{Name: "a"}, table.Column{Name: "b", Repeats: true})
		if err != nil {
			require.NotEqual(t, fault.Internal, fault.CodeOf(err))
			return
		}
		line := 0
		for row, err := range reader.Rows() {
			require.NoError(t, err)
			require.Greater(t, row.Line, line)
			line = row.Line
			require.GreaterOrEqual(t, row.Count("a"), int64(0))
			require.InDelta(t, 0.5, row.Rate("a"), 0.5)
			require.GreaterOrEqual(t, row.Money("a", "").Amount, 0.0)
			row.Decimal("a")
			row.Time("a")
			row.Texts("b")
		}
	})
}
