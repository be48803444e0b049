package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

type exportCommand struct {
	Format string `enum:",jsonl,csv" default:"" placeholder:"jsonl|csv" help:"By default jsonl, or csv if --out ends in .csv."`
	Out    string `type:"path" placeholder:"FILE" help:"Where to write. By default, the standard output."`
	clientFlags
}

func (c *exportCommand) Run(ctx context.Context, out io.Writer) error {
	path := "/v1/export"
	if c.Format == "csv" || c.Format == "" && strings.EqualFold(filepath.Ext(c.Out), ".csv") {
		path += "?format=csv"
	}
	if c.Out == "" {
		return c.download(ctx, path, out)
	}
	return replaceFile(c.Out, 0o666, func(file *os.File) error { return c.download(ctx, path, file) })
}

// download copies a reply to w. It refuses a data folder that is not there, in which a gateway
// would start afresh, and give a sound copy of nothing.
func (f clientFlags) download(ctx context.Context, path string, w io.Writer) error {
	if _, err := os.Stat(f.path(lockFile)); err != nil && f.URL == "" && f.Store == "" {
		return fmt.Errorf("%s holds no data; give --data, --store or --url", f.Data)
	}
	return f.withClient(ctx, func(gateway *client) error {
		body, err := gateway.send(ctx, http.MethodGet, path, nil)
		if err != nil {
			return err
		}
		defer body.Close()
		if _, err := io.Copy(w, body); err != nil {
			return fmt.Errorf("the download stopped partway: %w", err)
		}
		return nil
	})
}

// replaceFile puts what write makes in place of a file, whole or not at all.
func replaceFile(path string, mode fs.FileMode, write func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file", path)
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it matters only after another error
	if err := write(pending.File); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
