-- +goose Up

CREATE TABLE events (
    seq          bigint PRIMARY KEY,
    id           identifier NOT NULL UNIQUE,
    recipient_id identifier NOT NULL,
    -- The bytes that are signed and sent.
    body         text NOT NULL
);
CREATE INDEX events_by_recipient ON events (recipient_id, seq);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse_change();

CREATE TABLE webhook_endpoints (
    id            identifier PRIMARY KEY,
    owner_id      identifier NOT NULL REFERENCES principals,
    url           text NOT NULL,
    sealed_secret bytea NOT NULL,
    -- After a rotation, deliveries carry this signature too, for a while.
    sealed_previous_secret bytea,
    previous_until timestamptz,
    -- It has had no event before this one, which is where a search of its log can stop.
    first_event_seq bigint NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    deleted_at    timestamptz
);
CREATE INDEX webhook_endpoints_by_owner ON webhook_endpoints (owner_id) WHERE deleted_at IS NULL;

CREATE TABLE deliveries (
    event_seq   bigint NOT NULL,
    endpoint_id identifier NOT NULL,
    state       text NOT NULL DEFAULT 'PENDING',
    attempts    integer NOT NULL DEFAULT 0,
    -- The latest failed tries, as {at, error}, newest first.
    failures    jsonb NOT NULL DEFAULT '[]',
    tried_at    timestamptz,
    -- The three days of retries count from here. A resend starts them again.
    queued_at   timestamptz NOT NULL DEFAULT now(),
    -- The next try; during a try, the end of the dispatcher's lease.
    due_at      timestamptz DEFAULT now(),
    PRIMARY KEY (event_seq, endpoint_id),
    CONSTRAINT deliveries_due_while_pending CHECK ((due_at IS NOT NULL) = (state = 'PENDING'))
);
CREATE INDEX deliveries_due ON deliveries (endpoint_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_dead ON deliveries (endpoint_id, event_seq) WHERE state = 'DEAD';
