package gateway

import (
	"io"
	"net/http"
	"time"
)

const stallTimeout = 15 * time.Second

// steady reads a large body for as long as it keeps coming, up to a deadline. A sender that stalls would
// otherwise keep the memory that every other large message waits for.
type steady struct {
	body       io.Reader
	connection *http.ResponseController
	deadline   time.Time
}

func (s steady) Read(into []byte) (int, error) {
	// It fails only where the read does too.
	_ = s.connection.SetReadDeadline(time.Now().Add(min(stallTimeout, time.Until(s.deadline))))
	return s.body.Read(into)
}
