-- The measuring and predicting functions show what the caller may read, under any search_path.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE ROLE measure_reader;
CREATE TABLE accounts AS
SELECT g AS id, CASE WHEN g % 10 < 8 THEN 'secret' ELSE 'k' || g % 10 END AS k, g % 10 >= 8 AS is_public
FROM generate_series(1, 1000) g;
CREATE TABLE names AS SELECT DISTINCT k FROM accounts;
CREATE TABLE closed AS TABLE accounts;
CREATE TABLE some_columns AS TABLE accounts;
CREATE VIEW barrier WITH (security_barrier) AS SELECT k FROM closed WHERE is_public;
CREATE VIEW plain AS SELECT k FROM closed JOIN names USING (k) WHERE is_public;
CREATE VIEW past_policy AS SELECT k FROM accounts;
CREATE VIEW invoker WITH (security_invoker) AS SELECT k FROM accounts;
CREATE VIEW not_granted AS TABLE names;
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY public_rows ON accounts USING (is_public);
GRANT SELECT ON accounts, names, barrier, plain, past_policy, invoker TO measure_reader;
GRANT SELECT (id) ON some_columns TO measure_reader;
CREATE FUNCTION rejects_secret(k text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.001
AS $$ BEGIN ASSERT k <> 'secret'; RETURN true; END $$;
ANALYZE accounts, names, closed;
SET ROLE measure_reader;

CREATE FUNCTION pg_temp.findings(source text, key text, query text) RETURNS SETOF text LANGUAGE sql AS $$
  VALUES (format('SELECT * FROM skewjoin.key_distribution(%L, %L)', source, key)),
         (format('SELECT * FROM skewjoin.partition_ratio(%L, %L, 2, 2, sample => 0.5)', source, key)),
         (format('SELECT * FROM skewjoin.predict(%L)', query)),
         (format('SELECT * FROM skewjoin.hot_keys(%L)', query)),
         (format('SELECT fix, applies, reason FROM skewjoin.advise(%L)', query))
$$;

SELECT throws_ok(call, '42501', NULL, call)
FROM unnest('{closed, some_columns, not_granted}'::text[]) source,
     pg_temp.findings(source, 'k', format('SELECT FROM %s JOIN names USING (k)', source)) call;
SELECT lives_ok(call, call)
FROM pg_temp.findings('some_columns', 'id', 'SELECT FROM some_columns a JOIN some_columns b USING (id)') call;

SELECT is(ARRAY(SELECT key || ':' || rows FROM skewjoin.key_distribution(source, 'k'))
          || ARRAY(SELECT key || ':' || left_rows
                   FROM skewjoin.hot_keys(format('SELECT FROM %s x JOIN names USING (k)', source)) WHERE left_rows > 0),
          want || want, source || ' gives the rows that a SELECT would')
FROM (VALUES ('accounts', '{k8:100,k9:100}'::text[]), ('barrier', '{k8:100,k9:100}'), ('plain', '{k8:100,k9:100}'),
             ('invoker', '{k8:100,k9:100}'), ('past_policy', '{secret:800,k8:100,k9:100}')) v (source, want);
SELECT lives_ok(call, call)
FROM unnest('{accounts, barrier}'::text[]) source,
     pg_temp.findings(source, 'rejects_secret(k)',
                      format('SELECT FROM %s x JOIN names USING (k) WHERE rejects_secret(x.k)', source)) call;
RESET ROLE;

-- A schema ahead of pg_catalog, in which whatever the generated SQL might call is an error.
CREATE SCHEMA decoys;
CREATE FUNCTION decoys.fail(float8, float8) RETURNS float8 LANGUAGE sql AS 'SELECT 1 / (random() * 0)';
CREATE FUNCTION decoys.fail(bigint) RETURNS bigint LANGUAGE sql AS 'SELECT 1 / (random() * 0)';
CREATE FUNCTION decoys.fail(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / (random() * 0) > 0';
CREATE FUNCTION decoys.fail(bigint, int) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / (random() * 0) > 0';
CREATE AGGREGATE decoys.count(*) (SFUNC = decoys.fail, STYPE = bigint);
CREATE AGGREGATE decoys.sum(float8) (SFUNC = decoys.fail, STYPE = float8);
CREATE OPERATOR decoys.* (FUNCTION = decoys.fail, LEFTARG = float8, RIGHTARG = float8);
CREATE OPERATOR decoys.= (FUNCTION = decoys.fail, LEFTARG = text, RIGHTARG = text);
CREATE OPERATOR decoys.> (FUNCTION = decoys.fail, LEFTARG = bigint, RIGHTARG = int);
CREATE DOMAIN decoys.float8 AS int CHECK (false);
CREATE TABLE calls AS
SELECT call FROM pg_temp.findings('public.closed', 'k',
  'SELECT FROM public.closed a JOIN public.names b ON a.k OPERATOR(pg_catalog.=) b.k AND b.k OPERATOR(pg_catalog.=) ''secret''
   JOIN public.names c ON a.k OPERATOR(pg_catalog.=) c.k CROSS JOIN public.names d') call;
CREATE FUNCTION under_decoys(call text) RETURNS SETOF text LANGUAGE plpgsql SET search_path = decoys, pg_catalog
AS $$ BEGIN RETURN QUERY EXECUTE concat('SELECT r::text FROM (', call, ') r'); END $$;
SELECT is(ARRAY(SELECT replace(replace(line, 'OPERATOR(pg_catalog.=)', '='), '"', '') FROM under_decoys(call) line),
          ARRAY(SELECT replace(line, '"', '') FROM lines_of(call, true) line),
          substring(call FROM 'skewjoin.\w+') || ' ignores search_path')
FROM calls;

SELECT * FROM finish();
ROLLBACK;
