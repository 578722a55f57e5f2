package erasure

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
)

// Each of these selects the ids of payer $1's own objects.
const (
	ownLinks     = `SELECT id::text FROM account_links WHERE payer_id = $1`
	ownTransfers = `SELECT id::text FROM movements WHERE owner_id = $1 AND kind = 'transfer'`
	ownObjects   = `ARRAY(SELECT $1::text UNION ALL ` + ownLinks + ` UNION ALL ` + ownTransfers + `)`
)

// traces are the statements that erase payer $1, in order.
var traces = []string{
	`UPDATE principals SET erased = true, disabled = true, name = 'Erased payer', username = NULL, password_hash = NULL WHERE id = $1`,
	`DELETE FROM authenticators WHERE id = $1`,
	`DELETE FROM link_balances WHERE link_id = ANY(ARRAY(` + ownLinks + `))`,
	`DELETE FROM idempotency_keys WHERE caller_id = $1`,
	// Its totals name its payees. "!" is the character after a space.
	`DELETE FROM spending WHERE scope > $1::text || ' ' AND scope < $1::text || '!'`,
	`UPDATE movements SET metadata = NULL, payee_masked_number = '', payee_fingerprint = '', sealed_payee_number = NULL
	 WHERE owner_id = $1 AND kind = 'transfer'`,

	// Someone who is not logged in is the subject of the login or the link that they tried.
	`UPDATE audit_log SET address = '' WHERE actor_id = $1 AND address <> '' AND actor_id LIKE 'usr\_%'`,
	`UPDATE audit_log SET address = '' WHERE subject = $1 AND actor_id = ''`,
	`DELETE FROM link_sessions WHERE payer_id = $1`,

	// The digest knows which events are about an object, up to where it has read.
	`UPDATE events SET body = jsonb_set(body::jsonb, '{data}', (body::jsonb -> 'data') || CASE split_part(body::jsonb ->> 'type', '.', 1)
		WHEN 'payer' THEN '{"name": "Erased payer", "username": ""}'
		WHEN 'account_link' THEN '{"name": "", "masked_account_number": ""}'
		WHEN 'transfer' THEN jsonb_build_object('metadata', '{}'::jsonb, 'payee', (body::jsonb #> '{data,payee}') || '{"masked_account_number": ""}')
		ELSE '{}' END)::text
	 WHERE seq = ANY(ARRAY(
		SELECT event_seq FROM digest_events WHERE object_id = ANY(` + ownObjects + `)
		UNION ALL
		SELECT seq FROM events WHERE seq > (SELECT event_seq FROM digest_position) AND body::json #>> '{data,id}' = ANY(` + ownObjects + `)))`,
}

func eraseTraces(ctx context.Context, tx pgx.Tx, payer id.Principal) error {
	queries := &pgx.Batch{}
	queries.Queue(`SET LOCAL tallyline.erasing = 'on'`)
	for _, statement := range traces {
		queries.Queue(statement, payer)
	}
	return tx.SendBatch(ctx, queries).Close()
}
