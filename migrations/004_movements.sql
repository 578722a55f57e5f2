-- +goose Up

-- The sequencer writes these tables, after loading every row that they refer to under its lock.
-- They have no foreign keys, which would lock a merchant's row once per payment.

CREATE TABLE idempotency_keys (
    caller_id   identifier NOT NULL,
    key         identifier NOT NULL,
    fingerprint bytea NOT NULL,
    movement_id identifier NOT NULL,
    PRIMARY KEY (caller_id, key)
);

-- A text that does not apply to a movement is empty.
CREATE TABLE movements (
    id                   identifier PRIMARY KEY,
    kind                 text NOT NULL,
    owner_id             identifier NOT NULL,
    amount_minor         bigint NOT NULL CONSTRAINT movements_amount_positive CHECK (amount_minor > 0),
    currency             text NOT NULL,
    order_ref            identifier NOT NULL,
    -- One column, so that no index but its own can serve a lookup. NFC, because composed and decomposed
    -- letters spell the same order.
    order_key            text COLLATE "C" GENERATED ALWAYS AS (
        CASE WHEN kind = 'payment_intent' THEN owner_id || ' ' || normalize(order_ref, NFC) END) STORED,
    return_url           text NOT NULL,
    metadata             jsonb,
    created_at           timestamptz NOT NULL,
    payment_id           identifier NOT NULL,
    payee_institution_id identifier NOT NULL,
    payee_masked_number  text NOT NULL,
    payee_fingerprint    text NOT NULL,
    sealed_payee_number  bytea,

    status               text NOT NULL,
    status_version       integer NOT NULL,
    failure_code         text NOT NULL,
    action_reason        text NOT NULL,
    action_url           text NOT NULL,
    try                  integer NOT NULL,
    step                 text NOT NULL,
    round                integer NOT NULL,
    link_id              identifier NOT NULL,
    institution_id       identifier NOT NULL,
    reserved_at          timestamptz,
    payer_id             identifier NOT NULL,
    platform_id          identifier NOT NULL,
    mandate_id           identifier NOT NULL,
    approval             text NOT NULL,
    link_shared          boolean NOT NULL,
    captured_minor       bigint NOT NULL,
    fee_minor            bigint NOT NULL,
    refunded_minor       bigint NOT NULL,
    refunding_minor      bigint NOT NULL,
    refunds              integer NOT NULL,
    contradicted         boolean NOT NULL DEFAULT false,
    waits                integer NOT NULL,
    expires_at           timestamptz NOT NULL,
    due_at               timestamptz,
    updated_at           timestamptz NOT NULL,
    CONSTRAINT movements_refunds_within_payment CHECK (refunded_minor + refunding_minor <= coalesce(nullif(captured_minor, 0), amount_minor)),
    CONSTRAINT movements_due_until_final CHECK ((due_at IS NULL) = (status IN ('SUCCEEDED', 'FAILED', 'CANCELED') OR status LIKE '%REFUND%'))
);
CREATE INDEX movements_by_payment ON movements (payment_id) WHERE payment_id <> '';
-- Intents that ended unpaid differ in the last column; all others of one order collide.
CREATE UNIQUE INDEX movements_one_live_payment_per_order ON movements
    (order_key, (CASE WHEN status IN ('FAILED', 'CANCELED') THEN id::text ELSE '' END)) WHERE order_key IS NOT NULL;
CREATE INDEX movements_by_owner ON movements (owner_id, kind, created_at, id);
CREATE INDEX movements_by_status ON movements (owner_id, kind, status, created_at, id);
CREATE INDEX movements_due ON movements (due_at, id) WHERE due_at IS NOT NULL;
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON movements EXECUTE FUNCTION refuse_change();
CREATE TRIGGER final_status_stands BEFORE UPDATE ON movements FOR EACH ROW
    WHEN (OLD.due_at IS NULL AND NEW.status <> OLD.status AND (OLD.status IN ('FAILED', 'CANCELED') OR NEW.status NOT LIKE '%REFUND%'))
    EXECUTE FUNCTION refuse_change();

CREATE TABLE approvals (
    movement_id    identifier NOT NULL,
    try            integer NOT NULL,
    payer_id       identifier NOT NULL,
    link_id        identifier NOT NULL,
    amount_minor   bigint NOT NULL,
    method         text NOT NULL,
    step_up_reason text,
    approved_at    timestamptz NOT NULL,
    PRIMARY KEY (movement_id, try)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON approvals EXECUTE FUNCTION refuse_change();

-- One row per bank request that may have left. It is committed before the request is sent.
CREATE TABLE attempts (
    movement_id    identifier NOT NULL,
    try            integer NOT NULL,
    step           text NOT NULL,
    round          integer NOT NULL,
    institution_id identifier NOT NULL,
    reference      identifier NOT NULL,
    amount_minor   bigint NOT NULL,
    currency       text NOT NULL,
    state          text NOT NULL,
    sends          integer NOT NULL,
    sender         text NOT NULL,
    resent         boolean NOT NULL,
    disputed       boolean NOT NULL,
    opened_at      timestamptz NOT NULL,
    expires_at     timestamptz NOT NULL,
    expiry_binds   boolean NOT NULL,
    resend_until   timestamptz,
    observed_at    timestamptz,
    executed_at    timestamptz,
    PRIMARY KEY (movement_id, try, step, round),
    CONSTRAINT attempts_reference_once UNIQUE (institution_id, reference)
) WITH (fillfactor = 90);
CREATE INDEX attempts_executed ON attempts (institution_id, executed_at) WHERE executed_at IS NOT NULL;
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON attempts EXECUTE FUNCTION refuse_change();

-- All that was observed about an attempt, whether it was believed or not.
CREATE TABLE evidence (
    movement_id    identifier NOT NULL,
    id             identifier NOT NULL,
    institution_id identifier NOT NULL,
    source         text NOT NULL,
    outcome        text NOT NULL,
    reference      text NOT NULL,
    amount_minor   bigint,
    currency       text,
    detail         text,
    observed_at    timestamptz NOT NULL,
    verdict        text NOT NULL,
    recorded_at    timestamptz NOT NULL,
    PRIMARY KEY (movement_id, id)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON evidence EXECUTE FUNCTION refuse_change();
