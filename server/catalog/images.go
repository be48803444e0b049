package catalog

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/picture"
	"vitrine/runtime/vam"
	"vitrine/server/blob"
	"vitrine/server/fetch"
)

// Fetching waits on other servers, so more images are in hand at once than can be scored.
const imagesInHand = 16

// intake takes in the images of one call to Put.
type intake struct {
	*Catalog
	advertiser string
	options    PutOptions
	vams       []*vam.Model
	fetches    sync.Map // source → func() (Image, error), since a feed's variants share URLs
}

type source struct {
	url  string
	hash string // of the copy that is stored already, if any
}

// sight names an image's features, which are remembered in case another product has the same image.
type sight struct{ advertiser, vam, hash string }

// rowFault marks an error as the fault of one row. Any other fails them all.
type rowFault struct{ error }

// takeImages stores and scores the images of the rows that have no fault yet, and returns one for
// each of their creatives. It adds to the faults.
func (c *Catalog) takeImages(ctx context.Context, advertiser string, rows []api.ProductRow, faults []error, options PutOptions) ([][]Image, error) {
	images := make([][]Image, len(rows))
	var places []int
	var ids []string
	for i, row := range rows {
		images[i] = make([]Image, len(row.Creatives))
		if faults[i] == nil && slices.ContainsFunc(row.Creatives, givesImage) {
			places, ids = append(places, i), append(ids, string(row.ID))
		}
	}
	if len(ids) == 0 {
		return images, nil
	}
	stored, err := c.Products.FindAll(ctx, advertiser, ids)
	if err != nil {
		return nil, err
	}
	vams, release, err := c.parts.Registry.VAMs(ctx, advertiser)
	if err != nil {
		return nil, err
	}
	defer release()

	in := &intake{Catalog: c, advertiser: advertiser, options: options, vams: vams}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(imagesInHand)
	for k, i := range places {
		for j, creative := range rows[i].Creatives {
			if !givesImage(creative) {
				continue
			}
			group.Go(func() (err error) {
				images[i][j], err = in.take(ctx, creative.CreativeFields, stored[k].image(string(creative.ID)))
				if f, ok := errors.AsType[rowFault](err); ok {
					mu.Lock()
					defer mu.Unlock()
					faults[i], err = inCreative(j, f.error), nil
				}
				return err
			})
		}
	}
	return images, group.Wait()
}

func givesImage(c api.CreativeInput) bool { return len(c.Image) > 0 || c.ImageURL != "" }

func (p *Product) image(creative string) Image {
	if p != nil {
		if i := p.Find(creative); i >= 0 {
			return p.Creatives[i].Image
		}
	}
	return Image{}
}

func (in *intake) take(ctx context.Context, input api.CreativeFields, old Image) (Image, error) {
	if len(input.Image) > 0 {
		return in.keep(ctx, "image", input.Image, old)
	}
	// An export names images by this gateway's own URLs, which it need not fetch, and may not.
	if owner, hash, ok := in.parts.Keyring.Image(path.Base(input.ImageURL)); ok && owner == in.advertiser {
		if hash == old.Hash {
			return old, nil
		}
		data, err := in.parts.Blobs.Get(ctx, owner, hash)
		if err != nil {
			return Image{}, blame("image_url", err)
		}
		return in.keep(ctx, "image_url", data, old)
	}
	if old.Source != input.ImageURL {
		old.Source, old.Validators = "", fetch.Validators{}
	}
	once, _ := in.fetches.LoadOrStore(source{input.ImageURL, old.Hash}, sync.OnceValues(func() (Image, error) {
		return in.fetch(ctx, input.ImageURL, old)
	}))
	return once.(func() (Image, error))()
}

func (in *intake) fetch(ctx context.Context, url string, old Image) (Image, error) {
	if in.options.DryRun {
		old.Source, old.Hash = url, cmp.Or(old.Hash, "unfetched")
		return old, nil
	}
	data, validators, notModified, err := in.parts.Fetcher.Get(ctx, url, old.Validators)
	switch {
	case ctx.Err() != nil:
		return Image{}, ctx.Err()
	case notModified, err != nil && old.Source == url:
		// A host that is down must not hold back the rest of the row, such as its stock.
		return old, nil
	case err != nil:
		return Image{}, rowFault{fault.New(fault.Invalid, "image_url", "%v", err)}
	}
	image, err := in.keep(ctx, "image_url", data, old)
	image.Source, image.Validators = url, validators
	return image, err
}

// keep scores and stores an image, unless it is the one that the creative has already.
func (in *intake) keep(ctx context.Context, field string, data []byte, old Image) (Image, error) {
	image := Image{Hash: blob.Hash(data)}
	if image.Hash == old.Hash {
		image = old
	}
	if in.options.DryRun {
		_, err := picture.Inspect(data)
		return image, blame(field, err)
	}
	for _, model := range in.vams {
		if image.Views.Features(model.Version()) == nil {
			features, err := in.see(ctx, sight{in.advertiser, model.Version(), image.Hash}, model, data, in.options.Background)
			if err != nil {
				return Image{}, blame(field, err)
			}
			image.Views = append(slices.Clip(image.Views), View{VAM: model.Version(), Features: features})
		}
	}
	if image.Hash == old.Hash {
		return image, nil
	}
	_, err := in.parts.Blobs.Put(ctx, in.advertiser, data)
	return image, err
}

// see returns an image's features. It waits for its turn, so that a large import neither overflows
// the model's queue nor starves the requests that share it.
func (c *Catalog) see(ctx context.Context, s sight, model *vam.Model, data []byte, background bool) ([]float32, error) {
	if features, ok := c.seen.GetIfPresent(s); ok {
		return features, nil
	}
	turns, score := c.scoring, model.Score
	if background {
		turns, score = c.background, model.ScoreInBackground
	}
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	result, err := score(ctx, data)
	if err == nil {
		c.seen.Set(s, result.Features)
	}
	return result.Features, err
}

// blame makes an error a row's fault if the row's content caused it.
func blame(field string, err error) error {
	if fault.Refusal(err) {
		return rowFault{fault.Within(field, err)}
	}
	return err
}
