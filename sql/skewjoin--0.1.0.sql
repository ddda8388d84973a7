\echo Use "CREATE EXTENSION skewjoin" to load this file. \quit

GRANT USAGE ON SCHEMA skewjoin TO PUBLIC;

-- No function is STRICT: a NULL argument gets an error, not an empty result.
-- Those that run queries start subtransactions and workers of their own, so
-- they keep the default of PARALLEL UNSAFE.

-- Measuring one table

CREATE FUNCTION key_distribution(source text, key text,
    top integer DEFAULT 10, sample float8 DEFAULT 1)
RETURNS TABLE (rank integer, key text, rows bigint, share float8, cumulative_share float8, bar text)
AS 'MODULE_PATHNAME', 'skewjoin_key_distribution' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION key_distribution(text, text, integer, float8) IS
'the most frequent keys of a table, view or query';

CREATE FUNCTION key_distribution(source regclass, key text,
    top integer DEFAULT 10, sample float8 DEFAULT 1)
RETURNS TABLE (rank integer, key text, rows bigint, share float8, cumulative_share float8, bar text)
AS 'MODULE_PATHNAME', 'skewjoin_key_distribution' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION key_distribution(regclass, text, integer, float8) IS
'the most frequent keys of a table or view';

CREATE FUNCTION partition_distribution(source text, key text,
    partitions integer DEFAULT 8, salt integer DEFAULT 1, hash text DEFAULT 'xxhash',
    sample float8 DEFAULT 1)
RETURNS TABLE (partition integer, rows bigint, bar text)
AS 'MODULE_PATHNAME', 'skewjoin_partition_distribution' LANGUAGE C VOLATILE ROWS 8;
COMMENT ON FUNCTION partition_distribution(text, text, integer, integer, text, float8) IS
'the rows that each hash partition of a table, view or query would get';

CREATE FUNCTION partition_distribution(source regclass, key text,
    partitions integer DEFAULT 8, salt integer DEFAULT 1, hash text DEFAULT 'xxhash',
    sample float8 DEFAULT 1)
RETURNS TABLE (partition integer, rows bigint, bar text)
AS 'MODULE_PATHNAME', 'skewjoin_partition_distribution' LANGUAGE C VOLATILE ROWS 8;
COMMENT ON FUNCTION partition_distribution(regclass, text, integer, integer, text, float8) IS
'the rows that each hash partition of a table or view would get';

CREATE FUNCTION partition_ratio(source text, key text,
    partitions integer DEFAULT 8, salt integer DEFAULT 1, hash text DEFAULT 'xxhash',
    sample float8 DEFAULT 1)
RETURNS TABLE (partitions integer, max_rows bigint, median_rows bigint, ratio float8, verdict text)
AS 'MODULE_PATHNAME', 'skewjoin_partition_ratio' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION partition_ratio(text, text, integer, integer, text, float8) IS
'the largest hash partition of a table, view or query over the median one';

CREATE FUNCTION partition_ratio(source regclass, key text,
    partitions integer DEFAULT 8, salt integer DEFAULT 1, hash text DEFAULT 'xxhash',
    sample float8 DEFAULT 1)
RETURNS TABLE (partitions integer, max_rows bigint, median_rows bigint, ratio float8, verdict text)
AS 'MODULE_PATHNAME', 'skewjoin_partition_ratio' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION partition_ratio(regclass, text, integer, integer, text, float8) IS
'the largest hash partition of a table or view over the median one';

-- Predicting a join

CREATE FUNCTION predict(query text)
RETURNS TABLE (join_id integer, condition text, left_rows bigint, right_rows bigint,
    output_rows bigint, is_exact boolean, planner_rows bigint, verdict text)
AS 'MODULE_PATHNAME', 'skewjoin_predict' LANGUAGE C VOLATILE ROWS 3;
COMMENT ON FUNCTION predict IS 'the rows that each join of a query would give, without running it';

CREATE FUNCTION hot_keys(query text, top integer DEFAULT 10)
RETURNS TABLE (join_id integer, key text, left_rows bigint, right_rows bigint, output_rows bigint,
    share float8, is_placeholder boolean, bar text)
AS 'MODULE_PATHNAME', 'skewjoin_hot_keys' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION hot_keys IS 'the keys that would give each join of a query the most rows';

CREATE FUNCTION advise(query text)
RETURNS TABLE (rank integer, fix text, applies boolean, reason text, sql text)
AS 'MODULE_PATHNAME', 'skewjoin_advise' LANGUAGE C VOLATILE ROWS 8;
COMMENT ON FUNCTION advise IS 'the fixes for the skew in a query, best first, with reasons and SQL';

-- Join functions
--
-- Two families of polymorphic types give the two row types.  These functions
-- start no subtransaction, and PARALLEL UNSAFE would deny an inlined call its workers.

CREATE FUNCTION join_support(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'skewjoin_join_support' LANGUAGE C STRICT;
COMMENT ON FUNCTION join_support IS 'planner support that inlines the join functions';

CREATE FUNCTION salted_join(left_table anyelement, right_table anycompatible, key text,
    kind text DEFAULT 'inner', salt integer DEFAULT 0)
RETURNS TABLE (l anyelement, r anycompatible)
AS 'MODULE_PATHNAME', 'skewjoin_salted_join' LANGUAGE C STABLE PARALLEL RESTRICTED
SUPPORT skewjoin.join_support;
COMMENT ON FUNCTION salted_join IS
'join two tables, spreading each hot key over several tasks';

CREATE FUNCTION isolated_join(left_table anyelement, right_table anycompatible, key text,
    kind text DEFAULT 'inner', hot_keys text[] DEFAULT NULL)
RETURNS TABLE (l anyelement, r anycompatible)
AS 'MODULE_PATHNAME', 'skewjoin_isolated_join' LANGUAGE C STABLE PARALLEL RESTRICTED
SUPPORT skewjoin.join_support;
COMMENT ON FUNCTION isolated_join IS
'join two tables, keeping the hot keys in memory and shuffling only the rest';

CREATE FUNCTION broadcast_join(left_table anyelement, right_table anycompatible, key text,
    kind text DEFAULT 'inner')
RETURNS TABLE (l anyelement, r anycompatible)
AS 'MODULE_PATHNAME', 'skewjoin_broadcast_join' LANGUAGE C STABLE PARALLEL RESTRICTED
SUPPORT skewjoin.join_support;
COMMENT ON FUNCTION broadcast_join IS
'join two tables by keeping all of one in memory, with no shuffle';

-- Checking and surveying

CREATE FUNCTION status()
RETURNS TABLE (version text, preloaded boolean, hint text)
AS 'MODULE_PATHNAME', 'skewjoin_status' LANGUAGE C STABLE ROWS 1;
COMMENT ON FUNCTION status IS
'whether new connections load the library, and the command that makes them';

CREATE FUNCTION survey(schema text DEFAULT NULL)
RETURNS TABLE (relation regclass, key text, top_value text, top_share float8, null_share float8,
    ratio float8)
AS 'MODULE_PATHNAME', 'skewjoin_survey' LANGUAGE C STABLE ROWS 100;
COMMENT ON FUNCTION survey IS 'the columns of a schema by skew, likely keys first, from statistics';

CREATE FUNCTION bucket_sql(source text, key text, buckets integer)
RETURNS TABLE (step integer, sql text)
AS 'MODULE_PATHNAME', 'skewjoin_bucket_sql' LANGUAGE C STABLE ROWS 20;
COMMENT ON FUNCTION bucket_sql(text, text, integer) IS
'the statements that would make a hash-partitioned copy of a table, view or query';

CREATE FUNCTION bucket_sql(source regclass, key text, buckets integer)
RETURNS TABLE (step integer, sql text)
AS 'MODULE_PATHNAME', 'skewjoin_bucket_sql' LANGUAGE C STABLE ROWS 20;
COMMENT ON FUNCTION bucket_sql(regclass, text, integer) IS
'the statements that would make a hash-partitioned copy of a table or view';

CREATE FUNCTION verify(query text, rewrite text DEFAULT NULL)
RETURNS TABLE (same boolean, rows_a bigint, rows_b bigint, only_in_a bigint, only_in_b bigint,
    types_match boolean, example text, used_skewjoin boolean, ms_a float8, ms_b float8)
AS 'MODULE_PATHNAME', 'skewjoin_verify' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION verify IS
'compare the rows of a query on stock PostgreSQL with those of skewjoin or of a rewrite';

CREATE FUNCTION profile(query text)
RETURNS TABLE (node text, metric text, min float8, p25 float8, median float8, p75 float8,
    max float8, ratio float8)
AS 'MODULE_PATHNAME', 'skewjoin_profile' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION profile IS 'run a query and summarize the work of its tasks and workers';
