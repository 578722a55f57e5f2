-- +goose Up

-- Every `serve` writes this row once a second, so that a database that has gone back in time gives itself away.
-- Rewriting the row in any other way, in a migration too, counts as a restore.
CREATE TABLE heartbeat (
    only_row         boolean PRIMARY KEY DEFAULT true CONSTRAINT heartbeat_single CHECK (only_row),
    beats            bigint NOT NULL DEFAULT 0,
    at               timestamptz,
    -- It equals the row's xmin, unless the row was loaded from a dump.
    written_by       xid,
    database_oid     oid,
    label_written_at timestamptz
) WITH (fillfactor = 10);
INSERT INTO heartbeat DEFAULT VALUES;
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON heartbeat EXECUTE FUNCTION refuse_change();

-- A server that starts from a base backup renames that backup's label. Both times are whole seconds.
-- +goose StatementBegin
CREATE FUNCTION backup_label(OUT readable boolean, OUT written_at timestamptz, OUT renamed_at timestamptz) LANGUAGE plpgsql AS $$
BEGIN
    readable := has_function_privilege('pg_stat_file(text, boolean)', 'EXECUTE');
    IF readable THEN
        SELECT f.modification, f.change INTO written_at, renamed_at FROM pg_stat_file('backup_label.old', true) f;
    END IF;
END $$;
-- +goose StatementEnd

CREATE TABLE restores (
    noticed_at      timestamptz PRIMARY KEY,
    cause           text NOT NULL,
    -- What happened after this is forgotten.
    since           timestamptz NOT NULL,
    -- Event numbers after the first, through the second, are never used: receivers may have seen them.
    skipped_after   bigint NOT NULL,
    skipped_through bigint NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON restores EXECUTE FUNCTION refuse_change();

-- The scope is an institution, or the gateway.
CREATE TABLE restore_pauses (
    scope      identifier PRIMARY KEY,
    since      timestamptz NOT NULL,
    noticed_at timestamptz NOT NULL,
    -- When its statements were last asked for.
    fetched_at timestamptz,
    lifted_at  timestamptz
);

-- A forgotten request may have carried its next step out already.
ALTER TABLE movements ADD quarantined boolean NOT NULL DEFAULT false;
CREATE INDEX movements_quarantined ON movements (id) WHERE quarantined AND due_at IS NOT NULL;

ALTER TABLE principals ADD erased boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT principals_erased_for_good CHECK (NOT erased OR (disabled AND password_hash IS NULL));
ALTER TABLE account_links ALTER sealed_account_number DROP NOT NULL,
    ADD CONSTRAINT account_links_number_until_revoked CHECK (sealed_account_number IS NOT NULL OR status = 'REVOKED');
CREATE INDEX audit_log_payers_addresses ON audit_log (actor_id) WHERE address <> '' AND actor_id LIKE 'usr\_%';

-- An erasure, which says so, may change an event's body and an audit entry's address. All else stays append-only.
DROP TRIGGER append_only ON events;
CREATE TRIGGER append_only BEFORE UPDATE OF seq, id, recipient_id OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_erasure BEFORE UPDATE ON events
    WHEN (current_setting('tallyline.erasing', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION refuse_change();
DROP TRIGGER append_only ON audit_log;
CREATE TRIGGER append_only BEFORE UPDATE OF id, at, actor_id, action, subject, refusal OR DELETE OR TRUNCATE ON audit_log EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_erasure BEFORE UPDATE ON audit_log
    WHEN (current_setting('tallyline.erasing', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION refuse_change();

-- A daily total's scope ends with its date.
CREATE INDEX spending_by_day ON spending (right(scope, 10)) WHERE scope LIKE '% ____-__-__';
