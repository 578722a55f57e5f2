package api

import (
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/test/check"
)

func TestADownloadGoesNoFurtherThanItsLastBarrier(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	sent := httptest.NewRecorder()
	c, _ := gin.CreateTestContext(sent)
	barriers, lost := 0, errors.New("lost")
	held := &heldAnswer{ResponseWriter: c.Writer, confirm: func() error {
		check.Equal(t, "bytes sent before a barrier", sent.Body.Len(), barriers*heldBytes)
		if barriers++; barriers == 3 {
			return lost
		}
		return nil
	}}
	var err error
	for written := 0; err == nil && written < 10*heldBytes; written += 1024 {
		_, err = held.Write(make([]byte, 1024))
		held.Flush()
	}
	check.Equal(t, "the write's error", err, lost)
	check.Equal(t, "the error at the end", held.release(), lost)
	check.Equal(t, "bytes sent", sent.Body.Len(), 2*heldBytes)
}
