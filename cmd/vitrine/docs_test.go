package main

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/table"
	"vitrine/server/store/storetest"
)

const checkout = "../.."

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	anyBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan   = regexp.MustCompile("`([^`]+)`")
)

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func TestTheIntegrationGuideRuns(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	program, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(program, filepath.Join(bin, "vitrine")))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "docs/example"), os.DirFS(checkout+"/docs/example")))

	script := strings.Join(captures(shellBlock, readText(t, checkout, "docs/integration.md")), "")
	shell := exec.CommandContext(t.Context(), "bash", "-euxo", "pipefail", "-c", script)
	shell.Dir, shell.SysProcAttr, shell.WaitDelay = dir, &syscall.SysProcAttr{Setpgid: true}, time.Second
	shell.Env = append(os.Environ(), asProgram+"=1", "PATH="+bin+":"+os.Getenv("PATH"), "VITRINE_LISTEN=127.0.0.1:"+storetest.FreePort(t))
	out, err := shell.CombinedOutput()
	if err != nil && shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // the gateway that the guide did not get to stop
	}
	require.NoError(t, err, "%s", out)

	report, err := table.Open(strings.NewReader(readText(t, dir, "report.csv")), table.Column{Name: "impressions"}, table.Column{Name: "clicks"})
	require.NoError(t, err)
	var impressions, clicks int64
	for row, err := range report.Rows() {
		require.NoError(t, err)
		impressions, clicks = impressions+row.Count("impressions"), clicks+row.Count("clicks")
	}
	assert.EqualValues(t, 2, clicks, "one on the single creative, and one in the bundle")
	assert.Greater(t, impressions, clicks, "the bundle's other slots were seen")
	assert.Contains(t, string(out), "\nhttps://", "the click led to the shop")
	assert.True(t, strings.HasPrefix(readText(t, dir, "banner.png"), "\x89PNG"))
	assert.Contains(t, readText(t, dir, "page.html"), "?key=vt_")
}

var (
	vitrineCall = regexp.MustCompile(`(?m)(?:^\s*|\$\(|[;&|] |bin/|=\S+ )vitrine (.*)`)
	shellWord   = regexp.MustCompile(`^\s*((?:"[^"]*"|'[^']*'|[^\s"'#|&;<>)])+)`)
	makeCall    = regexp.MustCompile(`(?m)(?:^|[;&|] )make((?: [a-z][a-z-]*\b)+)`)
	goPath      = regexp.MustCompile(`\bgo (?:run|test|install|build|generate)(?: [^\n]*?)? (\./[\w/-]+)`)
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
)

// arguments splits a command line, up to whatever the shell would take for itself.
func arguments(line string) (args []string) {
	for match := shellWord.FindStringSubmatch(line); match != nil; match = shellWord.FindStringSubmatch(line) {
		args, line = append(args, strings.NewReplacer(`"`, "", `'`, "").Replace(match[1])), line[len(match[0]):]
	}
	return args
}

// parse checks a command line whose files need not exist. One in running text may leave out what is
// required, and may name a flag without its value.
func parse(t *testing.T, args []string, whole bool) error {
	anyPath := kong.MapperFunc(func(c *kong.DecodeContext, _ reflect.Value) error {
		return c.Scan.PopValueInto("path", new(string))
	})
	parser, err := kong.New(&commands{}, append(parserOptions(t.Context(), io.Discard),
		kong.NamedMapper("existingfile", anyPath), kong.NamedMapper("existingdir", anyPath),
		kong.Exit(func(int) {}), kong.Writers(io.Discard, io.Discard))...)
	require.NoError(t, err)
	if whole && !strings.HasSuffix(args[len(args)-1], "-help") {
		_, err = parser.Parse(args)
		return err
	}
	trace, err := kong.Trace(parser, args)
	require.NoError(t, err)
	if trace.Error != nil && regexp.MustCompile("unknown flag|unexpected argument").MatchString(trace.Error.Error()) {
		return trace.Error
	}
	return nil
}

func TestWhatTheDocsNameExists(t *testing.T) {
	pages, err := filepath.Glob(checkout + "/docs/*.md")
	require.NoError(t, err)
	makefile := readText(t, checkout, "Makefile")
	for _, page := range append(pages, checkout+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text := readText(t, page)
			prose := anyBlock.ReplaceAllString(text, "")
			blocks := strings.ReplaceAll(strings.Join(captures(shellBlock, text), ""), "\\\n", " ")
			spans := strings.Join(captures(codeSpan, strings.ReplaceAll(prose, "\n", " ")), "\n")
			for whole, code := range map[bool]string{true: blocks, false: spans} {
				for _, line := range captures(vitrineCall, code) {
					assert.NoError(t, parse(t, arguments(line), whole), "vitrine %s", line)
				}
				for target := range strings.FieldsSeq(strings.Join(captures(makeCall, code), " ")) {
					assert.True(t, strings.Contains(makefile, "\n"+target+":"), "there is no make %s", target)
				}
				for _, path := range captures(goPath, code) {
					assert.DirExists(t, filepath.Join(checkout, path))
				}
			}
			for _, target := range captures(link, codeSpan.ReplaceAllString(prose, "code")) {
				file, anchor, _ := strings.Cut(target, "#")
				file = filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
				if _, err := os.Stat(file); assert.NoError(t, err) && anchor != "" {
					assert.Contains(t, anchors(readText(t, file)), anchor, "in %s", file)
				}
			}
		})
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, title := range captures(heading, anyBlock.ReplaceAllString(page, "")) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return names
}
