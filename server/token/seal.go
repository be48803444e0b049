package token

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"sync"

	"vitrine/internal/fault"
)

// format is the version of sealed decisions and signed references, and their first byte.
const format = 1

const maxDecisionID = 16 << 10

// encoding is strict, so that a token has one spelling.
var encoding = base64.RawURLEncoding.Strict()

// ErrForged is the fault for a decision id that does not open.
var ErrForged = fault.New(fault.Invalid, "decision_id", "was not issued by this gateway, or has been altered")

// header leads a sealed decision in the clear: the format, the key's id, and two bytes of the day.
// Each day has a cipher of its own, because random nonces are safe for only 2³² messages a key.
type header [4]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

type buffer struct{ plain, sealed, text []byte }

// Seal returns a decision's id: the decision, encrypted and authenticated with AES-GCM.
func (k *Keyring) Seal(d *Decision) string {
	r := k.ring.Load()
	day := d.Time.Unix() / (24 * 60 * 60)
	h := header{format, r.sealing(d.Time).ID, byte(day >> 8), byte(day)}
	aead, known := r.cipher(h)
	if !known {
		r.ciphers.Store(h, aead)
	}
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	b.plain = d.append(b.plain[:0])
	b.sealed = aead.Seal(append(b.sealed[:0], h[:]...), nil, b.plain, nil)
	b.text = encoding.AppendEncode(b.text[:0], b.sealed)
	return string(b.text)
}

// Open reads the decision in an id, however old it is, or returns ErrForged.
func (k *Keyring) Open(id string, d *Decision) error {
	if len(id) > maxDecisionID {
		return ErrForged
	}
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	var err error
	b.text = append(b.text[:0], id...)
	b.sealed, err = encoding.AppendDecode(b.sealed[:0], b.text)
	r := k.ring.Load()
	if err != nil || len(b.sealed) < len(header{}) || b.sealed[0] != format || r.find(b.sealed[1]) == nil {
		return ErrForged
	}
	h := header(b.sealed)
	aead, known := r.cipher(h)
	b.plain, err = aead.Open(b.plain[:0], nil, b.sealed[len(h):], nil)
	if err != nil || !d.parse(b.plain) {
		return ErrForged
	}
	if !known { // only now, or forgeries could fill the map
		r.ciphers.Store(h, aead)
	}
	return nil
}

func (r *ring) cipher(h header) (aead cipher.AEAD, known bool) {
	if aead, ok := r.ciphers.Load(h); ok {
		return aead.(cipher.AEAD), true
	}
	// Neither call can fail: the key has 32 bytes, and the block is AES.
	block, _ := aes.NewCipher(derive(r.find(h[1]).Secret, "decision", string(h[:])))
	aead, _ = cipher.NewGCMWithRandomNonce(block)
	return aead, false
}
