-- +goose Up

-- A column named sealed_… holds a secret that was sealed for its row's id. Key rotation finds them by that name.

CREATE TABLE principals (
    id                  identifier PRIMARY KEY,
    kind                text NOT NULL CONSTRAINT principals_kind CHECK (kind IN ('merchant', 'payer', 'participant', 'operator', 'platform')),
    name                text NOT NULL,
    role                text CONSTRAINT principals_role CHECK ((role IS NOT NULL) = (kind = 'operator')),
    platform_id         identifier REFERENCES principals,
    username            identifier CONSTRAINT principals_username_once UNIQUE,
    password_hash       text,
    api_key_digest      bytea UNIQUE,
    -- Tokens carry this number. Raising it ends them all.
    secret_version      integer NOT NULL DEFAULT 1,
    requests_per_second integer,
    disabled            boolean NOT NULL DEFAULT false,
    created_at          timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX principals_by_kind ON principals (kind, id);
CREATE INDEX principals_by_platform ON principals (platform_id, id) WHERE platform_id IS NOT NULL;

CREATE TABLE authenticators (
    id                    identifier PRIMARY KEY REFERENCES principals,
    sealed_secret         bytea,
    -- A new secret waits here until its first code, while the old one still works.
    sealed_pending_secret bytea,
    enrolled_at           timestamptz,
    last_step             bigint NOT NULL DEFAULT 0,
    recovery_digests      bytea[] NOT NULL DEFAULT '{}'
);

-- Failed guesses at a password or a code. The subject is a digest, because people type passwords as usernames.
CREATE TABLE throttles (
    subject      bytea PRIMARY KEY,
    failures     integer NOT NULL DEFAULT 0,
    locked_until timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX throttles_by_age ON throttles (locked_until);

CREATE TABLE audit_log (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL DEFAULT now(),
    actor_id identifier NOT NULL,
    address  text NOT NULL,
    action   text NOT NULL,
    subject  identifier NOT NULL,
    -- Empty where the action was carried out.
    refusal  text NOT NULL
);
CREATE INDEX audit_log_by_subject ON audit_log (subject, id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log EXECUTE FUNCTION refuse_change();

CREATE TABLE institutions (
    id               identifier PRIMARY KEY,
    name             text NOT NULL,
    protocol         text NOT NULL,
    base_url         text NOT NULL,
    client_id        text NOT NULL,
    sealed_secrets   bytea NOT NULL,
    capabilities     jsonb NOT NULL,
    deduplicates_for interval NOT NULL,
    enforces_expiry  boolean NOT NULL,
    request_ttl      interval NOT NULL,
    settings         jsonb NOT NULL,
    -- Processes load the row again when this has grown.
    version          integer NOT NULL DEFAULT 1,
    -- A process whose breaker is open keeps this a moment ahead.
    delayed_until    timestamptz NOT NULL DEFAULT '-infinity'
);

-- Each webhook of a bank, once. Its id is also that of the evidence in it.
CREATE TABLE bank_webhooks (
    id             identifier PRIMARY KEY,
    institution_id identifier NOT NULL,
    event_id       identifier NOT NULL,
    sealed_body    bytea NOT NULL,
    received_at    timestamptz NOT NULL DEFAULT now(),
    due_at         timestamptz DEFAULT now(),
    outcome        text,
    CONSTRAINT bank_webhooks_event_once UNIQUE (institution_id, event_id)
);
CREATE INDEX bank_webhooks_due ON bank_webhooks (due_at) WHERE due_at IS NOT NULL;

-- What an operator has agreed with a merchant, for one currency. The id is merchant:currency.
CREATE TABLE merchant_terms (
    id                    identifier PRIMARY KEY,
    merchant_id           identifier NOT NULL REFERENCES principals,
    currency              text NOT NULL,
    fee_basis_points      integer NOT NULL,
    fee_fixed_minor       bigint NOT NULL,
    reserve_minor         bigint NOT NULL,
    payout_institution_id identifier REFERENCES institutions,
    payout_masked_number  text,
    sealed_payout_number  bytea,
    payout_schedule       text NOT NULL,
    next_payout_at        timestamptz
);
CREATE INDEX merchant_terms_by_merchant ON merchant_terms (merchant_id);
CREATE INDEX merchant_terms_due ON merchant_terms (next_payout_at) WHERE next_payout_at IS NOT NULL;
