package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"
	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

const problemType = "application/problem+json"

// codeByStatus names the refusals that come from the framework or from a failure, not from a concept.
var codeByStatus = map[int]refusal.Code{
	http.StatusNotFound:            refusal.NotFound,
	http.StatusMethodNotAllowed:    "METHOD_NOT_ALLOWED",
	http.StatusUnprocessableEntity: refusal.InvalidField,
	http.StatusInternalServerError: "INTERNAL_ERROR",
	http.StatusServiceUnavailable:  refusal.Unavailable,
}

// Problem is an RFC 9457 problem detail.
type Problem struct {
	Type   string       `json:"type"`
	Title  string       `json:"title"`
	Status int          `json:"status"`
	Code   refusal.Code `json:"code" doc:"Stable. Match on this, not on the text."`
	Detail string       `json:"detail"`
	Field  string       `json:"field,omitempty" doc:"The field, parameter or header at fault."`

	retryAfter time.Duration
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Problem) ContentType(string) string { return problemType }

// GetHeaders implements huma.HeadersError.
func (p *Problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return http.Header{"Retry-After": {services.Seconds(p.retryAfter)}}
	}
	return nil
}

// newProblem is also how huma reports invalid input: one cause for each field at fault.
func newProblem(status int, detail string, causes ...error) huma.StatusError {
	problem := &Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Code: cmp.Or(codeByStatus[status], refusal.MalformedRequest), Detail: detail,
	}
	if status == http.StatusBadRequest {
		problem.Field = "body"
	}
	var faults []string
	for _, cause := range causes[:min(len(causes), 10)] {
		if invalid, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			field := fieldOf(invalid)
			problem.Field = cmp.Or(problem.Field, field)
			faults = append(faults, field+": "+invalid.Message)
		}
	}
	problem.Detail = cmp.Or(strings.Join(faults, "; "), detail)
	return problem
}

// fieldOf turns huma's "body.amount_minor" into "amount_minor". huma places a missing property at its parent.
func fieldOf(invalid *huma.ErrorDetail) string {
	location := invalid.Location
	var missing string
	if _, err := fmt.Sscanf(invalid.Message, validation.MsgExpectedRequiredProperty, &missing); err == nil {
		location += "." + missing
	}
	_, field, _ := strings.Cut(location, ".")
	return cmp.Or(field, location)
}

func problemOf(refused *refusal.Error) *Problem {
	status := services.StatusOf(refused.Code)
	return &Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Code: refused.Code, Detail: refused.Error(), Field: refused.Field, retryAfter: refused.RetryAfter,
	}
}

// problemFor is the one place where errors become responses.
func (s *server) problemFor(ctx context.Context, err error) huma.StatusError {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return problemOf(refused)
	}
	if errors.Is(err, sequencer.ErrNoAnswer) || database.Transient(err) || ctx.Err() != nil {
		s.Log.WarnContext(ctx, "request got no answer from the database", "error", err)
		return newProblem(http.StatusServiceUnavailable,
			"the database did not answer, so the request may or may not be recorded; send it again with the same Idempotency-Key")
	}
	s.Log.ErrorContext(ctx, "request failed", "error", err)
	return newProblem(http.StatusInternalServerError, "the request failed on our side; it is safe to send again with the same Idempotency-Key")
}

func abort(c *gin.Context, problem huma.StatusError) {
	if withHeaders, ok := problem.(huma.HeadersError); ok {
		for name, values := range withHeaders.GetHeaders() {
			c.Header(name, values[0])
		}
	}
	c.Header("Content-Type", problemType)
	c.AbortWithStatusJSON(problem.GetStatus(), problem)
}
