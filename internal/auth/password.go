package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/tallyline/tallyline/internal/secret"
)

// OWASP's parameters for argon2id. They are stored with each hash, so they can be raised.
const (
	argonMemoryKiB = 19 * 1024
	argonPasses    = 2
	argonFormat    = "$argon2id$v=19$m=%d,t=%d,p=1$%s"
)

// hashing bounds the memory, and the database connections, that passwords take at once.
var hashing = make(chan struct{}, 4)

func hashPassword(password secret.Text) string {
	return hashWith(password, rand.Text(), argonMemoryKiB, argonPasses)
}

// hashWith normalizes first: a Mac and a PC can spell the same Korean or accented letters differently.
func hashWith(password secret.Text, salt string, memoryKiB, passes uint32) string {
	key := argon2.IDKey(norm.NFKC.Bytes([]byte(password)), []byte(salt), passes, memoryKiB, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonFormat, memoryKiB, passes, encode([]byte(salt))+"$"+encode(key))
}

// passwordMatches takes as long for an empty hash, so that timing does not tell who has an account.
func passwordMatches(hash string, password secret.Text) bool {
	memoryKiB, passes, rest := uint32(argonMemoryKiB), uint32(argonPasses), ""
	_, _ = fmt.Sscanf(hash, argonFormat, &memoryKiB, &passes, &rest) // What cannot be read matches nothing.
	encodedSalt, _, _ := strings.Cut(rest, "$")
	salt, _ := base64.RawStdEncoding.DecodeString(encodedSalt)
	return subtle.ConstantTimeCompare([]byte(hashWith(password, string(salt), memoryKiB, passes)), []byte(hash)) == 1
}
