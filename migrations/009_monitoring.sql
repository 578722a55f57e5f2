-- +goose Up

-- When the movement took its status, or began its step. The index has only those that are not final.
ALTER TABLE digest_movements ADD changed_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX digest_movements_open ON digest_movements (kind, status, institution_id, currency, changed_at) INCLUDE (amount_minor)
    WHERE status IN ('REQUIRES_PAYMENT_METHOD', 'REQUIRES_AUTH', 'PROCESSING', 'AUTHORIZED', 'CAPTURED', 'UNKNOWN');

-- Each account_link.expiring event, until it is delivered or no longer matters.
CREATE TABLE digest_warnings (
    event_seq bigint PRIMARY KEY,
    link_id   identifier NOT NULL,
    warned_at timestamptz NOT NULL
);
