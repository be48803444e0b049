package catalog

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"vitrine/internal/every"
	"vitrine/internal/fault"
	"vitrine/runtime/vam"
	"vitrine/server/state"
)

// Rescoring works for a step and then rests, on a quarter of the cores, so that serving keeps the rest.
const (
	rescoreStep  = time.Second
	rescoreRest  = 250 * time.Millisecond
	rescoreChunk = 16 // products that are written together
)

// Run rescores stored images for new VAMs until ctx ends.
func (c *Catalog) Run(ctx context.Context) { every.Run(ctx, rescoreRest, "rescore images", c.Rescore) }

// Rescore takes one step of every rescoring that is due. For a small catalogue that is all of it.
func (c *Catalog) Rescore(ctx context.Context) error {
	return c.parts.Registry.Rescore(ctx, c.rescoreFrom)
}

func (c *Catalog) rescoreFrom(ctx context.Context, advertiser, after string) (products int, next string, err error) {
	vams, release, err := c.parts.Registry.CurrentVAMs(ctx, advertiser)
	if err != nil {
		return 0, "", err
	}
	defer release()
	for began := time.Now(); ; after = next {
		var rows []state.Row[Product]
		if rows, next, err = c.Products.Page(ctx, advertiser, after, 1000); err != nil {
			return 0, "", err
		}
		for chunk := range slices.Chunk(rows, rescoreChunk) {
			if products > 0 && time.Since(began) > rescoreStep {
				return products, after, nil
			}
			// The live VAM's views stay beside the incoming one's, which makes going back quick.
			if err := c.addViews(ctx, advertiser, chunk, vams, len(vams) > 1); err != nil {
				return 0, "", err
			}
			products, after = products+len(chunk), chunk[len(chunk)-1].ID
		}
		if next == "" {
			return products, "", nil
		}
	}
}

// catchUp follows a write of images. A VAM may have been promoted while they were being taken in,
// and its rescoring may have passed their products by.
func (c *Catalog) catchUp(ctx context.Context, advertiser string, ids []string, written [][]Image) error {
	images := slices.DeleteFunc(slices.Concat(written...), func(image Image) bool { return image.Hash == "" })
	if len(images) == 0 {
		return nil
	}
	vams, release, err := c.parts.Registry.CurrentVAMs(ctx, advertiser)
	if err != nil {
		return err
	}
	defer release()
	if !slices.ContainsFunc(images, func(image Image) bool { return len(image.unseenBy(vams)) > 0 }) {
		return nil
	}
	products, err := c.Products.FindAll(ctx, advertiser, ids)
	if err != nil {
		return err
	}
	var rows []state.Row[Product]
	for i, product := range products {
		if product != nil {
			rows = append(rows, state.Row[Product]{ID: ids[i], Value: product})
		}
	}
	return c.addViews(ctx, advertiser, rows, vams, false)
}

func (image Image) unseenBy(vams []*vam.Model) (unseen []*vam.Model) {
	for _, model := range vams {
		if image.Hash != "" && image.Views.Features(model.Version()) == nil {
			unseen = append(unseen, model)
		}
	}
	return unseen
}

// addViews gives products' images the views that they lack, and if only is set drops all others.
// It changes nothing else, whatever has been written since the rows were read.
func (c *Catalog) addViews(ctx context.Context, advertiser string, rows []state.Row[Product], vams []*vam.Model, only bool) error {
	foreign := func(view View) bool {
		return only && !slices.ContainsFunc(vams, func(model *vam.Model) bool { return model.Version() == view.VAM })
	}
	var ids []string
	fresh := map[string]*Views{} // by the image's hash
	group, scoring := errgroup.WithContext(ctx)
	group.SetLimit(max(1, runtime.GOMAXPROCS(0)/4))
	for _, row := range rows {
		for _, creative := range row.Value.Creatives {
			image, unseen := creative.Image, creative.Image.unseenBy(vams)
			if len(unseen) > 0 || slices.ContainsFunc(image.Views, foreign) {
				ids = append(ids, row.ID)
			}
			if len(unseen) > 0 && fresh[image.Hash] == nil {
				views := new(slices.Clone(image.Views))
				fresh[image.Hash] = views
				group.Go(func() error { return c.look(scoring, advertiser, image.Hash, unseen, views) })
			}
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.Products.UpdateAll(ctx, advertiser, slices.Compact(ids), func(_ int, product *Product) *Product {
		if product == nil {
			return nil
		}
		for i := range product.Creatives {
			image := &product.Creatives[i].Image
			for _, view := range deref(fresh[image.Hash]) {
				if image.Views.Features(view.VAM) == nil {
					image.Views = append(image.Views, view)
				}
			}
			image.Views = slices.DeleteFunc(image.Views, foreign)
		}
		return product
	})
}

// look appends what some VAMs see in a stored image. One whose file is lost or damaged goes without:
// its creative is still chosen by its counts, and it must not hold up the whole catalogue.
func (c *Catalog) look(ctx context.Context, advertiser, hash string, vams []*vam.Model, views *Views) error {
	data, err := c.parts.Blobs.Get(ctx, advertiser, hash)
	lost := err != nil && fault.CodeOf(err) != fault.Unavailable
	for i := 0; i < len(vams) && err == nil; i++ {
		view := View{VAM: vams[i].Version()}
		if view.Features, err = c.see(ctx, sight{advertiser, view.VAM, hash}, vams[i], data, true); err == nil {
			*views = append(*views, view)
		}
	}
	if lost || fault.Refusal(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Str("advertiser", advertiser).Str("image", hash).Msg("cannot rescore an image")
		return nil
	}
	return err
}
