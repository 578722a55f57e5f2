-- Run this on Temporal's visibility database, after its schema is set up or upgraded. Running it again changes nothing.
--
-- Temporal has an index for every search attribute that a workflow could have, and a workflow enters all of them twice,
-- mostly with NULL. This leaves the NULLs out. Names stay, and a search for a value uses its index as before.
-- The table is locked while its indexes are rebuilt.
DO $$
DECLARE
    whole record;
BEGIN
    FOR whole IN
        SELECT i.indexrelid::regclass::text AS name, pg_get_indexdef(i.indexrelid) AS definition, a.attname AS attribute
        FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[1] -- The first is the namespace.
        WHERE i.indrelid = 'executions_visibility'::regclass AND i.indpred IS NULL AND NOT i.indisunique AND NOT a.attnotnull
    LOOP
        EXECUTE format('DROP INDEX %s', whole.name);
        EXECUTE format('%s WHERE %I IS NOT NULL', whole.definition, whole.attribute);
    END LOOP;
END $$;
