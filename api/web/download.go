package web

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

const (
	// CSV is the content type of an export.
	CSV = "text/csv; charset=utf-8"
	// stallTimeout is for each write, so that a download may take as long as it keeps moving.
	stallTimeout = 30 * time.Second
)

// Download streams a file. Call it once nothing can be refused any more.
func Download(c *gin.Context, log *slog.Logger, contentType, name string, write func(context.Context, io.Writer) error) {
	c.Header("Content-Type", contentType)
	c.Header("Content-Disposition", `attachment; filename="`+name+`"`)
	c.Header("X-Content-Type-Options", "nosniff")
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.Request.Context()))
	defer cancel()
	stalled := time.AfterFunc(stallTimeout, cancel)
	defer stalled.Stop()
	if err := write(ctx, moving{c.Writer, stalled}); err != nil {
		log.WarnContext(ctx, "download broke off", "error", err)
		panic(http.ErrAbortHandler) // Half a statement must not look like a whole one.
	}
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
