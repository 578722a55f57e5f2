package participant

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	rateWindow = 10 * time.Second
	// timestampWindow is how far a request's time may be from ours, in either direction.
	timestampWindow = 5 * time.Minute
	// NonceMemory outlasts any timestamp that was admitted with the nonce, with a window to spare for our clocks.
	NonceMemory = 3 * timestampWindow
)

var noncePattern = regexp.MustCompile(`^[!-~]{1,128}$`)

// admit counts the request if the role allows it, and uses the nonce up if the count and the headers do.
const admit = `
	WITH entry AS (SELECT role, rate_limit FROM participants WHERE id = $1),
	counted AS (
		INSERT INTO rtgs_rate_windows AS w SELECT $1, now() + $2, 1 FROM entry WHERE role <> 'RECEIVER'
		ON CONFLICT (participant_id) DO UPDATE SET
			requests = CASE WHEN w.ends_at > now() THEN w.requests + 1 ELSE 1 END,
			ends_at = CASE WHEN w.ends_at > now() THEN w.ends_at ELSE excluded.ends_at END
		RETURNING requests, ends_at),
	used AS (
		INSERT INTO rtgs_nonces SELECT $1, $3::text FROM entry, counted WHERE requests <= rate_limit AND $3 <> ''
		ON CONFLICT DO NOTHING RETURNING true)
	SELECT role, rate_limit, coalesce(requests, 0), coalesce(ends_at - now(), '0'), EXISTS (SELECT FROM used),
	       EXISTS (SELECT FROM restore_pauses WHERE scope = $4 AND lifted_at IS NULL)
	FROM entry LEFT JOIN counted ON true`

// Admit checks, in this order, a sender's role, its rate, the timestamp and the nonce. All processes share
// the count and the nonces.
func (s Store) Admit(ctx context.Context, participant id.Principal, timestamp, nonce string) error {
	badHeader := checkHeaders(timestamp, nonce, time.Now())
	if badHeader != nil {
		nonce = ""
	}
	var role Role
	var limit, requests int
	var wait time.Duration
	var fresh, paused bool
	queries := &pgx.Batch{}
	// The sequencer's commit of the message follows this one, and takes it to the disk.
	queries.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	queries.Queue(admit, participant, rateWindow, nonce, pause.Gateway).QueryRow(func(row pgx.Row) error {
		return row.Scan(&role, &limit, &requests, &wait, &fresh, &paused)
	})
	switch err := s.DB.SendBatch(ctx, queries).Close(); {
	case err != nil:
		return err
	case role == Receiver:
		return refusal.New(refusal.Forbidden, "Authorization", "your role is RECEIVER, which sends no messages")
	case requests > limit:
		return refusal.TooSoon(wait, "you may send "+strconv.Itoa(limit)+" messages in "+rateWindow.String())
	case badHeader != nil:
		return badHeader
	case !fresh:
		return refusal.New(refusal.NonceReused, "X-Nonce", "you have used it before; a resend needs a fresh one")
	case paused:
		return pause.ErrGateway
	}
	return nil
}

func checkHeaders(timestamp, nonce string, now time.Time) error {
	sentAt, err := time.Parse(time.RFC3339, timestamp)
	if seconds, notUnix := strconv.ParseInt(timestamp, 10, 48); notUnix == nil {
		sentAt, err = time.Unix(seconds, 0), nil
	}
	switch {
	case err != nil:
		return refusal.New(refusal.MalformedRequest, "X-Timestamp", "must be the time of sending, in Unix seconds or RFC 3339")
	case now.Sub(sentAt).Abs() > timestampWindow:
		return refusal.New(refusal.StaleTimestamp, "X-Timestamp", "must be within %s of our time, which is %d (%s)",
			timestampWindow, now.Unix(), now.UTC().Format(time.RFC3339))
	case !noncePattern.MatchString(nonce):
		return refusal.New(refusal.MalformedRequest, "X-Nonce", "must have 1 to 128 visible ASCII characters")
	}
	return nil
}
