// Package demo runs the simulated shop against a gateway. It uses only the HTTP API, as any client
// would, and the gateway learns nothing of the shop but what it is sent.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"vitrine/api"
	"vitrine/internal/fault"
)

// Campaign is the id of the shop's campaign.
const Campaign = "demo"

const (
	model = "conna-demo"
	crowd = 2000 // the shoppers whom that model was trained on
)

type client struct{ baseURL, key string }

// call sends a request, if there is one, and decodes the reply, if it is wanted. A problem comes back as a fault.
func (c client) call(ctx context.Context, method, path string, request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()

	var body bytes.Buffer
	if request != nil {
		if err := json.MarshalWrite(&body, request); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()

	var problem api.Problem
	refused := resp.StatusCode >= http.StatusBadRequest
	if refused {
		reply = &problem
	} else if reply == nil {
		reply = &struct{}{}
	}
	if err = json.UnmarshalRead(resp.Body, reply); err == nil && refused {
		err = faultOf(&problem)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %s: %w", method, path, resp.Status, err)
	}
	return nil
}

func faultOf(p *api.Problem) error {
	return fault.New(fault.Code(p.Code), p.Field, "%s", p.Detail)
}
