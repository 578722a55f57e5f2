-- Run once with psql, as postgres on the writer. The passwords come from the environment.
\set ON_ERROR_STOP on
\getenv tallyline_password TALLYLINE_PASSWORD
\getenv temporal_password TEMPORAL_PASSWORD

-- pg_read_all_stats lets it see how far the standbys have come.
CREATE ROLE tallyline LOGIN PASSWORD :'tallyline_password' IN ROLE pg_read_all_stats;
CREATE DATABASE tallyline OWNER tallyline;

CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;

-- Lets serve notice a restore from a base backup.
\connect tallyline
GRANT EXECUTE ON FUNCTION pg_stat_file(text, boolean) TO tallyline;
