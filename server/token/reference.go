package token

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

const signatureSize = 12

// Sign returns a reference that holds a text, readable but unforgeable. It verifies only with the
// same context, whose first part says what kind of text it is.
func (k *Keyring) Sign(text string, context ...string) string {
	key := k.ring.Load().sealing(time.Now())
	reference := append([]byte{format, key.ID}, key.sign(text, context)...)
	return encoding.EncodeToString(append(reference, text...))
}

// Verify returns the text in a reference, if Sign made it with this context.
func (k *Keyring) Verify(reference string, context ...string) (text string, ok bool) {
	b, err := encoding.DecodeString(reference)
	if err != nil || len(b) < 2+signatureSize || b[0] != format {
		return "", false
	}
	key, signature, text := k.ring.Load().find(b[1]), b[2:2+signatureSize], string(b[2+signatureSize:])
	if key == nil || !hmac.Equal(signature, key.sign(text, context)) {
		return "", false
	}
	return text, true
}

func (k *key) sign(text string, context []string) []byte {
	return derive(k.Secret, append([]string{"reference", text}, context...)...)[:signatureSize]
}

// ImageReference returns the last part of the public URL of an advertiser's stored image.
func (k *Keyring) ImageReference(advertiser, hash string) string {
	sum, _ := hex.DecodeString(hash) // a blob's hash is always hex
	return k.Sign(string(sum)+advertiser, "image")
}

// Image undoes ImageReference.
func (k *Keyring) Image(reference string) (advertiser, hash string, ok bool) {
	text, ok := k.Verify(reference, "image")
	if !ok || len(text) < sha256.Size {
		return "", "", false
	}
	return text[sha256.Size:], hex.EncodeToString([]byte(text[:sha256.Size])), true
}
