package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// chromium is a headless browser that can reach nothing but 127.0.0.1.
type chromium struct{ ctx context.Context }

func startChromium(t testing.TB) chromium {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("VITRINE_TEST_BROWSER"), "chromium"))
	require.NoError(t, err, "the console's tests need Chromium: put it on PATH, or name it in VITRINE_TEST_BROWSER")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to run its sandbox as root
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(free)
	ctx, quit := chromedp.NewContext(allocator)
	t.Cleanup(quit)
	require.NoError(t, chromedp.Do(ctx))
	return chromium{ctx}
}

// tab is a page with a profile of its own, worked by keyboard. Any error or warning in the browser's
// console, where CSP violations go too, fails the test unless it holds one of the expected texts.
type tab struct {
	t        testing.TB
	ctx      context.Context
	expected []string
}

func (c chromium) open(t testing.TB, address string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(c.ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	p := &tab{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	t.Cleanup(func() { p.review(messages) })
	p.do(chromedp.Navigate(address))
	return p
}

// signIn opens the link that the demo prints, and then a screen.
func (c chromium) signIn(t testing.TB, as caller, screen string) *tab {
	t.Helper()
	p := c.open(t, as.base+"/#key="+as.key)
	p.visit(screen)
	return p
}

func (p *tab) review(messages iter.Seq2[chromedp.ConsoleMessage, error]) {
	const last = "the test has ended"
	if p.t.Failed() {
		p.t.Logf("the page says:\n%s", evaluate[string](p, `() => document.body.innerText`))
	}
	evaluate[any](p, `text => console.info(text)`, last)
	for message, err := range messages {
		require.NoError(p.t, err)
		if message.Text == last {
			return
		}
		expected := slices.ContainsFunc(p.expected, func(text string) bool { return strings.Contains(message.Text, text) })
		if !expected && (message.IsException() || message.Type == "error" || message.Type == "warning") {
			p.t.Errorf("in the browser's console: %s (%s)", message, message.URL)
		}
	}
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, actions...))
}

// evaluate calls a JavaScript function in the page, and awaits its result.
func evaluate[T any](p *tab, function string, arguments ...any) T {
	p.t.Helper()
	list, err := json.Marshal(arguments)
	require.NoError(p.t, err)
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list), chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)
	return result
}

// until waits for a JavaScript function to return true.
func (p *tab) until(what, function string, arguments ...any) {
	p.t.Helper()
	eventually(p.t, what, func() bool { return evaluate[bool](p, function, arguments...) })
}

func (p *tab) visit(screen string) {
	p.t.Helper()
	evaluate[string](p, `screen => location.hash = "#/" + screen`, screen)
}

func (p *tab) see(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until("the page says "+text, `text => document.body.innerText.replace(/\s+/g, " ").includes(text)`, text)
	}
}

func (p *tab) seeNo(text string) {
	p.t.Helper()
	p.until("the page stops saying "+text, `text => !document.body.innerText.includes(text)`, text)
}

// seeImages waits until there are at least n images that a selector matches, and all have loaded.
func (p *tab) seeImages(selector string, n int) {
	p.t.Helper()
	p.until("images load: "+selector, `(selector, n) => {
		const images = [...document.querySelectorAll(selector)];
		return images.length >= n && images.every(image => image.naturalWidth > 0);
	}`, selector, n)
}

// focus waits for the first control whose name begins so, and which can take the focus.
func (p *tab) focus(controls, name string) {
	p.t.Helper()
	p.until("there is a control named "+name, `(controls, name) => [...document.querySelectorAll(controls)].some(control => {
		const label = control.ariaLabel ?? (control.labels?.[0] ?? control).innerText;
		if (!label.replace(/\s+/g, " ").trim().startsWith(name) || control.ariaDisabled === "true") return false;
		control.focus();
		control.select?.();
		return document.activeElement === control;
	})`, controls, name)
}

func (p *tab) press(name string) {
	p.t.Helper()
	p.focus("button, a, summary", name)
	p.do(chromedp.KeyEvent(kb.Enter))
}

func (p *tab) fill(label, text string) {
	p.t.Helper()
	p.focus("input", label)
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(p.t, err)
}

// submit fills a field, and presses Enter in it.
func (p *tab) submit(label, text string) {
	p.t.Helper()
	p.fill(label, text)
	p.do(chromedp.KeyEvent(kb.Enter))
}

// upload gives files, by their names, to the page's file input.
func (p *tab) upload(files map[string][]byte) {
	p.t.Helper()
	var paths []string
	for name, content := range files {
		paths = append(paths, filepath.Join(p.t.TempDir(), name))
		require.NoError(p.t, os.WriteFile(paths[len(paths)-1], content, 0o600))
	}
	p.until("there is a file input", `() => !!document.querySelector("input[type=file]")`)
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), paths))
}

// download presses a control, and returns the file that the browser saves under a name.
func (p *tab) download(control, name string) (content []byte) {
	p.t.Helper()
	folder := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID,
	})
	require.NoError(p.t, err)
	p.press(control)
	eventually(p.t, name+" is saved", func() bool {
		content, _ = os.ReadFile(filepath.Join(folder, name))
		return len(content) > 0
	})
	return content
}

// audit requires that axe-core finds nothing serious, on a wide light screen and on a dark phone,
// and that the page fits both.
func (p *tab) audit() {
	p.t.Helper()
	if !evaluate[bool](p, `() => "axe" in window`) {
		axe, err := os.ReadFile("testdata/axe-core/axe.min.js")
		require.NoError(p.t, err)
		p.do(chromedp.Evaluate[chromedp.Void](string(axe)))
	}
	p.until("nothing is loading", `() => !document.querySelector(".skeleton, [aria-busy=true], [aria-disabled=true]")`)
	for _, look := range []struct {
		scheme string
		width  int64
	}{{"dark", 360}, {"light", 1280}} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		require.NoError(p.t, err)
		p.do(chromedp.EmulateViewport(look.width, 900))
		assert.Empty(p.t, evaluate[[]string](p, `async () => (await axe.run({ preload: false, resultTypes: ["violations"] })).violations
			.filter(rule => ["serious", "critical"].includes(rule.impact))
			.flatMap(rule => rule.nodes.map(node => rule.id + ": " + node.html + ": " + node.failureSummary))`), "%+v", look)
		assert.LessOrEqual(p.t, evaluate[int64](p, `() => document.documentElement.scrollWidth`), look.width, "the page scrolls sideways")
	}
}
