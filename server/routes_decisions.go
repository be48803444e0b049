package server

import (
	"bytes"
	"cmp"
	"io"
	"mime/multipart"
	"net/http"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/picture"
	"vitrine/server/access"
	"vitrine/server/decide"
	"vitrine/server/state"
)

const (
	maxRequests       = 1000
	maxPublicRequests = 100
	// This many of a batch's shoppers are in hand at once: enough to fill the model's batches, and
	// few enough that other requests find room in its queue.
	shoppersInHand = 64
)

func (s *server) decisionRoutes() {
	s.route("POST /v1/select", access.Publishable, hot, s.selectOne)
	s.route("POST /v1/select/batch", access.Publishable, hot, s.selectBatch)
	s.route("POST /v1/bundles", access.Publishable, usual, s.bundles)
	s.route("POST /v1/bundles/batch", access.Publishable, usual, s.bundlesBatch)
	s.route("POST /v1/images/score", access.Serve, usual, s.scoreImage)
	s.route("POST /v1/rank", access.Serve, usual, s.rankImages)
}

// limit is a route's limit on a body, which is always small for a key that anyone can copy.
func (c *call) limit(usual int64) int64 {
	if c.grant.Level == access.Publishable {
		return smallBody
	}
	return usual
}

func (s *server) selectOne(c *call) error {
	var request api.SelectRequest
	if err := c.bind(smallBody, &request); err != nil {
		return err
	}
	decision, err := s.Decider.Select(c.ctx, c.caller(), request)
	if err != nil {
		return err
	}
	return c.respond(http.StatusOK, jsonType, func(b *bytes.Buffer) error {
		_, err := b.Write(appendDecision(b.AvailableBuffer(), &decision))
		return err
	})
}

// requests reads a batch of requests.
func requests[T any](c *call, limit int64) (*rows[T], error) {
	batch := &struct {
		Requests rows[T] `json:"requests"`
	}{rows[T]{field: "requests", most: maxRequests}}
	if c.grant.Level == access.Publishable {
		batch.Requests.most = maxPublicRequests
	}
	return &batch.Requests, batch.Requests.check(c.bind(c.limit(limit), batch))
}

// result is a batch's entry for one request.
func (c *call) result(value any, err error) any {
	if err != nil {
		return api.Failure{Error: c.problem(err)}
	}
	return value
}

func (s *server) selectBatch(c *call) error {
	batch, err := requests[api.SelectRequest](c, batchBody)
	if err != nil {
		return err
	}
	caller := c.caller()
	for _, request := range batch.values {
		s.Snapshots.Prefetch(state.Name{Advertiser: caller.Advertiser, ID: string(request.ProductID)})
	}
	return c.respond(http.StatusOK, jsonType, func(b *bytes.Buffer) error {
		b.WriteString(`{"results":[`)
		for i, request := range batch.values {
			if i > 0 {
				b.WriteByte(',')
			}
			var decision decide.Ad
			err := batch.faults[i]
			if err == nil {
				decision, err = s.Decider.Select(c.ctx, caller, request)
			}
			if err == nil {
				b.Write(appendDecision(b.AvailableBuffer(), &decision))
			} else if err := json.MarshalWrite(b, c.result(nil, err), encoding); err != nil {
				return err
			}
		}
		_, err := b.WriteString("]}")
		return err
	})
}

func (s *server) bundles(c *call) error {
	var request api.BundleRequest
	if err := c.bind(c.limit(imageBody), &request); err != nil {
		return err
	}
	return c.reply(s.compose(c, c.caller(), request))
}

func (s *server) compose(c *call, caller decide.Caller, request api.BundleRequest) (*api.BundleReply, error) {
	reply, err := s.Decider.Bundles(c.ctx, caller, request)
	if err == nil {
		s.Metrics.bundles.WithLabelValues(string(reply.Source)).Inc()
	}
	return &reply, err
}

func (s *server) bundlesBatch(c *call) error {
	batch, err := requests[api.BundleRequest](c, imageBody)
	if err != nil {
		return err
	}
	caller, results := c.caller(), make([]any, len(batch.values))
	var group errgroup.Group
	group.SetLimit(shoppersInHand)
	for i, request := range batch.values {
		if err := batch.faults[i]; err != nil {
			results[i] = c.result(nil, err)
			continue
		}
		group.Go(func() error {
			results[i] = c.result(s.compose(c, caller, request))
			return nil
		})
	}
	err = group.Wait()
	return c.reply(api.BundleResults{Results: results}, err)
}

func (s *server) scoreImage(c *call) error {
	image, err := c.body(picture.MaxBytes)
	if err != nil {
		return err
	}
	scores, refusals, err := s.Decider.Score(c.ctx, c.grant.Advertiser, []api.Image{image})
	if err != nil {
		return err
	}
	return c.reply(scores[0], refusals[0])
}

func (s *server) rankImages(c *call) error {
	batch := struct {
		Images rows[api.NamedImage] `json:"images"`
	}{rows[api.NamedImage]{field: "images", most: decide.MaxImages}}
	var err error
	if c.ContentType() == "multipart/form-data" {
		batch.Images.values, err = c.formImages()
	} else {
		err = batch.Images.check(c.bind(imageBody, &batch))
	}
	if err != nil {
		return err
	}
	return c.reply(s.Decider.Rank(c.ctx, c.grant.Advertiser, batch.Images.values, batch.Images.faults))
}

func (c *call) formImages() ([]api.NamedImage, error) {
	if err := c.admit(imageBody); err != nil {
		return nil, err
	}
	form, err := c.Request.MultipartReader()
	var images []api.NamedImage
	for err == nil {
		var part *multipart.Part
		if part, err = form.NextPart(); err != nil {
			break
		}
		if len(images) == decide.MaxImages {
			return nil, fault.New(fault.TooLarge, "images", "may have %d files", decide.MaxImages)
		}
		image := api.NamedImage{ID: api.ID(cmp.Or(part.FileName(), part.FormName()))}
		image.Image, err = io.ReadAll(part)
		images = append(images, image)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one means that the form was cut short
		return images, nil
	}
	return nil, unreadable(err)
}
