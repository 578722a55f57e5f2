-- +goose Up

-- The writer dates each batch later than the one before, so this index lists changes in the order of their commits.
CREATE INDEX movements_by_change ON movements (updated_at, id);
CREATE INDEX deliveries_pending ON deliveries (event_seq, endpoint_id) WHERE state = 'PENDING';

-- The digest follows movements, events and the journal from behind. No decision about money reads it.

-- How far it has read. Whoever holds this row's lock reads on.
CREATE TABLE digest_position (
    only_row    boolean PRIMARY KEY DEFAULT true CONSTRAINT digest_position_single CHECK (only_row),
    changed_at  timestamptz NOT NULL DEFAULT '-infinity',
    movement_id identifier NOT NULL DEFAULT '',
    event_seq   bigint NOT NULL DEFAULT 0,
    journal_seq bigint NOT NULL DEFAULT 0
);
INSERT INTO digest_position DEFAULT VALUES;

-- Each movement as the totals count it. The indexes that operators need are here, where they delay no payment.
CREATE TABLE digest_movements (
    id             identifier PRIMARY KEY,
    owner_id       identifier NOT NULL,
    kind           identifier NOT NULL,
    status         identifier NOT NULL,
    institution_id identifier NOT NULL,
    currency       identifier NOT NULL,
    amount_minor   bigint NOT NULL,
    created_at     timestamptz NOT NULL,
    -- A payment's order reference, composed and in lower case.
    order_text     identifier
);
CREATE INDEX digest_movements_by_group ON digest_movements (kind, status, institution_id, currency, created_at, id);
CREATE INDEX digest_movements_by_owner ON digest_movements (owner_id, kind, status, institution_id, currency, created_at, id);
CREATE INDEX digest_movements_by_order ON digest_movements (order_text) WHERE order_text IS NOT NULL;

CREATE TABLE digest_totals (
    kind           identifier,
    status         identifier,
    institution_id identifier,
    currency       identifier,
    movements      bigint NOT NULL,
    amount_minor   numeric NOT NULL,
    PRIMARY KEY (kind, status, institution_id, currency)
) WITH (fillfactor = 50);

-- Movements by the minute, hour and UTC day of their creation.
CREATE TABLE digest_periods (
    grain        interval,
    starts_at    timestamptz,
    kind         identifier,
    status       identifier,
    currency     identifier,
    movements    bigint NOT NULL,
    amount_minor numeric NOT NULL,
    PRIMARY KEY (grain, starts_at, kind, status, currency)
) WITH (fillfactor = 80);

CREATE TABLE digest_events (
    object_id identifier,
    event_seq bigint,
    PRIMARY KEY (object_id, event_seq)
);

-- The journal's entries, summed by the kind of their account.
CREATE TABLE digest_ledger (
    currency     identifier,
    kind         identifier,
    posted_minor numeric NOT NULL,
    held_minor   numeric NOT NULL,
    PRIMARY KEY (currency, kind)
) WITH (fillfactor = 50);

-- Every worker adds its sends here, as a histogram of their times.
CREATE TABLE bank_calls (
    minute         timestamptz,
    institution_id identifier,
    within_ms      integer,
    calls          bigint NOT NULL,
    unanswered     bigint NOT NULL,
    PRIMARY KEY (minute, institution_id, within_ms)
) WITH (fillfactor = 50);

-- Console sessions that were ended before their tokens expired.
CREATE TABLE logouts (
    token_id   identifier PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
