package feed

import (
	"bufio"
	"bytes"
	"errors"
	"html"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"vitrine/internal/fault"
	"vitrine/internal/table"
)

// Feeds are cut into tokens here and not by encoding/xml, which is several times as slow, and gives
// up on a whole file at the first raw ampersand or control character in a description.

var (
	declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']{1,40})["']`)
	attribute        = regexp.MustCompile(`([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)')`)
	entity           = regexp.MustCompile(`&#?\w+;`)

	// prefixes are what the namespaces that matter are called in the names of columns.
	prefixes = map[string]string{
		"http://base.google.com/ns/1.0": "g:", "https://base.google.com/ns/1.0": "g:", "http://www.w3.org/2005/Atom": "",
	}
)

const cdataStart, cdataEnd = "<![CDATA[", "]]>"

func openXML(r io.Reader, head []byte) (*Feed, error) {
	// What is declared as UTF-16 has been decoded by now, or the declaration would not be legible.
	if m := declaredEncoding.FindSubmatch(head); m != nil && !strings.HasPrefix(table.Fold(string(m[1])), "utf") {
		encoding, err := htmlindex.Get(string(m[1]))
		if err != nil {
			return nil, fault.New(fault.Invalid, "", "the encoding %q is not known; save the file as UTF-8", m[1])
		}
		r = encoding.NewDecoder().Reader(r)
	}
	x := &xmlReader{tokens: bufio.NewScanner(r), form: table.NewForm(productColumns...), line: 1, prefixes: map[string]string{"g": "g:"}}
	x.tokens.Buffer(make([]byte, 64<<10), table.MaxRow)
	x.tokens.Split(splitXML)
	return &Feed{Content: Products, statesSales: true, records: x.records}, nil
}

// An xmlReader makes a record of each item of RSS or entry of Atom, from the text of its children.
type xmlReader struct {
	tokens   *bufio.Scanner
	form     *table.Form
	prefixes map[string]string // as declared
	line     int

	root   []byte     // the name of the outermost element
	closed bool       // its end has been read
	items  int        // begun so far
	row    *table.Row // of the open item, if any
	size   int        // of the open item so far
	child  []byte     // the name of the item's open child, if any
	wanted bool       // that child is a column
	text   []byte     // its text so far

	name []byte // scratch
}

func (x *xmlReader) records(yield func(record, error) bool) {
	for x.tokens.Scan() {
		token := x.tokens.Bytes()
		if x.size += len(token); x.row != nil && x.size >= table.MaxRow {
			yield(record{}, tooLong(x.row.Line, table.MaxRow))
			return
		}
		if !isMarkup(token) || bytes.HasPrefix(token, []byte(cdataStart)) {
			x.addText(token)
		} else if !x.readTag(token, yield) {
			return
		}
		x.line += countLines(token)
	}
	switch err := x.tokens.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		yield(record{}, tooLong(x.line, table.MaxRow))
	case err != nil:
		yield(record{}, err)
	case x.items == 0 && string(x.root) != "rss" && string(x.root) != "feed":
		yield(record{}, fault.New(fault.Invalid, "", "the file is <%.40s>, with no <item> or <entry>; a feed in XML is RSS or Atom", x.root))
	case !x.closed || x.row != nil:
		yield(record{}, fault.New(fault.Invalid, "", "line %d: the XML is cut short, before </%.40s>", x.line, x.root))
	}
}

// readTag returns false if the consumer wants no more.
func (x *xmlReader) readTag(token []byte, yield func(record, error) bool) bool {
	if token[1] == '!' || token[1] == '?' {
		return true
	}
	inside, ends := bytes.CutPrefix(token[1:len(token)-1], []byte("/"))
	inside, empty := bytes.CutSuffix(inside, []byte("/"))
	name, attributes := inside, []byte(nil)
	if space := bytes.IndexAny(inside, " \t\r\n"); space >= 0 {
		name, attributes = inside[:space], inside[space:]
		x.declare(attributes)
	}
	if x.root == nil {
		x.root = bytes.Clone(name)
	}
	x.closed = (ends || empty) && bytes.Equal(name, x.root)

	column := x.column(name)
	switch {
	case string(column) == "item" || string(column) == "entry":
		if x.row != nil && !x.endItem(ends, yield) {
			return false
		}
		if !ends && !empty {
			x.row, x.size, x.items = x.form.Start(x.line), 0, x.items+1
		}
	case x.row == nil:
	case len(x.child) == 0 && !ends:
		if string(column) == link && attributes != nil {
			x.atomLink(attributes)
		}
		if !empty {
			x.child, x.wanted, x.text = append(x.child, name...), x.form.Wants(column), x.text[:0]
		}
	case ends && bytes.Equal(name, x.child):
		x.form.Set(column, string(bytes.TrimSpace(x.text)))
		x.child, x.wanted = x.child[:0], false
	}
	return true
}

func (x *xmlReader) endItem(closed bool, yield func(record, error) bool) bool {
	row := x.row
	if len(x.child) > 0 {
		row.Fail("", "<%.40s> is never closed", x.child)
	} else if !closed {
		row.Fail("", "the item is never closed")
	}
	x.row, x.child, x.wanted = nil, x.child[:0], false
	return yield(record{Row: row}, nil)
}

// column returns an element's name with the prefix that columns use. It is valid until the next call.
func (x *xmlReader) column(name []byte) []byte {
	if prefix, local, found := bytes.Cut(name, []byte(":")); found {
		if usual, known := x.prefixes[string(prefix)]; known {
			x.name = append(append(x.name[:0], usual...), local...)
			return x.name
		}
	}
	return name
}

func (x *xmlReader) declare(attributes []byte) {
	if !bytes.Contains(attributes, []byte("xmlns:")) || len(x.prefixes) > 100 {
		return
	}
	for name, value := range parseAttributes(attributes) {
		prefix, declares := strings.CutPrefix(name, "xmlns:")
		if usual, matters := prefixes[value]; declares && matters {
			x.prefixes[prefix] = usual
		}
	}
}

func (x *xmlReader) atomLink(attributes []byte) {
	if a := parseAttributes(attributes); a["rel"] == "" || a["rel"] == "alternate" {
		x.form.Set([]byte(link), a["href"])
	}
}

func (x *xmlReader) addText(token []byte) {
	if !x.wanted {
		return
	}
	if raw, ok := bytes.CutPrefix(token, []byte(cdataStart)); ok {
		x.text = append(x.text, bytes.TrimSuffix(raw, []byte(cdataEnd))...)
	} else {
		x.text = append(x.text, unescape(token)...)
	}
}

func parseAttributes(text []byte) map[string]string {
	attributes := map[string]string{}
	for _, m := range attribute.FindAllSubmatch(text, -1) {
		attributes[string(m[1])] = string(unescape(m[2])) + string(unescape(m[3]))
	}
	return attributes
}

// unescape resolves entities, HTML's too, but only whole ones: a URL's raw "&copy=1" stays as it is.
func unescape(text []byte) []byte {
	if bytes.Count(text, []byte("&")) == bytes.Count(text, []byte("&amp;")) {
		return bytes.ReplaceAll(text, []byte("&amp;"), []byte("&"))
	}
	return entity.ReplaceAllFunc(text, func(e []byte) []byte { return []byte(html.UnescapeString(string(e))) })
}

// splitXML cuts off a run of text, a tag, a comment or a CDATA section.
func splitXML(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	size := tokenSize(data)
	if size < 0 && atEOF {
		size = len(data)
	}
	if size < 0 {
		return 0, nil, nil
	}
	return size, data[:size], nil
}

// tokenSize is negative if data does not hold all of its first token.
func tokenSize(data []byte) int {
	through := func(end string) int {
		if i := bytes.Index(data, []byte(end)); i >= 0 {
			return i + len(end)
		}
		return -1
	}
	switch {
	case data[0] != '<':
		return bytes.IndexByte(data, '<')
	case bytes.HasPrefix(data, []byte(cdataStart)):
		return through(cdataEnd)
	case bytes.HasPrefix(data, []byte("<!--")):
		return through("-->")
	}
	var quote byte
	for i := 1; i < len(data); i++ {
		switch c := data[i]; {
		case c == '<':
			return i // the first was a raw less-than sign
		case c == '>' && quote == 0:
			return i + 1
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	return -1
}

// isMarkup tells a tag from text, which may start with a raw less-than sign: "< 5 kg", "<3".
func isMarkup(token []byte) bool {
	if len(token) < 3 || token[0] != '<' || token[len(token)-1] != '>' {
		return false
	}
	c := token[1]
	return c >= 'A' || c == '/' || c == '!' || c == '?'
}
