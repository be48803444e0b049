package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/rs/zerolog"

	"vitrine/server/blob"
	"vitrine/server/store"
	"vitrine/server/store/embedded"
	"vitrine/server/store/redis"
)

// Files in the data folder.
const (
	lockFile    = "lock"
	keyFile     = "api-key"
	addressFile = "address" // the URL of the gateway that holds the lock
	storeFile   = "store"   // the kind of store that it last ran on
)

// dataFlags say where a gateway keeps things.
type dataFlags struct {
	Data   string `default:"${data}" placeholder:"DIR" type:"path" help:"Folder for this replica's own files (default: ${default})."`
	Store  string `placeholder:"URL" help:"Redis or Valkey, such as redis://localhost:6379. By default, an embedded store in --data."`
	Blobs  string `placeholder:"DIR|URL" help:"Folder or s3:// URL for images and models, which replicas share. By default, in --data."`
	APIKey string `name:"api-key" placeholder:"KEY" help:"The operator's key. By default it is made on the first start, and saved in --data."`
}

func (f *dataFlags) path(name string) string { return filepath.Join(f.Data, name) }

var errDataInUse = errors.New("another process is using it; stop that one, or give this one a --data of its own")

// lock makes the data folder if need be, and takes it for this process alone.
func (f *dataFlags) lock() (unlock func() error, err error) {
	if err := os.MkdirAll(f.Data, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(f.path(lockFile))
	if locked, err := lock.TryLock(); !locked {
		return nil, fmt.Errorf("%s: %w", f.Data, cmp.Or(err, errDataInUse))
	}
	return lock.Close, nil
}

func (f *dataFlags) inUse() bool {
	unlock, err := f.lock()
	return errors.Is(err, errDataInUse) || err == nil && unlock() != nil
}

func (f *dataFlags) read(name string) (string, error) {
	text, err := os.ReadFile(f.path(name))
	return strings.TrimSpace(string(text)), err
}

func (f *dataFlags) write(name, text string) error {
	return renameio.WriteFile(f.path(name), []byte(text+"\n"), 0o600)
}

func (f *dataFlags) storeName() string {
	if f.Store == "" {
		return "embedded"
	}
	return "redis"
}

func (f *dataFlags) openStores(ctx context.Context) (store.Store, *blob.Store, error) {
	blobs, err := blob.Open(ctx, cmp.Or(f.Blobs, f.path("blobs")))
	if err != nil {
		return nil, nil, err
	}
	if f.Store == "" {
		s, err := embedded.Open(f.path("store.db"))
		return s, blobs, err
	}
	s, err := redis.Open(ctx, f.Store)
	return s, blobs, err
}

// claimData locks the data folder, and settles the operator's key.
func (g *gateway) claimData(ctx context.Context) error {
	unlock, err := g.lock()
	if err != nil {
		return err
	}
	g.onClose(unlock)
	if g.APIKey != "" {
		return nil
	}
	g.APIKey, err = g.read(keyFile)
	if errors.Is(err, fs.ErrNotExist) || err == nil && g.APIKey == "" {
		g.APIKey = "vt_operator_" + rand.Text()
		err = g.write(keyFile, g.APIKey)
	}
	zerolog.Ctx(ctx).Info().Str("file", g.path(keyFile)).Msg("the API key is saved")
	return err
}

// announce tells the commands that share the data folder where the gateway listens.
func (g *gateway) announce() error {
	g.onClose(func() error { return os.RemoveAll(g.path(addressFile)) })
	return errors.Join(g.write(storeFile, g.storeName()), g.write(addressFile, g.url))
}
