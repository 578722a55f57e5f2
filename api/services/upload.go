package services

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	// UploadTimeout takes the place of RequestTimeout where the body is a file.
	UploadTimeout = 30 * time.Minute
	uploadStall   = 15 * time.Second
)

// Upload returns a request's body, which may take as long as it keeps coming. Call it only for a caller who was admitted.
func Upload(w http.ResponseWriter, r *http.Request) io.Reader {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(UploadTimeout)) // It fails only where the next read does too.
	return Steady(w, r.Body, UploadTimeout)
}

// Steady reads a body for as long as it keeps coming, up to a limit. A sender that stalls would otherwise keep what others wait for.
func Steady(w http.ResponseWriter, body io.Reader, limit time.Duration) io.Reader {
	return steady{body, http.NewResponseController(w), time.Now().Add(limit)}
}

// ErrCutOff refuses a body that ended early or stalled.
var ErrCutOff = refusal.New(refusal.MalformedRequest, "body", "did not arrive whole and in time")

type steady struct {
	body       io.Reader
	connection *http.ResponseController
	deadline   time.Time
}

func (s steady) Read(into []byte) (int, error) {
	_ = s.connection.SetReadDeadline(time.Now().Add(min(uploadStall, time.Until(s.deadline))))
	n, err := s.body.Read(into)
	if errors.Is(err, io.EOF) {
		// A read deadline that passed now would cancel the request's context.
		_ = s.connection.SetReadDeadline(time.Time{})
	} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		err = ErrCutOff
	}
	return n, err
}
