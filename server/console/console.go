// Package console holds the web console: ES modules that a browser runs as they are, and that use
// only the public API.
package console

import (
	"bytes"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/zeebo/xxh3"

	"vitrine/internal/fault"
)

//go:embed web
var web embed.FS

// Nothing inline runs and nothing comes from another host. Blobs are the images that a user drops in.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Serve answers with a file of the console, or returns a fault.NotFound.
func Serve(w http.ResponseWriter, r *http.Request, name string) error {
	content, err := web.ReadFile(path.Join("web", name))
	if err != nil {
		return fault.New(fault.NotFound, "", "the console has no such file")
	}
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	// A browser asks about each file every time, so that it never mixes those of two releases.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`W/"%x"`, xxh3.Hash(content)))
	gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})).ServeHTTP(w, r)
	return nil
}
