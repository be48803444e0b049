// Package blob keeps immutable bytes, such as images and model files, by advertiser and content
// hash: in a folder, or in S3-compatible storage for replicas on several machines.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strings"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

// Store holds blobs. It is safe for concurrent use, also by several processes.
type Store struct{ objects objects }

// objects is a place for bytes under slash-separated names.
type objects interface {
	put(ctx context.Context, name string, data []byte) error
	get(ctx context.Context, name string) ([]byte, error) // fs.ErrNotExist if there is none
	delete(ctx context.Context, name string) error
	list(ctx context.Context) iter.Seq2[string, error]
}

// Name identifies a blob.
type Name struct{ Advertiser, Hash string }

// Open returns the store at a location: a folder, which it creates, or s3://BUCKET/PREFIX, whose
// options are in docs/storage.md.
func Open(ctx context.Context, location string) (s *Store, err error) {
	s = &Store{}
	if strings.Contains(location, "://") {
		s.objects, err = openBucket(ctx, location)
	} else {
		s.objects, err = openFolder(location)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Hash returns the hash that data is kept under: its SHA-256, in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Put keeps data durably, and returns its hash.
func (s *Store) Put(ctx context.Context, advertiser string, data []byte) (hash string, err error) {
	hash = Hash(data)
	if err := s.objects.put(ctx, Name{advertiser, hash}.path(), data); err != nil {
		return "", unavailable(err)
	}
	return hash, nil
}

// Get returns a blob, checked against its hash, or a fault.NotFound.
func (s *Store) Get(ctx context.Context, advertiser, hash string) ([]byte, error) {
	data, err := []byte(nil), fs.ErrNotExist
	if isHash(hash) {
		data, err = s.objects.get(ctx, Name{advertiser, hash}.path())
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.NotFound, "", "no file has that hash")
	case err != nil:
		return nil, unavailable(err)
	case Hash(data) != hash:
		return nil, fmt.Errorf("the stored file %s is damaged: upload it again", Name{advertiser, hash}.path())
	}
	return data, nil
}

// Delete removes a blob, if it is there.
func (s *Store) Delete(ctx context.Context, advertiser, hash string) error {
	if !isHash(hash) {
		return nil
	}
	return unavailable(s.objects.delete(ctx, Name{advertiser, hash}.path()))
}

// All yields the name of every advertiser's every blob. An error ends it.
func (s *Store) All(ctx context.Context) iter.Seq2[Name, error] {
	return func(yield func(Name, error) bool) {
		for path, err := range s.objects.list(ctx) {
			if err != nil {
				yield(Name{}, unavailable(err))
				return
			}
			if name, ok := parsePath(path); ok && !yield(name, nil) {
				return
			}
		}
	}
}

func unavailable(cause error) error {
	return store.Unavailable("the storage for files is unavailable", cause)
}
