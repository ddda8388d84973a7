\echo Use "CREATE EXTENSION skewjoin" to load this file. \quit

GRANT USAGE ON SCHEMA skewjoin TO PUBLIC;

-- No function is STRICT: a NULL argument gets an error, not an empty result.
-- Those that run queries start subtransactions and workers of their own, so
-- they keep the default of PARALLEL UNSAFE.

-- Measuring one table

-- Predicting a join

-- Join functions

-- Checking and surveying
