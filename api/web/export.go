package web

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/page"
)

// exportPageTimeout is for each page, so that an export may take as long as it keeps moving.
const exportPageTimeout = 30 * time.Second

// Export answers with the CSV file that write makes of the pages of read.
func Export[Item any](c *gin.Context, log *slog.Logger, name string,
	write func(io.Writer, func(page.Request) (page.List[Item], error)) error,
	read func(context.Context, page.Request) (page.List[Item], error),
) {
	c.Header("Content-Type", "text/csv; charset=utf-8")
	c.Header("Content-Disposition", `attachment; filename="`+name+`.csv"`)
	err := write(c.Writer, func(request page.Request) (page.List[Item], error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request.Context()), services.RequestTimeout)
		defer cancel()
		if err := http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(exportPageTimeout)); err != nil {
			return page.List[Item]{}, err
		}
		return read(ctx, request)
	})
	if err != nil {
		log.WarnContext(c.Request.Context(), "export broke off", "error", err)
		panic(http.ErrAbortHandler) // Half a list must not look like a whole one.
	}
}
