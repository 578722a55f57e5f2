package digest

import (
	"context"
	"time"
)

// isUnheard matches a warning w that was to go to an endpoint and has reached none, while its consent is still about to expire.
const isUnheard = `(
	SELECT bool_and(state <> 'DELIVERED') AND bool_or((SELECT deleted_at IS NULL FROM webhook_endpoints WHERE id = endpoint_id))
	FROM deliveries WHERE event_seq = w.event_seq
) IS TRUE AND (SELECT due_at = consent_expires_at FROM account_links WHERE id = w.link_id) IS TRUE`

// UnheardWarnings counts the warnings of a consent's expiry that have not reached their platform, and says how old the first is.
func (d Digest) UnheardWarnings(ctx context.Context) (count int64, oldest time.Duration, err error) {
	err = d.DB.QueryRow(ctx, `SELECT count(*), coalesce(now() - min(warned_at), '0') FROM digest_warnings w WHERE `+isUnheard).Scan(&count, &oldest)
	return count, oldest, err
}

// ForgetHeardWarnings keeps UnheardWarnings cheap.
func (d Digest) ForgetHeardWarnings(ctx context.Context) error {
	_, err := d.DB.Exec(ctx, `
		DELETE FROM digest_warnings WHERE event_seq = ANY(ARRAY(
			SELECT event_seq FROM digest_warnings w WHERE NOT (`+isUnheard+`) FOR UPDATE SKIP LOCKED))`)
	return err
}
