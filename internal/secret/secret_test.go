package secret_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/test/check"
)

func ring(t *testing.T, seeds ...byte) *secret.Keyring {
	var keys []string
	for _, seed := range seeds {
		keys = append(keys, base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{seed}, 32)))
	}
	keyring, err := secret.NewKeyring(keys)
	check.NoError(t, err)
	return keyring
}

func TestSealedSecretOpensOnlyForItsRowAndKey(t *testing.T) {
	sealed := ring(t, 1).Seal("110420075301", "al_1")
	check.Equal(t, "readable at rest", bytes.Contains(sealed, []byte("110420075301")), false)

	opened, err := ring(t, 2, 1).Open(sealed, "al_1")
	check.NoError(t, err)
	check.Equal(t, "after a new key was put first", string(opened), "110420075301")

	_, err = ring(t, 1).Open(sealed, "al_2")
	check.Equal(t, "opens in another row", err == nil, false)
	_, err = ring(t, 2).Open(sealed, "al_1")
	check.Equal(t, "opens without its key", err == nil, false)
}

func TestShortKeyIsRefused(t *testing.T) {
	_, err := secret.NewKeyring([]string{base64.StdEncoding.EncodeToString(make([]byte, 16))})
	check.Equal(t, "names the cause", err != nil && strings.Contains(err.Error(), "not 32 bytes"), true)
}

func TestTextStaysOutOfLogs(t *testing.T) {
	var out bytes.Buffer
	text := secret.Text("hunter2")
	slog.New(slog.NewJSONHandler(&out, nil)).Info(fmt.Sprintf("%v %+v", text, struct{ Key secret.Text }{text}), "key", text)
	check.Equal(t, "leaked", strings.Contains(out.String(), "hunter2"), false)
}
