package server

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/access"
	"vitrine/server/history"
	"vitrine/server/tracking"
)

const maxEvents = 10_000

func (s *server) eventRoutes() {
	s.route("POST /v1/events", access.Publishable, hot, s.recordEvents)
	s.route("POST /v1/webhooks/:advertiser", open, quick, s.receiveWebhook)
	s.route("POST /v1/counts", access.Serve, usual, s.addCounts)
	s.route("POST /v1/history", access.Serve, usual, s.pushHistory)
	s.route("GET /v1/users/:id", access.Serve, quick, s.getUser)
	s.route("DELETE /v1/users/:id", access.Serve, quick, s.deleteUser)
}

type eventBatch[T any] struct {
	Events rows[T] `json:"events"`
}

func newEventBatch[T any]() eventBatch[T] {
	return eventBatch[T]{rows[T]{field: "events", most: maxEvents}}
}

func (s *server) recordEvents(c *call) error {
	batch := newEventBatch[api.Event]()
	if err := batch.Events.check(c.bind(c.limit(batchBody), &batch)); err != nil {
		return err
	}
	sender := tracking.Sender{Advertiser: c.grant.Advertiser, Device: c.GetHeader(tracking.DeviceHeader)}
	if c.grant.Level == access.Publishable { // the caller is the device
		sender.Device = c.Request.UserAgent()
	}
	return c.reply(s.Tracker.Record(c.ctx, sender, batch.Events.values, batch.Events.faults))
}

func (s *server) receiveWebhook(c *call) error {
	sender := tracking.Sender{Advertiser: c.Param("advertiser"), Device: c.GetHeader(tracking.DeviceHeader)}
	body, err := c.body(smallBody) // since anyone may send one
	if err != nil {
		return err
	}
	if err := s.Webhooks.Verify(c.ctx, sender.Advertiser, c.Request.Header, body); err != nil {
		return err
	}
	// The Standard Webhooks envelope has the payload under "data".
	var envelope struct {
		Data jsontext.Value `json:"data"`
	}
	if err := decode(body, &envelope); err != nil {
		return err
	}
	payload := struct {
		Events rows[api.Event] `json:"events"`
		api.Event
	}{Events: newEventBatch[api.Event]().Events}
	if err := decode(body, &payload); err != nil {
		return err
	}
	if envelope.Data != nil {
		if err := decode(envelope.Data, &payload); err != nil {
			return fault.Within("data", err)
		}
	}
	if payload.Events.values == nil {
		payload.Events.values = []api.Event{payload.Event}
	}
	return c.reply(s.Tracker.Record(c.ctx, sender, payload.Events.values, payload.Events.faults))
}

func (s *server) addCounts(c *call) error {
	batch := struct {
		ID     api.ID          `json:"batch_id"`
		Counts rows[api.Count] `json:"counts"`
	}{Counts: rows[api.Count]{field: "counts", most: tracking.MaxCounts, blank: api.Count{Impressions: -1, Clicks: -1}}}
	if err := batch.Counts.check(c.bind(batchBody, &batch)); err != nil {
		return err
	}
	if err := batch.ID.Check("batch_id"); err != nil {
		return err
	}
	counts := tracking.Counts{ID: string(batch.ID), Rows: batch.Counts.values, Faults: batch.Counts.faults}
	receipt, err := s.Tracker.AddCounts(c.ctx, c.grant.Advertiser, counts)
	if err == nil && len(counts.Rows) > 0 && len(receipt.Rejected) == len(counts.Rows) {
		first := receipt.Rejected[0]
		return fault.New(fault.Code(first.Code), "counts[0]", "%s", first.Reason)
	}
	return c.reply(receipt, err)
}

func (s *server) pushHistory(c *call) error {
	batch := newEventBatch[api.Visit]()
	if err := batch.Events.check(c.bind(batchBody, &batch)); err != nil {
		return err
	}
	var receipt api.CountReceipt
	var visits []history.Visit
	advertiser, now := c.grant.Advertiser, s.Now()
	for i, v := range batch.Events.values {
		if err := cmp.Or(batch.Events.faults[i], v.UserID.Check("user_id"), v.ProductID.Check("product_id")); err != nil {
			receipt.Rejected = append(receipt.Rejected, api.Reject(i, err))
			continue
		}
		user := s.Keyring.User(advertiser, string(v.UserID))
		visits = append(visits, history.Visit{Advertiser: advertiser, User: user, Product: string(v.ProductID), Time: now})
	}
	receipt.Accepted = len(visits)
	return c.reply(receipt, s.Histories.Add(c.ctx, visits))
}

func (s *server) getUser(c *call) error {
	advertiser, id := c.grant.Advertiser, c.Param("id")
	products, err := s.Histories.Read(c.ctx, advertiser, s.Keyring.User(advertiser, id))
	return c.reply(api.User{ID: id, History: products}, err)
}

func (s *server) deleteUser(c *call) error {
	advertiser := c.grant.Advertiser
	return c.done(s.Histories.Forget(c.ctx, advertiser, s.Keyring.User(advertiser, c.Param("id")), s.Now()))
}
