-- Stores :payments payments over thirty days, with all that each leaves behind. The rows have the product's
-- shapes and sizes, but their hashes and running balances are made up, so `verify` would not pass on them.
-- What is unfinished is due tomorrow, so that the worker leaves it alone.
SET LOCAL session_replication_role = replica;
SET LOCAL enable_seqscan = on;
SET LOCAL enable_hashjoin = on;

INSERT INTO principals (id, kind, name) SELECT 'mer_' || n, 'merchant', 'Shop ' || n FROM generate_series(0, 6) n;
INSERT INTO principals (id, kind, name, username) SELECT 'usr_' || n, 'payer', 'Payer ' || n, 'payer' || n FROM generate_series(0, :payments / 10) n;
INSERT INTO webhook_endpoints (id, owner_id, url, sealed_secret, first_event_seq)
SELECT 'we_' || n, 'mer_' || n, 'https://shop.example/webhooks', '', 0 FROM generate_series(0, 6) n;

-- Besides the payments, three refunds, transfers and payouts for each hundred.
CREATE TEMPORARY TABLE made ON COMMIT DROP AS
SELECT n, prefix || lpad(to_hex(n), 26, '0') AS id, kind, status, status IN ('SUCCEEDED', 'PARTIALLY_REFUNDED') AS paid,
       'mer_' || n % 7 AS merchant, link.id AS link, link.payer_id AS payer, link.institution_id AS bank, link.currency, 1000 + n % 90 * 500 AS amount,
       now() - interval '30 days' * (1 - n / (:payments * 1.09)) AS at
FROM generate_series(1::bigint, :payments * 109 / 100) n,
     LATERAL (SELECT n % 109 AS place) p,
     LATERAL (SELECT CASE WHEN place < 100 THEN 'payment_intent' WHEN place < 103 THEN 'refund' WHEN place < 106 THEN 'transfer' ELSE 'payout' END AS kind,
                     CASE WHEN place < 100 THEN 'pi_' WHEN place < 103 THEN 're_' WHEN place < 106 THEN 'tr_' ELSE 'po_' END AS prefix,
                     CASE WHEN place < 3 THEN 'UNKNOWN' WHEN place < 9 THEN 'FAILED' WHEN place < 12 THEN 'CANCELED'
                          WHEN place BETWEEN 97 AND 99 THEN 'PARTIALLY_REFUNDED' ELSE 'SUCCEEDED' END AS status) k,
     (SELECT id, payer_id, institution_id, currency, row_number() OVER (ORDER BY id) - 1 AS turn FROM account_links
      WHERE name IN ('ok', 'ok_usd', 'ok_other_bank', 'ok_no_dedup', 'kftc_ok') AND payer_id = (SELECT id FROM principals WHERE username = 'payer')) link
WHERE link.turn = n % 5 ORDER BY n;

INSERT INTO movements (id, kind, owner_id, amount_minor, currency, order_ref, return_url, created_at, payment_id, payee_institution_id,
    payee_masked_number, payee_fingerprint, status, status_version, failure_code, action_reason, action_url, try, step, round, link_id, institution_id,
    reserved_at, payer_id, platform_id, mandate_id, approval, link_shared, captured_minor, fee_minor, refunded_minor, refunding_minor, refunds, waits,
    expires_at, due_at, updated_at)
SELECT id, kind, CASE WHEN kind = 'transfer' THEN payer ELSE merchant END, amount, currency, CASE WHEN kind = 'payment_intent' THEN 'order-' || n ELSE '' END,
       '', at, CASE WHEN kind = 'refund' THEN 'pi_' || lpad(to_hex(n - 3), 26, '0') ELSE '' END, '', '', '', status, 2,
       CASE WHEN status = 'FAILED' THEN 'INSUFFICIENT_FUNDS' ELSE '' END, '', '', 1, 'debit', 0, link, bank, at, payer, '', '', '', true, 0, 0, 0, 0, 0, 0,
       at, CASE WHEN status = 'UNKNOWN' THEN now() + interval '1 day' END, at
FROM made;

INSERT INTO attempts (movement_id, try, step, round, institution_id, reference, amount_minor, currency, state, sends, sender, resent, disputed,
    opened_at, expires_at, expiry_binds)
SELECT id, 1, 'debit', 0, bank, upper(substr(id, 4)), amount, currency, CASE WHEN paid THEN 'EXECUTED' WHEN status = 'UNKNOWN' THEN 'IN_DOUBT' ELSE 'DECLINED' END,
       1, '', false, false, at, at, true
FROM made;

INSERT INTO evidence (movement_id, id, institution_id, source, outcome, reference, observed_at, verdict, recorded_at)
SELECT id, 'evd_' || substr(id, 4), bank, 'REPLY', CASE WHEN paid THEN 'EXECUTED' WHEN status = 'UNKNOWN' THEN 'NO_ANSWER' ELSE 'DECLINED' END,
       upper(substr(id, 4)), at, 'ACCEPTED', at
FROM made;

INSERT INTO postings (seq, key, releases, posted_at, hash)
SELECT 2 * n - 1 + late, id || (ARRAY['/hold', '/settle'])[late + 1], CASE WHEN late = 1 THEN id || '/hold' END, at, sha256(id::bytea)
FROM made, generate_series(0, 1) late;

INSERT INTO entries (seq, line, account, amount_minor, hold_minor, posted_after_minor, held_after_minor)
SELECT seq, line, account || ':' || currency, moved, held, moved * n, 0
FROM made, LATERAL (VALUES
    (2 * n - 1, 0, 'payer:' || link, 0, amount), (2 * n, 0, 'payer:' || link, 0, -amount),
    (2 * n, 1, 'bank:' || bank, -amount, 0), (2 * n, 2, 'merchant:' || merchant, amount, 0)) e (seq, line, account, moved, held)
WHERE paid OR moved = 0;

INSERT INTO balances (account, posted_minor, held_minor, seq) SELECT account, sum(amount_minor), 0, max(seq) FROM entries GROUP BY 1;
INSERT INTO balances (account, posted_minor, held_minor, seq) SELECT 'transit:usr_' || n || ':KRW', 0, 0, 1 FROM generate_series(0, :payments / 10) n;

INSERT INTO events (seq, id, recipient_id, body)
SELECT n, 'evt_' || substr(id, 4), merchant, format(
    '{"id":"evt_%s","type":"%s.%s","sequence":%s,"timestamp":%s,"data":{"id":"%s","status":"%s","status_version":2,"metadata":{"note":"%s"}}}',
    substr(id, 4), kind, lower(status), n, to_json(at), id, status, repeat('x', 500))
FROM made;

INSERT INTO deliveries (event_seq, endpoint_id, state, attempts, tried_at, queued_at, due_at)
SELECT n, 'we_' || n % 7, CASE n % 30 WHEN 0 THEN 'DEAD' WHEN 1 THEN 'PENDING' ELSE 'DELIVERED' END, 1, at, at, CASE WHEN n % 30 = 1 THEN now() + interval '1 day' END FROM made;

INSERT INTO audit_log (at, actor_id, address, action, subject, refusal) SELECT at, payer, '192.0.2.1', 'login', payer, '' FROM made WHERE n % 10 = 0;

UPDATE journal_head SET (seq, event_seq) = (SELECT 2 * max(n), max(n) FROM made);

-- One interbank transaction for every ten payments, each in a message of its own.
INSERT INTO participants (id, currencies) SELECT id, '{KRW}' FROM principals WHERE kind = 'participant' ON CONFLICT DO NOTHING;
UPDATE principals SET requests_per_second = 1000000 WHERE kind IN ('participant', 'merchant');
CREATE TEMPORARY TABLE sent ON COMMIT DROP AS
SELECT n, substr(id, 4) AS name, at, sha256(id::bytea) AS digest, banks[1 + n / 10 % 2] AS sender, banks[2 - n / 10 % 2] AS receiver,
       convert_to('<Document>' || repeat('x', 900) || '</Document>', 'UTF8') AS document
FROM made, (SELECT array_agg(id::text ORDER BY id) AS banks FROM participants) p WHERE n % 10 = 0;
INSERT INTO rtgs_originals SELECT digest, document FROM sent;
INSERT INTO rtgs_parts SELECT digest, 0, document FROM sent;
INSERT INTO rtgs_messages (id, taken, transactions, sender_id, type, msg_id, dedup_key, sha256, reason, detail, received_at)
SELECT 'msg_' || name, 1, 1, sender, 'pacs.008.001.08', 'M' || n, sender || ' MsgId M' || n, digest, '', '', at FROM sent;
INSERT INTO rtgs_transactions (id, message_id, position, type, msg_id, instruction_id, end_to_end_id, tx_id, uetr, dedup_key, fingerprint, sender_id, receiver_id,
    amount_minor, currency, original_id, received_at, status, status_version, reason, detail, returned_minor, returns, final_at)
SELECT 'ib_' || name, 'msg_' || name, 0, 'pacs.008.001.08', 'M' || n, '', 'NOTPROVIDED', 'T' || n, 'uetr-' || n, sender || ' UETR ' || n, digest, sender, receiver,
       n, 'KRW', '', at, CASE WHEN n % 30 = 0 THEN 'RJCT' ELSE 'ACCC' END, 3, '', '', 0, 0, at
FROM sent;

-- Each bank's thirty days are reconciled. One movement in twenty has had a review item and its resolution. Those that are
-- still open do not grow with the past: they are the 300 of one outage.
INSERT INTO reconciliation_runs (id, institution_id, day, starts_at, ends_at, late_at, matched_id)
SELECT 'rec_' || id || '_' || day, id, day, day, day + 1, day + 2, 'stm_' || id || day
FROM institutions, generate_series(1, 30) ago, LATERAL (SELECT (now() AT TIME ZONE 'UTC')::date - ago AS day) d;
INSERT INTO statements (id, run_id, sha256, size_bytes, as_of, layout, split, balances, uploaded_by, matched_until, matched_lines, proofs)
SELECT matched_id, id, sha256(id::bytea), 1, ends_at, '{}', false, '[]', '', ends_at, :payments / 120, '[{"currency": "KRW"}]' FROM reconciliation_runs;
INSERT INTO ledger_verifications (started_at, head_seq, head_hash, fault) VALUES (now(), 1, '', '');
INSERT INTO review_items (id, key, reason, status, institution_id, movement_id, reference, amount_minor, currency, day, opened_at, updated_at)
SELECT 'rv_' || substr(id, 4), id, 'AMOUNT_DIFFERS', 'RESOLVED', bank, id, '', amount, currency, at::date, at, at FROM made WHERE n % 20 = 0
UNION ALL SELECT 'rv_' || substr(id, 4), id, 'MANUAL_REVIEW', 'MANUAL_REVIEW', 'cedar', id, '', amount, currency, NULL, at, at FROM made WHERE n % 2 = 1 AND n < 600;
INSERT INTO resolutions (id, status, decided_by, decided_at, dedup_key, request, effects, moves_money, proposed_by, proposed_at)
SELECT 'res_' || substr(id, 4), 'APPLIED', operator, at, id, '{"action": "DISMISS"}', '[]', false, operator, at
FROM made, (SELECT min(id) AS operator FROM principals WHERE kind = 'operator') o WHERE n % 20 = 0;
