-- +goose Up

-- Work for a person. The sequencer writes this table and the two after it. A text that does not apply is empty.
CREATE TABLE review_items (
    id             identifier PRIMARY KEY,
    -- What it is about. The same matter found again is the same item.
    key            identifier NOT NULL CONSTRAINT review_items_key_once UNIQUE,
    reason         text NOT NULL,
    status         text NOT NULL DEFAULT 'MANUAL_REVIEW',
    status_version integer NOT NULL DEFAULT 1,
    institution_id identifier NOT NULL,
    movement_id    identifier NOT NULL,
    reference      identifier NOT NULL,
    amount_minor   bigint NOT NULL,
    currency       text NOT NULL,
    -- A difference on a statement has a day, and these three: what the ledger had, what the bank has, and
    -- what has been posted to the bank's account since because of it.
    day            date,
    ledger_minor   bigint NOT NULL DEFAULT 0,
    bank_minor     bigint NOT NULL DEFAULT 0,
    adjusted_minor bigint NOT NULL DEFAULT 0,
    -- The part of that which went to the merchant's balance.
    to_merchant_minor bigint NOT NULL DEFAULT 0,
    detail         text NOT NULL DEFAULT '',
    merchant_id    identifier NOT NULL DEFAULT '',
    held_minor     bigint NOT NULL DEFAULT 0,
    -- A bank's contradiction has opened it, and its hold has yet to be posted.
    awaits_hold    boolean NOT NULL DEFAULT false,
    -- Its postings are numbered. An open hold is always the last one's.
    postings       integer NOT NULL DEFAULT 0,
    resolution_id  identifier NOT NULL DEFAULT '',
    opened_at      timestamptz NOT NULL,
    updated_at     timestamptz NOT NULL,
    CONSTRAINT review_items_hold_while_open CHECK (held_minor = 0 OR status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL'))
);
CREATE INDEX review_items_open ON review_items (id) WHERE status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL');
CREATE INDEX review_items_awaiting_hold ON review_items (merchant_id) WHERE awaits_hold;
CREATE INDEX review_items_by_day ON review_items (institution_id, day, id) WHERE day IS NOT NULL;
CREATE INDEX review_items_by_movement ON review_items (movement_id, id);
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON review_items EXECUTE FUNCTION refuse_change();

CREATE TABLE resolutions (
    id          identifier PRIMARY KEY,
    status      text NOT NULL,
    decided_by  identifier NOT NULL,
    decided_at  timestamptz,
    -- The proposer, and its Idempotency-Key.
    dedup_key   identifier NOT NULL CONSTRAINT resolutions_key_once UNIQUE,
    request     jsonb NOT NULL,
    -- The preview that the second operator approves.
    effects     jsonb NOT NULL,
    moves_money boolean NOT NULL,
    proposed_by identifier NOT NULL,
    proposed_at timestamptz NOT NULL,
    CONSTRAINT resolutions_two_people CHECK (NOT moves_money OR status IN ('AWAITING_APPROVAL', 'REJECTED') OR decided_by NOT IN ('', proposed_by))
);
CREATE INDEX resolutions_by_status ON resolutions (status, id);
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON resolutions EXECUTE FUNCTION refuse_change();

-- Each effect of an approved resolution is applied by itself, once.
CREATE TABLE resolution_outcomes (
    resolution_id identifier NOT NULL,
    position      integer NOT NULL,
    -- Empty if it was applied.
    problem       text NOT NULL,
    PRIMARY KEY (resolution_id, position)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON resolution_outcomes EXECUTE FUNCTION refuse_change();

CREATE TABLE reconciliation_settings (
    institution_id       identifier PRIMARY KEY REFERENCES institutions,
    settings             jsonb NOT NULL DEFAULT jsonb_build_object(
        'calendar', '{"zone": "UTC", "cut_off": "24:00"}'::jsonb, 'first_day', (now() AT TIME ZONE 'UTC')::date,
        'carry_over_seconds', 600, 'fetch_delay_seconds', 300, 'late_after_seconds', 21600, 'after_outage_seconds', 300),
    -- Grows with each statement that is matched. A review of differences holds for one generation.
    generation           bigint NOT NULL DEFAULT 0,
    outage_reconciled_to timestamptz NOT NULL DEFAULT '-infinity'
);

-- +goose StatementBegin
CREATE FUNCTION add_reconciliation_settings() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO reconciliation_settings (institution_id) VALUES (NEW.id);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER add_reconciliation_settings AFTER INSERT ON institutions FOR EACH ROW EXECUTE FUNCTION add_reconciliation_settings();

-- One institution's business day.
CREATE TABLE reconciliation_runs (
    id             identifier PRIMARY KEY,
    institution_id identifier NOT NULL REFERENCES institutions,
    day            date NOT NULL,
    -- Fixed when the row is made, so that days neither overlap nor leave a gap if the calendar changes.
    starts_at      timestamptz NOT NULL,
    ends_at        timestamptz NOT NULL,
    late_at        timestamptz NOT NULL,
    -- The newest statement, and the one whose results stand.
    received_id    identifier NOT NULL DEFAULT '',
    matched_id     identifier NOT NULL DEFAULT '',
    -- A step moves the stage on only if nobody has asked for more meanwhile, which raises the version.
    stage          text NOT NULL DEFAULT 'DONE' CONSTRAINT reconciliation_runs_stage CHECK (stage IN ('MATCH', 'REVIEW', 'VERIFY', 'DONE')),
    version        integer NOT NULL DEFAULT 1,
    fetch_at       timestamptz,
    fetch_failures integer NOT NULL DEFAULT 0,
    problem        text NOT NULL DEFAULT '',
    verification   bigint,
    updated_at     timestamptz NOT NULL DEFAULT now(),
    due_at         timestamptz GENERATED ALWAYS AS (CASE WHEN stage = 'DONE' THEN fetch_at ELSE updated_at END) STORED,
    CONSTRAINT reconciliation_runs_day_once UNIQUE (institution_id, day)
);
CREATE INDEX reconciliation_runs_due ON reconciliation_runs (due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX reconciliation_runs_by_day ON reconciliation_runs (day, institution_id);

-- Originals, in pieces, so that none is ever whole in memory.
CREATE TABLE statement_files (
    sha256  bytea NOT NULL,
    piece   integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (sha256, piece)
);
ALTER TABLE statement_files ALTER content SET STORAGE EXTERNAL;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON statement_files EXECUTE FUNCTION refuse_change();

-- One day of one file.
CREATE TABLE statements (
    id            identifier PRIMARY KEY,
    run_id        identifier NOT NULL REFERENCES reconciliation_runs,
    sha256        bytea NOT NULL,
    size_bytes    bigint NOT NULL,
    as_of         timestamptz NOT NULL,
    layout        jsonb NOT NULL,
    -- The file has other days too, and only the lines of this day's dates count.
    split         boolean NOT NULL,
    balances      jsonb NOT NULL,
    -- Empty where it was fetched from the bank.
    uploaded_by   identifier NOT NULL,
    received_at   timestamptz NOT NULL DEFAULT now(),
    -- It was compared with the requests that were executed from the start of its day until then.
    matched_until timestamptz,
    matched_lines bigint NOT NULL DEFAULT 0,
    proofs        jsonb NOT NULL DEFAULT '[]',
    -- The references of its pending lines that no request has. They matter only after a restore.
    stray_pending text[] NOT NULL DEFAULT '{}',
    -- Whether its loose ends have been judged since it began or ceased to stand.
    reviewed      boolean NOT NULL DEFAULT true
);
CREATE INDEX statements_by_run ON statements (run_id, id);
CREATE INDEX statements_to_review ON statements (run_id) WHERE NOT reviewed;
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON statements EXECUTE FUNCTION refuse_change();

-- Whatever did not pair off within its day: a line, or with row 0 a request. What did is not stored.
CREATE TABLE loose_ends (
    statement_id identifier NOT NULL,
    key          identifier NOT NULL,
    file_row     integer NOT NULL,
    lines        integer NOT NULL,
    reference    text NOT NULL,
    amount_minor bigint NOT NULL,
    currency     text NOT NULL,
    pending      boolean NOT NULL,
    reversal     boolean NOT NULL,
    class        text NOT NULL,
    text         text NOT NULL
);
CREATE INDEX loose_ends_by_statement ON loose_ends (statement_id);
CREATE INDEX loose_ends_by_key ON loose_ends (key);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON loose_ends EXECUTE FUNCTION refuse_change();

-- Keys that cannot be judged for good until another day's statement is in.
CREATE TABLE carried_over (
    institution_id identifier NOT NULL,
    key            identifier NOT NULL,
    PRIMARY KEY (institution_id, key)
);

CREATE TABLE ledger_verifications (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at  timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    head_seq    bigint NOT NULL,
    head_hash   text NOT NULL,
    -- Empty if it passed.
    fault       text NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger_verifications EXECUTE FUNCTION refuse_change();
