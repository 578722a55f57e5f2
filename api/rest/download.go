package rest

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
)

const (
	csvType = "text/csv; charset=utf-8"
	// stallTimeout is for each write, so that a download may take as long as it keeps moving.
	stallTimeout = 30 * time.Second
)

// download streams a file. Call it once nothing can be refused any more.
func (s *server) download(contentType, name string, write func(context.Context, io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(out huma.Context) {
		c := humagin.Unwrap(out)
		c.Header("Content-Type", contentType)
		c.Header("Content-Disposition", `attachment; filename="`+name+`"`)
		c.Header("X-Content-Type-Options", "nosniff")
		ctx, cancel := context.WithCancel(context.WithoutCancel(c.Request.Context()))
		defer cancel()
		stalled := time.AfterFunc(stallTimeout, cancel)
		defer stalled.Stop()
		if err := write(ctx, moving{c.Writer, stalled}); err != nil {
			s.Log.WarnContext(ctx, "download broke off", "error", err)
			panic(http.ErrAbortHandler) // Half a statement must not look like a whole one.
		}
	}}
}

// moving puts the deadlines off with each write.
type moving struct {
	http.ResponseWriter
	stalled *time.Timer
}

func (m moving) Write(content []byte) (int, error) {
	m.stalled.Reset(stallTimeout)
	if err := http.NewResponseController(m.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return m.ResponseWriter.Write(content)
}

// stored is download for a file that is in memory. It passes the error of reading it through.
func (s *server) stored(contentType, name string, content []byte, err error) (*huma.StreamResponse, error) {
	return s.download(contentType, name, func(_ context.Context, out io.Writer) error {
		_, err := out.Write(content)
		return err
	}), err
}
