// Package token makes what the gateway hands out and must later trust: sealed decisions, signed
// references to links and images, and keyed hashes of users.
package token

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vitrine/internal/every"
	"vitrine/internal/fault"
	"vitrine/server/state"
)

const (
	// A new key waits this long before it seals, so that every replica can open what it sealed.
	keyDelay = 5 * time.Second
	maxKeys  = 16
)

// secrets is the stored record that all replicas share.
type secrets struct {
	// Users keys the hashes of user ids. It never rotates: histories, the holdout and the journal
	// depend on those hashes.
	Users []byte `json:"users"`
	Keys  []key  `json:"keys"` // oldest first
}

type key struct {
	ID     byte      `json:"id"`
	Secret []byte    `json:"secret"`
	From   time.Time `json:"from"`
}

// Keyring holds the gateway's secrets.
type Keyring struct {
	table state.Table[secrets]
	now   func() time.Time
	ring  atomic.Pointer[ring]
	macs  sync.Pool // of hash.Hash, keyed for users
}

// ring is one version of the keys, with the ciphers derived from them so far.
type ring struct {
	keys    []key
	ciphers sync.Map // header → cipher.AEAD
}

// OpenKeyring reads the secrets, and makes them if this is the store's first replica.
func OpenKeyring(ctx context.Context, s *state.Store, now func() time.Time) (*Keyring, error) {
	k := &Keyring{table: state.Table[secrets]{Store: s, Kind: "keyring"}, now: now}
	stored, err := k.table.Update(ctx, "", "tokens", func(old *secrets) (*secrets, error) {
		if old != nil {
			return old, nil
		}
		return &secrets{Users: newSecret(), Keys: []key{{Secret: newSecret()}}}, nil
	})
	if err != nil {
		return nil, err
	}
	k.ring.Store(&ring{keys: stored.Keys})
	k.macs.New = func() any { return hmac.New(sha256.New, stored.Users) }
	return k, nil
}

// Run follows rotations until ctx ends.
func (k *Keyring) Run(ctx context.Context) {
	every.Run(ctx, keyDelay/10, "follow the token keys", k.refresh)
}

func (k *Keyring) refresh(ctx context.Context) error {
	stored, err := k.table.Get(ctx, "", "tokens")
	if err != nil {
		return err
	}
	same := func(a, b key) bool { return hmac.Equal(a.Secret, b.Secret) }
	if !slices.EqualFunc(stored.Keys, k.ring.Load().keys, same) {
		k.ring.Store(&ring{keys: stored.Keys})
	}
	return nil
}

// Rotate brings in a new key. The earlier ones go on opening what they sealed, unless they are
// revoked, which voids every decision and URL handed out so far.
func (k *Keyring) Rotate(ctx context.Context, revoke bool) error {
	_, err := k.table.Update(ctx, "", "tokens", func(s *secrets) (*secrets, error) {
		if s == nil {
			return nil, fault.New(fault.Conflict, "", "the store has lost its token keys; restore it, or restart the gateway")
		}
		next := key{ID: s.Keys[len(s.Keys)-1].ID + 1, Secret: newSecret(), From: k.now().Add(keyDelay)}
		if revoke {
			s.Keys = nil
		}
		s.Keys = append(s.Keys[max(0, len(s.Keys)-maxKeys+1):], next)
		return s, nil
	})
	if err != nil {
		return err
	}
	return k.refresh(ctx)
}

// Epoch changes when references that were signed earlier should be signed again.
func (k *Keyring) Epoch(now time.Time) byte { return k.ring.Load().sealing(now).ID }

// sealing returns the newest key whose time has come.
func (r *ring) sealing(now time.Time) *key {
	i := len(r.keys) - 1
	for i > 0 && r.keys[i].From.After(now) {
		i--
	}
	return &r.keys[i]
}

func (r *ring) find(id byte) *key {
	for i := range r.keys {
		if r.keys[i].ID == id {
			return &r.keys[i]
		}
	}
	return nil
}

func newSecret() []byte {
	secret := make([]byte, 32)
	rand.Read(secret)
	return secret
}

// derive returns the HMAC of some texts, each preceded by its length.
func derive(secret []byte, texts ...string) []byte {
	var message []byte
	for _, text := range texts {
		message = appendText(message, text)
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(message)
	return mac.Sum(nil)
}
