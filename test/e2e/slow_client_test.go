package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// Each of these clients goes on for ever, unless the server hangs up.
func TestSlowClientsTimeOut(t *testing.T) {
	t.Parallel()
	sender := newBank(t, 1)
	post := func(path, token string, length int) string {
		return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nIdempotency-Key: slow\r\nX-Nonce: %s\r\nX-Timestamp: %d\r\nContent-Length: %d\r\n\r\n",
			path, token, client.NewID(), time.Now().Unix(), length)
	}
	const cutShort = "did not arrive whole and in time"
	var all concurrently
	for name, c := range map[string]struct {
		// first is sent at once, and drip four times a second.
		first, drip string
		limit       time.Duration
		answer      string
	}{
		"says nothing":          {"", "", 5 * time.Second, ""},
		"drips headers":         {"GET /healthz HTTP/1.1\r\n", "A: b\r\n", 5 * time.Second, ""},
		"drips JSON":            {post("/v1/refunds", shop.Token, 5000), " ", 15 * time.Second, cutShort},
		"drips a message":       {post("/v1/rtgs/messages", sender.Token, 5000), " ", 15 * time.Second, cutShort},
		"stalls in a large one": {post("/v1/rtgs/messages", sender.Token, 400_000) + strings.Repeat(" ", 300_000), "", 15 * time.Second, cutShort},
	} {
		all.run(t, name, func(t *testing.T) {
			began, conn := time.Now(), dial(t, c.first)
			go drip(conn, c.drip) //nolint:errcheck // The read sees the same ending.
			var answer bytes.Buffer
			_, err := io.Copy(&answer, conn)
			expectHangUp(t, err, began, c.limit)
			expectText(t, answer.String(), c.answer)
			check.Equal(t, "it was served", strings.HasPrefix(answer.String(), "HTTP/1.1 2"), false)
		})
	}
	all.run(t, "never reads", func(t *testing.T) {
		// The answers fill the buffers between us.
		const request = "GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n"
		began := time.Now()
		expectHangUp(t, drip(dial(t, strings.Repeat(request, 200)), request), began, 30*time.Second)
	})
	all.Wait()
}

func dial(t *testing.T, first string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(box.APIURL, "http://"))
	check.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, first)
	check.NoError(t, err)
	return conn
}

func drip(conn net.Conn, text string) (err error) {
	for ; err == nil && text != ""; time.Sleep(250 * time.Millisecond) {
		_, err = io.WriteString(conn, text)
	}
	return err
}

// expectHangUp leaves a busy machine fifteen seconds beyond the limit.
func expectHangUp(t *testing.T, ending error, began time.Time, limit time.Duration) {
	t.Helper()
	took := time.Since(began)
	check.Equal(t, fmt.Sprint("the server hung up at its limit, after ", took),
		!errors.Is(ending, os.ErrDeadlineExceeded) && took >= limit && took < limit+15*time.Second, true)
}
