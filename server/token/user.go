package token

import (
	"encoding/base64"
	"encoding/binary"
	"hash"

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
// as independent between any two.
func (u User) Draw(subject string) float64 {
	seed := binary.LittleEndian.Uint64(u[:])
	return float64(xxh3.HashStringSeed(subject, seed)>>11) / (1 << 53)
}

// Lot returns a draw that is independent of all that Draw gives.
func (u User) Lot() uint32 { return binary.LittleEndian.Uint32(u[8:]) }
