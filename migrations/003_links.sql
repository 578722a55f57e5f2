-- +goose Up

CREATE TABLE link_sessions (
    id              identifier PRIMARY KEY,
    payer_id        identifier NOT NULL REFERENCES principals,
    institution_id  identifier NOT NULL REFERENCES institutions,
    scopes          text[] NOT NULL,
    redirect_uri    text NOT NULL,
    -- The session began on our own pages, and must end in a browser that is logged in as its payer.
    needs_login     boolean NOT NULL,
    state_digest    bytea NOT NULL UNIQUE,
    sealed_verifier bytea NOT NULL,
    status          text NOT NULL DEFAULT 'PENDING',
    link_ids        text[] NOT NULL DEFAULT '{}',
    expires_at      timestamptz NOT NULL
);
CREATE INDEX link_sessions_by_age ON link_sessions (expires_at);

-- One OAuth grant. It can cover several accounts, and its refresh token rotates for all of them at once.
CREATE TABLE consents (
    id                   identifier PRIMARY KEY,
    institution_id       identifier NOT NULL REFERENCES institutions,
    bank_consent_id      text NOT NULL,
    -- Both are NULL once the grant has been given back to the bank.
    sealed_access_token  bytea,
    sealed_refresh_token bytea,
    refresh_at           timestamptz NOT NULL,
    -- Counts refreshes.
    generation           integer NOT NULL DEFAULT 1,
    -- A lease: one process refreshes at a time.
    refreshing_until     timestamptz NOT NULL DEFAULT '-infinity',
    -- When to look whether any link still uses the grant.
    review_at            timestamptz,
    expires_at           timestamptz NOT NULL
);
CREATE INDEX consents_by_bank_id ON consents (institution_id, bank_consent_id);
CREATE INDEX consents_to_review ON consents (review_at) WHERE review_at IS NOT NULL;

CREATE TABLE account_links (
    id                    identifier PRIMARY KEY,
    payer_id              identifier NOT NULL REFERENCES principals,
    institution_id        identifier NOT NULL REFERENCES institutions,
    bank_account_id       text NOT NULL,
    name                  text NOT NULL,
    masked_number         text NOT NULL,
    sealed_account_number bytea NOT NULL,
    currency              text NOT NULL,
    consent_id            identifier NOT NULL REFERENCES consents,
    status                text NOT NULL CONSTRAINT account_links_status CHECK (status IN ('ACTIVE', 'REAUTH_REQUIRED', 'REVOKED')),
    status_version        integer NOT NULL,
    scopes                text[] NOT NULL,
    consent_expires_at    timestamptz NOT NULL,
    -- When to warn of the expiry, and after that the expiry itself.
    due_at                timestamptz,
    created_at            timestamptz NOT NULL,
    CONSTRAINT account_links_one_per_account UNIQUE (payer_id, institution_id, bank_account_id)
);
CREATE INDEX account_links_by_consent ON account_links (consent_id);
CREATE INDEX account_links_due ON account_links (due_at) WHERE due_at IS NOT NULL;

-- What the bank last said. It is apart from the link, because the sequencer does not write it.
CREATE TABLE link_balances (
    link_id       identifier PRIMARY KEY REFERENCES account_links,
    balance_minor bigint,
    as_of         timestamptz,
    -- All that we had debited from the link when we asked.
    debited_minor bigint NOT NULL DEFAULT 0,
    -- A lease, and then a pause: nobody asks the bank again before this.
    refresh_after timestamptz NOT NULL
);

CREATE TABLE mandates (
    id                identifier PRIMARY KEY,
    link_id           identifier NOT NULL REFERENCES account_links,
    payer_id          identifier NOT NULL,
    merchant_id       identifier NOT NULL REFERENCES principals,
    currency          text NOT NULL,
    max_amount_minor  bigint NOT NULL CONSTRAINT mandates_limit_positive CHECK (max_amount_minor > 0),
    daily_limit_minor bigint,
    created_at        timestamptz NOT NULL,
    revoked_at        timestamptz
);
CREATE UNIQUE INDEX mandates_one_live ON mandates (link_id, merchant_id) WHERE revoked_at IS NULL;
CREATE INDEX mandates_by_payer ON mandates (payer_id, id);
CREATE INDEX mandates_by_merchant ON mandates (merchant_id, id);

-- Running totals of debits that succeeded or still may, so that a limit is checked without adding anything up.
CREATE TABLE spending (
    scope       identifier PRIMARY KEY,
    total_minor bigint NOT NULL
) WITH (fillfactor = 70);
