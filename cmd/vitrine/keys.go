package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"vitrine/api"
)

type keysCommand struct {
	Create      keysCreateCommand `cmd:"" help:"Make a key, and print its secret."`
	List        keysListCommand   `cmd:"" help:"List keys."`
	Revoke      keysRevokeCommand `cmd:"" help:"Revoke a key on every replica."`
	RotateToken rotateCommand     `cmd:"" help:"Seal new decisions under a new token key."`
}

type keysCreateCommand struct {
	Scope      api.Scope `required:"" enum:"admin,serve,publishable" help:"What the key may do: admin, serve or publishable."`
	Advertiser string    `help:"Whose key it is. By default, the default advertiser's."`
	Name       string    `help:"A note on what it is for."`
	Origin     []string  `help:"A site that may use a publishable key, such as https://shop.example; * for any."`
	RateLimit  *int      `help:"Requests a second on each replica."`
	clientFlags
}

func (c *keysCreateCommand) Run(ctx context.Context, out io.Writer) error {
	settings := api.KeySettings{Scope: c.Scope, Advertiser: api.ID(c.Advertiser), Name: c.Name, Origins: c.Origin, RateLimit: c.RateLimit}
	return c.withClient(ctx, func(gateway *client) error {
		var key api.Key
		if err := gateway.call(ctx, http.MethodPost, "/v1/keys", settings, &key); err != nil {
			return err
		}
		_, err := fmt.Fprintln(out, key.Secret)
		return err
	})
}

type keysListCommand struct{ clientFlags }

func (c *keysListCommand) Run(ctx context.Context, out io.Writer) error {
	return c.withClient(ctx, func(gateway *client) error {
		var list api.KeyList
		if err := gateway.call(ctx, http.MethodGet, "/v1/keys", nil, &list); err != nil {
			return err
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tADVERTISER\tSCOPE\tRATE LIMIT\tCREATED\tNAME\tORIGINS")
		for _, key := range list.Keys {
			fmt.Fprintf(table, "%s\t%q\t%s\t%d\t%s\t%q\t%s\n",
				key.ID, key.Advertiser, key.Scope, key.RateLimit, key.CreatedAt.Format(time.DateOnly), key.Name, strings.Join(key.Origins, " "))
		}
		return table.Flush()
	})
}

type keysRevokeCommand struct {
	ID string `arg:"" help:"The key's id, from 'vitrine keys list'."`
	clientFlags
}

func (c *keysRevokeCommand) Run(ctx context.Context) error {
	return c.withClient(ctx, func(gateway *client) error {
		return gateway.call(ctx, http.MethodDelete, "/v1/keys/"+url.PathEscape(c.ID), nil, nil)
	})
}

type rotateCommand struct {
	Revoke bool `help:"Also void every decision and URL made so far, as after a leak."`
	clientFlags
}

func (c *rotateCommand) Run(ctx context.Context) error {
	return c.withClient(ctx, func(gateway *client) error {
		return gateway.call(ctx, http.MethodPost, fmt.Sprintf("/v1/token-key/rotate?revoke=%t", c.Revoke), nil, nil)
	})
}
