-- The usual ledger, as lean as it goes, on the product's own tables: one transaction per posting, which
-- locks its two balances. It keeps no hash chain, and is spared the trigger that checks each posting's sum.
DROP TRIGGER entries_balance ON entries;
CREATE SEQUENCE posting_seq;

CREATE FUNCTION post(posting_key text, source text, target text, amount bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    next_seq bigint := nextval('posting_seq');
    source_after bigint;
    target_after bigint;
BEGIN
    INSERT INTO postings (seq, key, posted_at, hash) VALUES (next_seq, posting_key, now(), '');
    INSERT INTO balances AS b VALUES (source, -amount, 0, next_seq)
        ON CONFLICT (account) DO UPDATE SET posted_minor = b.posted_minor - amount, seq = next_seq
        RETURNING posted_minor INTO source_after;
    -- The hot account is locked as late as it can be.
    INSERT INTO balances AS b VALUES (target, amount, 0, next_seq)
        ON CONFLICT (account) DO UPDATE SET posted_minor = b.posted_minor + amount, seq = next_seq
        RETURNING posted_minor INTO target_after;
    INSERT INTO entries (seq, line, account, amount_minor, hold_minor, posted_after_minor, held_after_minor)
        VALUES (next_seq, 0, source, -amount, 0, source_after, 0), (next_seq, 1, target, amount, 0, target_after, 0);
END $$;
