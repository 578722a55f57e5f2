-- +goose Up

-- Ids and keys sort by their bytes, whatever the database's locale.
CREATE DOMAIN identifier AS text COLLATE "C";

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on % is not allowed: history is append-only', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'integrity_constraint_violation', CONSTRAINT = 'append_only';
END $$;
-- +goose StatementEnd

-- Whoever holds this row's lock is the single writer.
CREATE TABLE journal_head (
    only_row   boolean PRIMARY KEY DEFAULT true CONSTRAINT journal_head_single CHECK (only_row),
    seq        bigint NOT NULL,
    hash       bytea NOT NULL,
    event_seq  bigint NOT NULL,
    written_at timestamptz NOT NULL
);
INSERT INTO journal_head VALUES (true, 0, decode(repeat('00', 32), 'hex'), 0, now());
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON journal_head EXECUTE FUNCTION refuse_change();

CREATE TABLE postings (
    seq       bigint PRIMARY KEY,
    key       identifier NOT NULL CONSTRAINT postings_key_once UNIQUE,
    releases  identifier,
    reverses  identifier,
    posted_at timestamptz NOT NULL,
    hash      bytea NOT NULL
);
CREATE UNIQUE INDEX postings_release_once ON postings (releases) WHERE releases IS NOT NULL;
CREATE INDEX postings_by_original ON postings (reverses) WHERE reverses IS NOT NULL;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON postings EXECUTE FUNCTION refuse_change();

-- An account is kind:owner:currency. Credits are positive. An entry either moves money or changes a hold.
CREATE TABLE entries (
    seq                bigint NOT NULL,
    amount_minor       bigint NOT NULL,
    hold_minor         bigint NOT NULL,
    posted_after_minor bigint NOT NULL,
    held_after_minor   bigint NOT NULL,
    line               smallint NOT NULL,
    account            identifier NOT NULL,
    PRIMARY KEY (seq, line),
    CONSTRAINT entries_move_or_hold CHECK ((amount_minor = 0) <> (hold_minor = 0))
);
CREATE INDEX entries_by_account ON entries (account, seq, line);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON entries EXECUTE FUNCTION refuse_change();

-- +goose StatementBegin
CREATE FUNCTION refuse_unbalanced() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM added GROUP BY seq, right(account, 3) HAVING sum(amount_minor) <> 0) THEN
        RAISE EXCEPTION 'a posting must balance in each currency'
            USING ERRCODE = 'check_violation', CONSTRAINT = 'entries_balance';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER entries_balance AFTER INSERT ON entries REFERENCING NEW TABLE AS added EXECUTE FUNCTION refuse_unbalanced();

-- A summary of entries, as of the posting in seq.
CREATE TABLE balances (
    account      identifier PRIMARY KEY,
    posted_minor bigint NOT NULL,
    held_minor   bigint NOT NULL CONSTRAINT balances_hold_not_negative CHECK (held_minor >= 0),
    seq          bigint NOT NULL,
    CONSTRAINT balances_no_overdraft CHECK (posted_minor >= held_minor OR
        split_part(account, ':', 1) IN ('bank', 'payer', 'central', 'doubt', 'charges', 'interest', 'capital', 'writeoffs'))
) WITH (fillfactor = 70);
