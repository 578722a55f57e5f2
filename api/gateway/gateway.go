// Package gateway is the door through which participant banks send ISO 20022 messages.
package gateway

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	// Path is the gateway's one route.
	Path = "/v1/rtgs/messages"
	// ContentType is that of every ISO 20022 answer.
	ContentType = "application/xml; charset=utf-8"

	// Messages above smallBytes share a budget of memory, and get largeTimeout. Smaller ones never wait for them.
	smallBytes   = 256 << 10
	largeTimeout = 2 * time.Minute
)

// Gateway answers messages.
type Gateway struct {
	services.Services
	large *semaphore.Weighted
}

// New returns a gateway.
func New(all services.Services) Gateway {
	return Gateway{all, semaphore.NewWeighted(iso20022.MaxBytes)}
}

// Serve answers in ISO 20022, or else returns the error for the caller to answer with.
func (g Gateway) Serve(c *gin.Context, credential secret.Text) error {
	actor, err := g.admit(c, credential)
	var answer interbank.Answer
	if err == nil {
		answer, err = g.receive(c, actor)
	}
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		g.Gate.Record(c.Request.Context(), actor, http.MethodPost+" "+Path, err)
	}
	status := http.StatusOK
	switch {
	case refusal.Is(err, refusal.BodyTooLarge):
		status, answer.Rejection = http.StatusRequestEntityTooLarge, iso20022.TooLarge()
	case err != nil:
		return err
	case answer.Forbidden:
		status = http.StatusForbidden
	case answer.Rejection != nil && answer.Rejection.Unreadable:
		status = http.StatusBadRequest
	}
	c.Header("Content-Type", ContentType)
	if answer.Record.ID != "" {
		c.Header("Content-Location", Path+"/"+string(answer.Record.ID)+"/status")
		c.Header("X-Message-SHA256", hex.EncodeToString(answer.Record.SHA256))
	}
	if answer.Replayed {
		c.Header("Idempotent-Replayed", "true")
	}
	c.Status(status)
	if answer.Write(c.Request.Context(), c.Writer) != nil {
		panic(http.ErrAbortHandler) // Half an answer must not look like a whole one. Its sender asks again.
	}
	return nil
}

// admit checks the token, the role, the rate, the timestamp and the nonce, before any of the body is read.
func (g Gateway) admit(c *gin.Context, credential secret.Text) (audit.Actor, error) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), services.RequestTimeout)
	defer cancel()
	caller, err := g.Directory.Authenticate(ctx, credential, auth.ForAPI)
	actor := audit.Actor{ID: caller.ID, Address: c.ClientIP()}
	if err != nil {
		return actor, err
	}
	if caller.Kind != auth.Participant {
		return actor, refusal.New(refusal.Forbidden, "Authorization", "this route is not for a %s", caller.Kind)
	}
	return actor, g.Participants.Admit(ctx, caller.ID, c.GetHeader("X-Timestamp"), c.GetHeader("X-Nonce"))
}

var errTooLarge = refusal.New(refusal.BodyTooLarge, "body", "is too large")

func (g Gateway) receive(c *gin.Context, sender audit.Actor) (interbank.Answer, error) {
	size, source := c.Request.ContentLength, http.MaxBytesReader(c.Writer, c.Request.Body, iso20022.MaxBytes)
	if size > iso20022.MaxBytes {
		return interbank.Answer{}, errTooLarge
	}
	body, timeout := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), smallBytes)+bytes.MinRead)), services.RequestTimeout
	// A body of unknown length shows here whether it is small.
	_, err := body.ReadFrom(io.LimitReader(source, smallBytes+1))
	if err == nil && body.Len() > smallBytes {
		if timeout = largeTimeout; size < 0 {
			size = iso20022.MaxBytes
		}
		if !g.waitForMemory(c, size) {
			return interbank.Answer{}, refusal.TooSoon(5*time.Second, "other large messages are being read")
		}
		defer g.large.Release(size)
		body.Grow(int(max(c.Request.ContentLength, 0)))
		_, err = body.ReadFrom(services.Steady(c.Writer, source, largeTimeout))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return interbank.Answer{}, errTooLarge
	}
	if err != nil {
		return interbank.Answer{}, services.ErrCutOff
	}
	ctx, cancel := context.WithTimeout(c.Request.Context(), timeout)
	defer cancel()
	return g.Interbank.Receive(g.Backlog.Limiting(ctx), sender, body.Bytes())
}

// waitForMemory also gives the request the time that a large message needs.
func (g Gateway) waitForMemory(c *gin.Context, size int64) bool {
	ctx, cancel := context.WithTimeout(c.Request.Context(), services.RequestTimeout)
	defer cancel()
	// It fails only on a connection that is closed, and then so does the next read.
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(2 * largeTimeout))
	return g.large.Acquire(ctx, size) == nil
}
