// Package access decides who may call: API keys with their scopes, origins and rate limits, and
// the secrets that sign webhooks.
package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/state"
)

// Level orders what keys may do; each may do all that those before it may.
type Level int

// The operator is an admin of the default advertiser who also manages every advertiser's keys.
const (
	Publishable Level = iota + 1
	Serve
	Admin
	Operator
)

var levels = map[api.Scope]Level{api.ScopePublishable: Publishable, api.ScopeServe: Serve, api.ScopeAdmin: Admin}

func (l Level) String() string {
	return [...]string{"no", "publishable", "serve", "admin", "operator"}[l]
}

// Grant is what a key allows.
type Grant struct {
	api.Key
	Level   Level
	hash    []byte
	limiter *rate.Limiter
}

// storedKey holds a hash in place of the secret. A secret has 130 random bits, so a fast hash is
// enough. Its id is the start of that hash.
type storedKey struct {
	api.Key
	Hash []byte `json:"hash"`
}

const idBytes = 8

// Keys are all advertisers' keys, and the operator's.
type Keys struct {
	table    state.Table[storedKey]
	grants   *state.Cache[*Grant]
	operator *Grant
	now      func() time.Time
}

// NewKeys returns the keys in a store. The operator's key is not stored.
func NewKeys(s *state.Store, operatorKey string, now func() time.Time) *Keys {
	hash := sha256.Sum256([]byte(operatorKey))
	k := &Keys{
		table: state.Table[storedKey]{Store: s, Kind: "key"},
		now:   now,
		operator: &Grant{
			Key:   api.Key{Advertiser: api.DefaultAdvertiser, Scope: api.ScopeAdmin},
			Level: Operator, hash: hash[:],
		},
	}
	k.grants = state.NewCache(s, state.CacheOptions[*Grant]{Load: k.load, Size: 100_000})
	k.grants.Follow(k.table.Kind, state.NameOf)
	return k
}

func (k *Keys) load(ctx context.Context, name state.Name, old *Grant) (*Grant, error) {
	key, err := k.table.Find(ctx, "", name.ID)
	switch {
	case key == nil:
		return nil, err
	case old != nil: // keys never change, and the limiter must last
		return old, nil
	}
	limiter := rate.NewLimiter(rate.Limit(key.RateLimit), key.RateLimit)
	return &Grant{Key: key.Key, Level: levels[key.Scope], hash: key.Hash, limiter: limiter}, nil
}

// Authenticate returns what a secret grants, and takes one request from its rate limit. Past the
// limit, it returns the grant with a fault.RateLimited.
func (k *Keys) Authenticate(ctx context.Context, secret string) (*Grant, error) {
	if secret == "" {
		return nil, fault.New(fault.Unauthorized, "Authorization", "is required: send the header `Authorization: Bearer KEY`")
	}
	hash := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(hash[:], k.operator.hash) == 1 {
		return k.operator, nil
	}
	grant, err := k.grants.Get(ctx, state.Name{ID: hex.EncodeToString(hash[:idBytes])})
	switch {
	case err != nil:
		return nil, err
	case grant == nil || subtle.ConstantTimeCompare(hash[:], grant.hash) != 1:
		return nil, fault.New(fault.Unauthorized, "Authorization", "the key is unknown or has been revoked")
	case !grant.limiter.Allow():
		return grant, fault.New(fault.RateLimited, "", "this key may make %d requests a second", grant.RateLimit)
	}
	return grant, nil
}

// AllowsOrigin reports whether a page at a URL or an origin may use the key.
func (g *Grant) AllowsOrigin(page string) bool {
	return slices.Contains(g.Origins, "*") || slices.Contains(g.Origins, originOf(page))
}

// originOf returns a web address's origin as browsers write it, or "" if it has none.
func originOf(address string) string {
	u, err := url.Parse(strings.ToLower(address))
	if err != nil {
		return ""
	}
	usualPort, web := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	if !web || u.Host == "" || strings.ContainsAny(u.Host, `*;,'"`) {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, usualPort)
}

// Create makes a key, and returns it with its secret.
func (k *Keys) Create(ctx context.Context, by *Grant, settings api.KeySettings) (api.Key, error) {
	key := api.Key{
		Advertiser: cmp.Or(string(settings.Advertiser), by.Advertiser), Scope: settings.Scope, Name: settings.Name,
		RateLimit: 200_000, CreatedAt: k.now().UTC().Truncate(time.Second),
	}
	publishable := key.Scope == api.ScopePublishable
	if publishable {
		key.RateLimit = 10_000
	}
	most := cmp.Or(by.RateLimit, math.MaxInt) // the operator has no limit
	if key.RateLimit = min(key.RateLimit, most); settings.RateLimit != nil {
		key.RateLimit = *settings.RateLimit
	}
	switch {
	case !key.Scope.Valid():
		return key, fault.New(fault.Invalid, "scope", "must be admin, serve or publishable")
	case !by.manages(key):
		return key, fault.New(fault.Forbidden, "advertiser", "only the operator's key makes keys for another advertiser")
	case key.RateLimit < 1:
		return key, fault.New(fault.Invalid, "rate_limit", "must be at least 1")
	case key.RateLimit > most:
		return key, fault.New(fault.Forbidden, "rate_limit", "cannot be above this key's own %d", most)
	case publishable && len(settings.Origins) == 0:
		return key, fault.New(fault.Invalid, "origins", `must list the sites that use a publishable key, or "*" for any`)
	case !publishable && len(settings.Origins) > 0:
		return key, fault.New(fault.Invalid, "origins", "are only for publishable keys; the others must stay out of browsers")
	}
	if err := cmp.Or(api.CheckText("name", key.Name, 200), api.CheckLength("origins", settings.Origins, 100)); err != nil {
		return key, err
	}
	for i, origin := range settings.Origins {
		if origin != "*" {
			if origin = originOf(origin); origin == "" {
				return key, fault.New(fault.Invalid, fmt.Sprintf("origins[%d]", i), "must be like https://shop.example")
			}
		}
		key.Origins = append(key.Origins, origin)
	}

	secret := "vt_" + string(key.Scope) + "_" + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	key.ID = hex.EncodeToString(hash[:idBytes])
	err := k.table.Set(ctx, "", key.ID, &storedKey{Key: key, Hash: hash[:]})
	key.Secret = secret
	return key, err
}

func (g *Grant) manages(key api.Key) bool {
	return g.Level == Operator || g.Advertiser == key.Advertiser
}

// List returns the keys that a grant manages, oldest first.
func (k *Keys) List(ctx context.Context, by *Grant) ([]api.Key, error) {
	rows, err := k.table.All(ctx, "")
	var keys []api.Key
	for _, row := range rows {
		if by.manages(row.Value.Key) {
			keys = append(keys, row.Value.Key)
		}
	}
	slices.SortStableFunc(keys, func(a, b api.Key) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return keys, err
}

// Revoke removes a key. Another advertiser's key is as if it were not there.
func (k *Keys) Revoke(ctx context.Context, by *Grant, id string) error {
	key, err := k.table.Get(ctx, "", id)
	if err != nil {
		return err
	}
	if !by.manages(key.Key) {
		return k.table.Missing(id)
	}
	return k.table.Delete(ctx, "", id)
}
