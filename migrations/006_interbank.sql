-- +goose Up

-- Each calendar holds from its first day until the next one's.
CREATE TABLE business_calendars (
    first_day  date PRIMARY KEY,
    definition jsonb NOT NULL
);
INSERT INTO business_calendars VALUES ('2000-01-01', '{"zone": "UTC", "cut_off": "24:00"}');

CREATE TABLE participants (
    id              identifier PRIMARY KEY REFERENCES principals,
    -- Always of 11 characters.
    bic             identifier CONSTRAINT participants_bic_once UNIQUE,
    member_id       identifier CONSTRAINT participants_member_id_once UNIQUE,
    clearing_system text NOT NULL DEFAULT '',
    role            text NOT NULL DEFAULT 'BOTH' CONSTRAINT participants_role CHECK (role IN ('SENDER', 'RECEIVER', 'BOTH')),
    currencies      text[] NOT NULL DEFAULT '{}',
    -- Messages in ten seconds.
    rate_limit      integer NOT NULL DEFAULT 50,
    suspended       boolean NOT NULL DEFAULT false
);

-- +goose StatementBegin
CREATE FUNCTION add_participant() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO participants (id) VALUES (NEW.id);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER add_participant AFTER INSERT ON principals FOR EACH ROW WHEN (NEW.kind = 'participant') EXECUTE FUNCTION add_participant();

CREATE TABLE rtgs_rate_windows (
    participant_id identifier PRIMARY KEY,
    ends_at        timestamptz NOT NULL,
    requests       integer NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE rtgs_nonces (
    participant_id identifier NOT NULL,
    nonce          identifier NOT NULL,
    used_at        timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (participant_id, nonce)
);
CREATE INDEX rtgs_nonces_by_age ON rtgs_nonces (used_at);

-- What participants sent, byte for byte. It is stored before the sequencer hears of it.
CREATE TABLE rtgs_originals (
    sha256 bytea PRIMARY KEY,
    body   bytea NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rtgs_originals EXECUTE FUNCTION refuse_change();

-- Each transaction of an original as a Document of its own, which is all that its receiver may see.
CREATE TABLE rtgs_parts (
    sha256   bytea NOT NULL,
    position integer NOT NULL,
    document bytea NOT NULL,
    PRIMARY KEY (sha256, position)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rtgs_parts EXECUTE FUNCTION refuse_change();

-- The sequencer writes the tables from here on. A text that does not apply is empty.
CREATE TABLE rtgs_messages (
    id           identifier PRIMARY KEY,
    -- How many of its transactions have been taken in, in order.
    taken        integer NOT NULL,
    transactions integer NOT NULL,
    sender_id    identifier NOT NULL,
    type         text NOT NULL,
    msg_id       identifier NOT NULL,
    -- The sender, and the id by which a resend is known. Empty for a status request, and where it was rejected whole.
    dedup_key    identifier NOT NULL,
    fingerprint  bytea,
    sha256       bytea NOT NULL REFERENCES rtgs_originals,
    reason       text NOT NULL,
    detail       text NOT NULL,
    received_at  timestamptz NOT NULL,
    validated_at timestamptz,
    last_part    integer GENERATED ALWAYS AS (nullif(transactions, 0) - 1) STORED,
    FOREIGN KEY (sha256, last_part) REFERENCES rtgs_parts
);
CREATE UNIQUE INDEX rtgs_messages_once ON rtgs_messages (dedup_key) WHERE dedup_key <> '';
CREATE INDEX rtgs_messages_by_msg_id ON rtgs_messages (msg_id);
CREATE INDEX rtgs_messages_unfinished ON rtgs_messages (received_at) WHERE taken < transactions;
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON rtgs_messages EXECUTE FUNCTION refuse_change();

CREATE TABLE rtgs_transactions (
    id             identifier PRIMARY KEY,
    message_id     identifier NOT NULL,
    position       integer NOT NULL,
    type           text NOT NULL,
    msg_id         identifier NOT NULL,
    instruction_id identifier NOT NULL,
    end_to_end_id  identifier NOT NULL,
    tx_id          identifier NOT NULL,
    uetr           identifier NOT NULL,
    -- Empty where it has no id to be known by, or was rejected as a duplicate.
    dedup_key      identifier NOT NULL,
    fingerprint    bytea NOT NULL,
    sender_id      identifier NOT NULL,
    receiver_id    identifier NOT NULL,
    amount_minor   bigint NOT NULL,
    currency       text NOT NULL,
    requested_day  date,
    original_id    identifier NOT NULL,
    received_at    timestamptz NOT NULL,
    validated_at   timestamptz,
    pending_at     timestamptz,

    status         text NOT NULL,
    status_version integer NOT NULL,
    reason         text NOT NULL,
    detail         text NOT NULL,
    -- Of the returns that have settled or still may.
    returned_minor bigint NOT NULL,
    returns        integer NOT NULL,
    business_day   date,
    posted_at      timestamptz,
    final_at       timestamptz,
    due_at         timestamptz,
    CONSTRAINT rtgs_transactions_position_once UNIQUE (message_id, position),
    CONSTRAINT rtgs_transactions_returns_within_original CHECK (returned_minor BETWEEN 0 AND amount_minor),
    CONSTRAINT rtgs_transactions_due_until_final CHECK ((due_at IS NULL) = (status IN ('ACCC', 'RJCT')))
);
CREATE UNIQUE INDEX rtgs_transactions_once ON rtgs_transactions (dedup_key) WHERE dedup_key <> '';
CREATE INDEX rtgs_transactions_by_uetr ON rtgs_transactions (uetr) WHERE uetr <> '';
CREATE INDEX rtgs_transactions_by_tx_id ON rtgs_transactions (tx_id, msg_id) WHERE tx_id <> '';
CREATE INDEX rtgs_transactions_by_end_to_end_id ON rtgs_transactions (end_to_end_id, msg_id) WHERE end_to_end_id <> '';
CREATE INDEX rtgs_transactions_by_instruction_id ON rtgs_transactions (instruction_id, msg_id) WHERE instruction_id <> '';
CREATE INDEX rtgs_transactions_by_sender ON rtgs_transactions (sender_id, id);
CREATE INDEX rtgs_transactions_by_receiver ON rtgs_transactions (receiver_id, id) WHERE status = 'ACCC';
CREATE INDEX rtgs_transactions_by_original ON rtgs_transactions (original_id) WHERE original_id <> '';
CREATE INDEX rtgs_transactions_rejected ON rtgs_transactions (id) WHERE status = 'RJCT';
CREATE INDEX rtgs_transactions_due ON rtgs_transactions (due_at, id) WHERE due_at IS NOT NULL;
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON rtgs_transactions EXECUTE FUNCTION refuse_change();
CREATE TRIGGER final_status_stands BEFORE UPDATE ON rtgs_transactions FOR EACH ROW
    WHEN (OLD.due_at IS NULL AND NEW.status <> OLD.status) EXECUTE FUNCTION refuse_change();

-- A message's transactions that an earlier message had brought already.
CREATE TABLE rtgs_repeats (
    message_id     identifier NOT NULL,
    position       integer NOT NULL,
    transaction_id identifier NOT NULL,
    PRIMARY KEY (message_id, position)
);
CREATE INDEX rtgs_repeats_by_transaction ON rtgs_repeats (transaction_id);

CREATE TABLE rtgs_fundings (
    id             identifier PRIMARY KEY,
    -- The operator, and its Idempotency-Key.
    dedup_key      identifier NOT NULL CONSTRAINT rtgs_fundings_once UNIQUE,
    operator_id    identifier NOT NULL,
    participant_id identifier NOT NULL,
    amount_minor   bigint NOT NULL,
    currency       text NOT NULL,
    note           text NOT NULL,
    posted_at      timestamptz NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rtgs_fundings EXECUTE FUNCTION refuse_change();
