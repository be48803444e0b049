package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/internal/fault"
)

// clientFlags lead a command to a gateway. Commands work through the API, so that they do the same
// here and on another machine, and so that they can run while a gateway holds its embedded store.
type clientFlags struct {
	URL string `name:"url" help:"A gateway to call. By default, the one that is running on --data, or else one started for the occasion."`
	baseFlags
}

// client calls a gateway with one key.
type client struct {
	url, key string
	own      *gateway // if it was started for this client
}

func (f clientFlags) connect(ctx context.Context) (*client, error) {
	key := f.APIKey
	if key == "" {
		key, _ = f.read(keyFile) // the gateway says so if a key is needed
	}
	if f.URL != "" {
		return &client{url: strings.TrimSuffix(f.URL, "/"), key: key}, nil
	}
	if url, _ := f.read(addressFile); url != "" && f.inUse() {
		return &client{url: url, key: key}, nil
	}
	if last, _ := f.read(storeFile); last == "redis" && f.Store == "" {
		return nil, fmt.Errorf("the gateway on %s uses Redis, and is not running; start it, or give --store", f.Data)
	}
	flags, err := defaultServeFlags()
	if err != nil {
		return nil, err
	}
	flags.baseFlags, flags.Listen = f.baseFlags, "127.0.0.1:0"
	flags.JournalRetention = foreverish // the operator's own setting is not known here
	g := &gateway{serveFlags: flags}
	err = g.start(zerolog.Ctx(ctx).Level(zerolog.WarnLevel).WithContext(ctx))
	return &client{url: g.url, key: g.APIKey, own: g}, err
}

const foreverish = 100 * 365 * 24 * time.Hour

func defaultServeFlags() (flags serveFlags, err error) {
	parser, err := kong.New(&flags, defaults)
	if err == nil {
		_, err = parser.Parse(nil)
	}
	return flags, err
}

// withClient runs a function with a client, and then stops any gateway that was started for it.
func (f clientFlags) withClient(ctx context.Context, run func(*client) error) error {
	c, err := f.connect(ctx)
	if err != nil {
		return err
	}
	err = run(c)
	if c.own != nil {
		err = errors.Join(err, c.own.close())
	}
	return err
}

// send returns the body of a successful reply, which the caller closes. A problem is an error.
func (c *client) send(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	if form, ok := body.(*feedForm); ok {
		request.Header.Set("Content-Type", form.parts.FormDataContentType())
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem api.Problem
	json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &problem) //nolint:errcheck // a proxy's error page has only its status
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("%s did not accept the key; set VITRINE_API_KEY, or --data to the folder that holds it", c.url)
	}
	return nil, fault.New(cmp.Or(fault.Code(problem.Code), fault.Internal), "", "%s", cmp.Or(problem.Detail, c.url+" answered "+response.Status))
}

// call sends a value as JSON, or a reader as it is, and decodes the reply. Either may be nil.
func (c *client) call(ctx context.Context, method, path string, request, reply any) error {
	body, isReader := request.(io.Reader)
	if !isReader && request != nil {
		data, err := json.Marshal(request)
		if err != nil {
			return err
		}
		body = bytes.NewReader(data)
	}
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Close()
	if reply == nil {
		return nil
	}
	return json.UnmarshalRead(response, reply)
}
