package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"strings"
)

const redacted = "[redacted]"

// Text is a secret in the clear. It prints and logs as "[redacted]"; JSON carries its value.
type Text string

// New returns an unguessable secret that starts with prefix, which lets scanners spot a leaked one.
func New(prefix string) Text {
	return Text(prefix + strings.ToLower(rand.Text()))
}

// Digest is what is stored of a secret made by New. That has 128 random bits, so a fast hash is enough.
func (t Text) Digest() []byte {
	digest := sha256.Sum256([]byte(t))
	return digest[:]
}

func (Text) String() string { return redacted }

// LogValue implements slog.LogValuer.
func (Text) LogValue() slog.Value { return slog.StringValue(redacted) }

// Mask keeps the last four characters of an account number, and fewer of a short one.
func (t Text) Mask() string {
	return "••••" + string(t[len(t)-min(4, len(t)/2):])
}
