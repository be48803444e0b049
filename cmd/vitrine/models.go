package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"vitrine/api"
	"vitrine/server/registry"
)

type modelsCommand struct {
	List     modelsListCommand     `cmd:"" help:"List models, their versions and their traffic."`
	Upload   modelsUploadCommand   `cmd:"" help:"Add a version from a model's folder."`
	Promote  modelsPromoteCommand  `cmd:"" help:"Send traffic to a version."`
	Rollback modelsRollbackCommand `cmd:"" help:"End a rollout, or go back to the version before."`
}

type modelsListCommand struct{ clientFlags }

func (c *modelsListCommand) Run(ctx context.Context, out io.Writer) error {
	return c.withClient(ctx, func(gateway *client) error {
		models, err := gateway.models(ctx)
		if err != nil {
			return err
		}
		return printModels(out, models...)
	})
}

type modelsUploadCommand struct {
	Dir     string `arg:"" type:"existingdir" help:"The model's folder."`
	Name    string `env:"-" help:"The model's name. By default, the folder's."`
	Percent int    `default:"100" help:"Its share of the traffic; 0 only stores it (default: ${default})."`
	clientFlags
}

func (c *modelsUploadCommand) Run(ctx context.Context, out io.Writer) error {
	return c.upload(ctx, out, c.Dir, cmp.Or(c.Name, filepath.Base(c.Dir)), c.Percent)
}

func (f clientFlags) upload(ctx context.Context, out io.Writer, dir, name string, percent int) error {
	archive, err := registry.Pack(os.DirFS(dir))
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return f.changeModel(ctx, out, http.MethodPut, name, fmt.Sprint("?percent=", percent), bytes.NewReader(archive))
}

type modelsPromoteCommand struct {
	Name    string `arg:"" help:"The model's name."`
	Version string `arg:"" help:"The version, from 'vitrine models list'."`
	Percent int    `default:"100" help:"Its share of the traffic (default: ${default})."`
	clientFlags
}

func (c *modelsPromoteCommand) Run(ctx context.Context, out io.Writer) error {
	return c.changeModel(ctx, out, http.MethodPost, c.Name, "/promote", api.Promotion{Version: c.Version, Percent: &c.Percent})
}

type modelsRollbackCommand struct {
	Name string `arg:"" help:"The model's name."`
	clientFlags
}

func (c *modelsRollbackCommand) Run(ctx context.Context, out io.Writer) error {
	return c.changeModel(ctx, out, http.MethodPost, c.Name, "/rollback", nil)
}

// changeModel calls one of a model's routes, and prints the model as it then is.
func (f clientFlags) changeModel(ctx context.Context, out io.Writer, method, name, route string, request any) error {
	return f.withClient(ctx, func(gateway *client) error {
		var changed api.Model
		if err := gateway.call(ctx, method, "/v1/models/"+url.PathEscape(name)+route, request, &changed); err != nil {
			return err
		}
		return printModels(out, changed)
	})
}

func (c *client) models(ctx context.Context) ([]api.Model, error) {
	var list api.ModelList
	err := c.call(ctx, http.MethodGet, "/v1/models", nil, &list)
	return list.Models, err
}

func printModels(out io.Writer, models ...api.Model) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tKIND\tVERSION\tADDED\tTRAFFIC")
	for _, m := range models {
		for _, v := range m.Versions {
			traffic := fmt.Sprintf("%d%%", v.Percent)
			if m.Rescoring != nil && m.Rescoring.Version == v.Version {
				traffic += fmt.Sprintf(", until it has rescored every image (%d products done)", m.Rescoring.ProductsDone)
			}
			fmt.Fprintf(table, "%q\t%s\t%s\t%s\t%s\n", m.ID, m.Kind, v.Version, v.AddedAt.UTC().Format(time.DateTime), traffic)
		}
	}
	return table.Flush()
}
