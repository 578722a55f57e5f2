-- +goose Up

CREATE TABLE principals (
    id             identifier PRIMARY KEY,
    kind           text NOT NULL CONSTRAINT principals_kind CHECK (kind IN ('merchant', 'payer')),
    name           text NOT NULL,
    api_key_digest bytea UNIQUE,
    created_at     timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE institutions (
    id                    identifier PRIMARY KEY,
    name                  text NOT NULL,
    base_url              text NOT NULL,
    sealed_client_secret  bytea NOT NULL,
    sealed_webhook_secret bytea NOT NULL,
    deduplicates_for      interval NOT NULL,
    enforces_expiry       boolean NOT NULL,
    request_ttl           interval NOT NULL,
    timeout               interval NOT NULL,
    concurrency           integer NOT NULL
);

CREATE TABLE account_links (
    id                    identifier PRIMARY KEY,
    payer_id              identifier NOT NULL CONSTRAINT account_links_payer REFERENCES principals,
    institution_id        identifier NOT NULL CONSTRAINT account_links_institution REFERENCES institutions,
    status                text NOT NULL CONSTRAINT account_links_status CHECK (status IN ('ACTIVE', 'REAUTH_REQUIRED', 'REVOKED')),
    scopes                text[] NOT NULL,
    currency              text NOT NULL,
    sealed_account_number bytea NOT NULL,
    consent_expires_at    timestamptz NOT NULL,
    created_at            timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE mandates (
    id               identifier PRIMARY KEY,
    link_id          identifier NOT NULL CONSTRAINT mandates_link REFERENCES account_links,
    merchant_id      identifier NOT NULL CONSTRAINT mandates_merchant REFERENCES principals,
    max_amount_minor bigint NOT NULL CONSTRAINT mandates_limit_positive CHECK (max_amount_minor > 0),
    created_at       timestamptz NOT NULL DEFAULT now(),
    revoked_at       timestamptz
);
CREATE UNIQUE INDEX mandates_one_live ON mandates (link_id, merchant_id) WHERE revoked_at IS NULL;
