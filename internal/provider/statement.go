package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
)

const (
	// MaxStatementBytes bounds a statement's download.
	MaxStatementBytes = 1 << 30

	asOfHeader = "Statement-As-Of"
	// maxAsOfLead allows for the bank's clock. A later time would vouch for movements that it cannot have seen.
	maxAsOfLead = 5 * time.Minute
)

// The ways in which a statement is not to be had, besides ErrUnavailable.
var (
	ErrStatementNotReady = errors.New("the bank does not have that statement yet")
	ErrNoStatements      = errors.New("the institution offers no statements for download")
	ErrStatementTooLarge = errors.New("the statement is larger than 1 GiB")
)

// Statement downloads one day's statement of our account, and returns the time up to which it is complete.
// Only ctx bounds how long that takes. After an error, discard what was written.
func (b *Bank) Statement(ctx context.Context, day calendar.Day, into io.Writer) (asOf time.Time, err error) {
	g, ok := b.Connector.(*generic)
	if !ok || b.Capabilities.StatementFormat == "" {
		return time.Time{}, ErrNoStatements
	}
	if !day.Valid() {
		return time.Time{}, fmt.Errorf("%q is not a date", day)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.baseURL+"/v1/statements/"+string(day), nil)
	if err != nil {
		return time.Time{}, errors.New("the institution's URL is malformed")
	}
	request.Header.Set("Authorization", "Bearer "+string(g.clientSecret))
	response, err := g.downloads.Do(request)
	if err != nil {
		return time.Time{}, interrupted(ctx, err)
	}
	defer response.Body.Close()
	if asOf, err = statementAsOf(response); err != nil {
		return time.Time{}, err
	}
	body := &watchedBody{Reader: response.Body}
	size, err := io.Copy(into, io.LimitReader(body, MaxStatementBytes+1))
	switch {
	case body.failure != nil:
		return time.Time{}, interrupted(ctx, body.failure)
	case err != nil:
		return time.Time{}, fmt.Errorf("store the statement: %w", err)
	case size > MaxStatementBytes:
		return time.Time{}, ErrStatementTooLarge
	}
	return asOf, nil
}

func statementAsOf(response *http.Response) (time.Time, error) {
	asOf, err := time.Parse(time.RFC3339, response.Header.Get(asOfHeader))
	switch {
	case response.StatusCode == http.StatusConflict:
		return asOf, ErrStatementNotReady
	case response.StatusCode != http.StatusOK:
		return asOf, fmt.Errorf("%w: %w", ErrUnavailable, statusError(response.StatusCode))
	case err != nil || time.Until(asOf) > maxAsOfLead:
		return asOf, fmt.Errorf("%w: its %s header is missing, malformed or in the future", ErrUnavailable, asOfHeader)
	case response.ContentLength > MaxStatementBytes:
		return asOf, ErrStatementTooLarge
	case response.ContentLength < 0 && len(response.TransferEncoding) == 0:
		return asOf, fmt.Errorf("%w: it has neither a length nor chunks, so a part could pass for the whole", ErrUnavailable)
	}
	return asOf.UTC(), nil
}

func interrupted(ctx context.Context, err error) error {
	return fmt.Errorf("%w: %w", ErrUnavailable, cmp.Or(ctx.Err(), describe(err)))
}

// watchedBody tells the bank's failures from those of the place that we write to.
type watchedBody struct {
	io.Reader
	failure error
}

func (w *watchedBody) Read(into []byte) (int, error) {
	n, err := w.Reader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}
