package main

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/rs/zerolog"
)

// baseFlags are what any command needs in order to start a gateway of its own.
type baseFlags struct {
	dataFlags
	runtimeFlags
	AllowPrivateURLs bool `name:"allow-private-urls" help:"Fetch images from private and loopback addresses too."`
}

type serveFlags struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address to listen on (default: ${default})."`
	baseFlags
	Models           string        `placeholder:"DIR" type:"existingdir" help:"Folder whose subfolders are models. New versions in it take over."`
	Policy           string        `default:"hbm" enum:"hbm,hbm-paper" help:"How creatives are chosen: hbm or hbm-paper."`
	Holdout          float64       `default:"${holdout}" placeholder:"FRACTION" help:"Part of the users who get a uniform choice or the control (default: ${default})."`
	Window           time.Duration `default:"168h" help:"How long a decision's events are accepted."`
	PublicURL        string        `name:"public-url" placeholder:"URL" help:"Where browsers reach the gateway. By default, the host of each request."`
	TrustedProxies   []string      `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For is believed."`
	ClientCap        int64         `default:"200" help:"Most impressions that one public client adds to a product in a day; clicks, a twentieth."`
	JournalRetention time.Duration `default:"${retention}" help:"How long the journal is kept."`
	SnapshotMemory   int           `default:"384" placeholder:"MIB" help:"Memory for products' snapshots (default: ${default})."`
}

// publicURL has no query, and nothing that would need escaping in JSON or HTML.
var publicURL = regexp.MustCompile(`^https?://[\w.:\[\]-]+(/[\w.~%/-]*)?$`)

// Validate is called by the command line's parser.
func (f *serveFlags) Validate() error {
	switch {
	case !(f.Holdout >= 0 && f.Holdout <= 1):
		return errors.New("--holdout must be from 0 to 1, such as 0.05 for 5%")
	case f.Window < time.Second || f.Window > 60*24*time.Hour:
		return errors.New("--window must be from 1s to 1440h")
	case f.ClientCap < 1 || f.SnapshotMemory < 1 || f.JournalRetention <= 0:
		return errors.New("--client-cap, --snapshot-memory and --journal-retention must be positive")
	case f.PublicURL != "" && !publicURL.MatchString(f.PublicURL):
		return errors.New("--public-url must be like https://ads.example.com")
	}
	return nil
}

type serveCommand struct{ serveFlags }

func (c *serveCommand) Run(ctx context.Context) error {
	g := &gateway{serveFlags: c.serveFlags}
	if err := g.start(ctx); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("url", g.url).Str("store", g.storeName()).Str("version", version()).Msg("serving")
	return g.wait(ctx)
}
