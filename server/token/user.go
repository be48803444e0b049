package token

import (
	"encoding/base64"
	"encoding/binary"
	"hash"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// User is the keyed hash that stands for a user id everywhere past the API. The zero User is
// nobody.
type User [12]byte

// User hashes an id. The same id is a different user at each advertiser, and "" is nobody.
func (k *Keyring) User(advertiser, id string) (user User) {
	if id == "" {
		return user
	}
	mac := k.macs.Get().(hash.Hash)
	defer k.macs.Put(mac)
	mac.Reset()
	message := append(appendText(make([]byte, 0, 96), advertiser), id...)
	mac.Write(message)
	return User(mac.Sum(message[:0]))
}

// Client hashes a network address to a number that is never 0.
func (k *Keyring) Client(address string) uint32 { return k.User("", address).Lot() | 1 }

// Known reports whether u is somebody.
func (u User) Known() bool { return u != User{} }

// String returns the hash as text, and "" for nobody.
func (u User) String() string {
	if !u.Known() {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(u[:])
}

// Draw returns a number in [0, 1) that is always the same for a user and a subject, and as good
// as independent between any two. For nobody it is random.
func (u User) Draw(subject string) float64 {
	if !u.Known() {
		return rand.Float64()
	}
	seed := binary.LittleEndian.Uint64(u[:])
	return float64(xxh3.HashStringSeed(subject, seed)>>11) / (1 << 53)
}

// Lot returns a draw that is independent of all that Draw gives. For nobody it is random.
func (u User) Lot() uint32 {
	if !u.Known() {
		return rand.Uint32()
	}
	return binary.LittleEndian.Uint32(u[8:])
}
