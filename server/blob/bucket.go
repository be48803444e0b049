package blob

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

const (
	defaultEndpoint = "https://s3.amazonaws.com"
	openTimeout     = 10 * time.Second
)

// bucket keeps objects in S3-compatible storage.
type bucket struct {
	client *minio.Client
	name   string
	prefix string // empty, or ends in a slash
}

func openBucket(ctx context.Context, location string) (*bucket, error) {
	b, err := parseBucket(location)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	exists, err := b.client.BucketExists(ctx, b.name)
	if err != nil {
		return nil, store.Unavailable(fmt.Sprintf("cannot use bucket %s at %s", b.name, b.client.EndpointURL().Host), err)
	}
	if !exists {
		return nil, fault.New(fault.Invalid, "", "there is no bucket %s at %s: create it first", b.name, b.client.EndpointURL().Host)
	}
	return b, nil
}

// parseBucket quotes nothing of a location that it refuses, which may hold a secret.
func parseBucket(location string) (*bucket, error) {
	malformed := fault.New(fault.Invalid, "", "the location for files is a folder or s3://BUCKET/PREFIX?endpoint=URL&region=NAME, "+
		"with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Host == "" || strings.Contains(location, "@") {
		return nil, malformed
	}
	query := u.Query()
	for option := range query {
		if option != "endpoint" && option != "region" {
			return nil, malformed
		}
	}
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"), defaultEndpoint))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, malformed
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}),
		Secure:     endpoint.Scheme == "https",
		Region:     query.Get("region"),
		MaxRetries: 3,
	})
	if err != nil {
		return nil, malformed
	}
	return &bucket{client: client, name: u.Host, prefix: strings.TrimPrefix(strings.Trim(u.Path, "/")+"/", "/")}, nil
}

func (b *bucket) put(ctx context.Context, name string, data []byte) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}

func (b *bucket) get(ctx context.Context, name string) ([]byte, error) {
	body, object, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data := bytes.NewBuffer(make([]byte, 0, max(object.Size, 0)+bytes.MinRead))
	_, err = data.ReadFrom(body)
	return data.Bytes(), err
}

func (b *bucket) delete(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}

func (b *bucket) list(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + layout + "/", Recursive: true}) {
			if !yield(strings.TrimPrefix(object.Key, b.prefix), object.Err) {
				return
			}
		}
		if ctx.Err() != nil { // the client ends a cancelled listing as if it were whole
			yield("", ctx.Err())
		}
	}
}
