\echo Use "CREATE EXTENSION skewjoin" to load this file. \quit

GRANT USAGE ON SCHEMA skewjoin TO PUBLIC;
