package token

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

const signatureSize = 12

// sign returns a reference that holds a text, readable but unforgeable. It verifies only with the
// same context, whose first part says what kind of text it is.
func (k *Keyring) sign(text string, context ...string) string {
	key := k.ring.Load().sealing(k.now())
	reference := append([]byte{format, key.ID}, key.signature(text, context)...)
	return encoding.EncodeToString(append(reference, text...))
}

// verify returns the text in a reference, if sign made it with this context.
func (k *Keyring) verify(reference string, context ...string) (text string, ok bool) {
	b, err := encoding.DecodeString(reference)
	if err != nil || len(b) < 2+signatureSize || b[0] != format {
		return "", false
	}
	key, signature, text := k.ring.Load().find(b[1]), b[2:2+signatureSize], string(b[2+signatureSize:])
	if key == nil || !hmac.Equal(signature, key.signature(text, context)) {
		return "", false
	}
	return text, true
}

func (k *key) signature(text string, context []string) []byte {
	return derive(k.Secret, append([]string{"reference", text}, context...)...)[:signatureSize]
}

// LinkReference returns a product's link in a form that a click URL can carry.
func (k *Keyring) LinkReference(link, advertiser, product string) string {
	return k.sign(link, "link", advertiser, product)
}

// Link undoes LinkReference. It returns "" for a reference that is forged, or is another product's.
func (k *Keyring) Link(reference, advertiser, product string) string {
	link, _ := k.verify(reference, "link", advertiser, product)
	return link
}

// ImageReference returns the last part of the public URL of an advertiser's stored image.
func (k *Keyring) ImageReference(advertiser, hash string) string {
	sum, _ := hex.DecodeString(hash) // a blob's hash is always hex
	return k.sign(string(sum)+advertiser, "image")
}

// Image undoes ImageReference.
func (k *Keyring) Image(reference string) (advertiser, hash string, ok bool) {
	text, ok := k.verify(reference, "image")
	if !ok || len(text) < sha256.Size {
		return "", "", false
	}
	return text[sha256.Size:], hex.EncodeToString([]byte(text[:sha256.Size])), true
}
