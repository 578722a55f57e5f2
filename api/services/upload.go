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
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Now().Add(UploadTimeout)) // It fails only where the next read does too.
	return upload{r.Body, connection}
}

type upload struct {
	body       io.Reader
	connection *http.ResponseController
}

func (u upload) Read(into []byte) (int, error) {
	_ = u.connection.SetReadDeadline(time.Now().Add(uploadStall))
	n, err := u.body.Read(into)
	if errors.Is(err, io.EOF) {
		// A read deadline that passed now would cancel the request's context.
		_ = u.connection.SetReadDeadline(time.Time{})
	} else if err != nil {
		err = refusal.New(refusal.MalformedRequest, "body", "did not arrive whole and in time")
	}
	return n, err
}
