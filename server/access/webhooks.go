package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/state"
)

const maxWebhookSecrets = 5

// Webhooks are the secrets with which advertisers sign webhooks. Checking a signature takes the
// secret itself, so unlike keys these are stored as they are.
type Webhooks struct {
	table   state.Table[api.WebhookSecretList]
	secrets *state.Cache[*api.WebhookSecretList]
	now     func() time.Time
}

// NewWebhooks returns the secrets in a store.
func NewWebhooks(s *state.Store, now func() time.Time) *Webhooks {
	table := state.Table[api.WebhookSecretList]{Store: s, Kind: "webhook-secrets"}
	return &Webhooks{table: table, secrets: table.Cached(100_000), now: now}
}

// Verify returns nil if one of an advertiser's secrets signed a body in the last five minutes.
func (w *Webhooks) Verify(ctx context.Context, advertiser string, header http.Header, body []byte) error {
	list, err := w.secrets.Get(ctx, state.Name{Advertiser: advertiser})
	if err != nil {
		return err
	}
	// An advertiser with no secrets is refused as any other is, so that names cannot be probed.
	for _, secret := range cmp.Or(list, &api.WebhookSecretList{}).Secrets {
		if verifier, err := standardwebhooks.NewWebhook(secret.Secret); err == nil && verifier.Verify(body, header) == nil {
			return nil
		}
	}
	return fault.New(fault.Unauthorized, "webhook-signature",
		"does not match: sign webhook-id, webhook-timestamp (within five minutes of now) and the body with a current secret")
}

// Create makes a secret, and returns it with its value.
func (w *Webhooks) Create(ctx context.Context, advertiser string) (api.WebhookSecret, error) {
	value := make([]byte, 32)
	rand.Read(value)
	secret := api.WebhookSecret{
		ID:        strings.ToLower(rand.Text()[:12]),
		Secret:    "whsec_" + base64.StdEncoding.EncodeToString(value),
		CreatedAt: w.now().UTC().Truncate(time.Second),
	}
	return secret, w.change(ctx, advertiser, func(secrets []api.WebhookSecret) ([]api.WebhookSecret, error) {
		if len(secrets) >= maxWebhookSecrets {
			return nil, fault.New(fault.Conflict, "", "there are %d secrets already; revoke one first", len(secrets))
		}
		return append(secrets, secret), nil
	})
}

// List returns an advertiser's secrets without their values.
func (w *Webhooks) List(ctx context.Context, advertiser string) ([]api.WebhookSecret, error) {
	list, err := w.table.Find(ctx, advertiser, "")
	if list == nil {
		return nil, err
	}
	for i := range list.Secrets {
		list.Secrets[i].Secret = ""
	}
	return list.Secrets, nil
}

// Revoke removes a secret.
func (w *Webhooks) Revoke(ctx context.Context, advertiser, id string) error {
	return w.change(ctx, advertiser, func(secrets []api.WebhookSecret) ([]api.WebhookSecret, error) {
		i := slices.IndexFunc(secrets, func(s api.WebhookSecret) bool { return s.ID == id })
		if i < 0 {
			return nil, fault.New(fault.NotFound, "", "there is no webhook secret %q", id)
		}
		return slices.Delete(secrets, i, i+1), nil
	})
}

func (w *Webhooks) change(ctx context.Context, advertiser string, change func([]api.WebhookSecret) ([]api.WebhookSecret, error)) error {
	_, err := w.table.Update(ctx, advertiser, "", func(list *api.WebhookSecretList) (*api.WebhookSecretList, error) {
		secrets, err := change(cmp.Or(list, &api.WebhookSecretList{}).Secrets)
		return &api.WebhookSecretList{Secrets: secrets}, err
	})
	return err
}
