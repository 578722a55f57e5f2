// Package secret keeps secrets unreadable at rest: sealed where the product needs them back, hashed
// where it only has to recognise them.
package secret

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
)

const (
	keySize   = 32
	keyIDSize = 4
)

// Sealed is a secret under AES-256-GCM, led by the id of the key that sealed it.
type Sealed []byte

// Keyring seals with its first key and opens with any, so that a key can be replaced without a pause.
type Keyring struct {
	keys []key
}

type key struct {
	id   []byte
	aead cipher.AEAD
	raw  []byte
}

// NewKeyring reads base64 keys of 32 bytes, newest first.
func NewKeyring(encoded []string) (*Keyring, error) {
	if len(encoded) == 0 {
		return nil, errors.New("no encryption key given")
	}
	ring := &Keyring{}
	for i, text := range encoded {
		raw, err := base64.StdEncoding.DecodeString(text)
		if err != nil || len(raw) != keySize {
			return nil, fmt.Errorf("encryption key %d is not %d bytes in base64; make one with: openssl rand -base64 %[2]d", i+1, keySize)
		}
		block, err := aes.NewCipher(raw)
		if err != nil {
			return nil, err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		digest := sha256.Sum256(raw)
		ring.keys = append(ring.keys, key{id: digest[:keyIDSize], aead: aead, raw: raw})
	}
	return ring, nil
}

// Seal encrypts text for the row named by owner. Copied into another row, it will not open.
func (r *Keyring) Seal(text Text, owner string) Sealed {
	newest := r.keys[0]
	return newest.aead.Seal(bytes.Clone(newest.id), nil, []byte(text), []byte(owner)) //nolint:gosec // This AEAD draws its own nonce.
}

// Open decrypts what Seal made for the same owner.
func (r *Keyring) Open(sealed Sealed, owner string) (Text, error) {
	for _, key := range r.keys {
		if body, ok := bytes.CutPrefix(sealed, key.id); ok {
			plain, err := key.aead.Open(nil, nil, body, []byte(owner))
			if err != nil {
				return "", fmt.Errorf("secret of %s is damaged: %w", owner, err)
			}
			return Text(plain), nil
		}
	}
	return "", fmt.Errorf("secret of %s was sealed with an encryption key that is not configured", owner)
}

// IsCurrent reports whether sealed is under the newest key.
func (r *Keyring) IsCurrent(sealed Sealed) bool {
	return bytes.HasPrefix(sealed, r.keys[0].id)
}

// Derive returns a key for another purpose from each of the ring's, newest first.
func (r *Keyring) Derive(purpose string) [][]byte {
	derived := make([][]byte, len(r.keys))
	for i, key := range r.keys {
		derived[i] = mac(key.raw, purpose)
	}
	return derived
}

// Fingerprint recognises a guessable secret without revealing it. It changes with the newest key.
func (r *Keyring) Fingerprint(text Text) []byte {
	return mac(mac(r.keys[0].raw, "fingerprint"), string(text))
}

func mac(key []byte, message string) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write([]byte(message))
	return hash.Sum(nil)
}
