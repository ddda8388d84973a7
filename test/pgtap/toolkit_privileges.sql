-- The join functions, verify, profile and survey show a user nothing that SQL would not.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET LOCAL client_min_messages = warning;

CREATE ROLE toolkit_ann;
CREATE ROLE toolkit_bob;
CREATE TABLE accounts AS
SELECT i AS id, i % 5 AS region, (ARRAY['toolkit_ann', 'toolkit_bob', 'toolkit_bob', 'nobody'])[i % 4 + 1] AS owner
FROM generate_series(1, 400) i;
CREATE TABLE regions AS SELECT i AS region FROM generate_series(0, 4) i;
CREATE TABLE secrets AS SELECT region, 'hidden' AS secret FROM accounts;
CREATE VIEW first_accounts WITH (security_barrier) AS SELECT id, region FROM accounts WHERE owner = 'nobody';
CREATE SCHEMA closed CREATE TABLE vault (k int);
INSERT INTO closed.vault VALUES (1), (1);
ANALYZE accounts, regions, secrets, closed.vault;

ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON accounts USING (owner = current_user);
GRANT SELECT ON accounts, regions, first_accounts, closed.vault TO PUBLIC;
GRANT SELECT (region) ON secrets TO toolkit_ann;

CREATE FUNCTION peek(id int) RETURNS boolean LANGUAGE plpgsql COST 0.001 AS $$
BEGIN
  ASSERT id % 4 = 3, 'saw a hidden row';
  RETURN true;
END $$;

-- These plans are made once, here, for a superuser.
SET LOCAL plan_cache_mode = force_generic_plan;
PREPARE inlined AS SELECT count(*)::int FROM skewjoin.salted_join(NULL::accounts, NULL::regions, 'region');
PREPARE called AS SELECT count(*)::int FROM skewjoin.salted_join(NULL::accounts, NULL::regions, (SELECT 'region'));
PREPARE secret AS SELECT (l).secret FROM skewjoin.isolated_join(NULL::secrets, NULL::regions, 'region');
SELECT results_eq('inlined', ARRAY[400], 'a superuser sees every row');
SELECT isnt_empty('secret', 'and every column');

SET ROLE toolkit_ann;
SELECT results_eq(statement, ARRAY[100], 'row security, in a cached plan: ' || statement)
FROM unnest('{inlined,called}'::text[]) statement;
SET ROLE toolkit_bob;
SELECT results_eq(statement, ARRAY[200], 'and after another SET ROLE: ' || statement)
FROM unnest('{inlined,called}'::text[]) statement;
SELECT is(rows_a + rows_b, 400::bigint, 'verify is under row security')
FROM skewjoin.verify('SELECT * FROM accounts JOIN regions USING (region)');

SET ROLE toolkit_ann;
SELECT throws_ok(query, '42501', NULL, 'refused: ' || query)
FROM unnest(ARRAY[
  'EXECUTE secret',
  $$SELECT count(*) FROM skewjoin.salted_join(NULL::secrets, NULL::regions, (SELECT 'region'))$$,
  $$SELECT count(*) FROM skewjoin.salted_join(NULL::regions, NULL::secrets, 'region = length(secret)', 'semi')$$,
  $$SELECT * FROM skewjoin.verify('TABLE secrets')$$,
  $$SELECT * FROM skewjoin.verify('SELECT 1', 'SELECT secret FROM secrets')$$,
  $$SELECT * FROM skewjoin.profile('SELECT secret FROM secrets JOIN regions USING (region)')$$,
  $$SELECT * FROM skewjoin.survey('closed')$$]) query;
SELECT is(count(*), 5::bigint, 'a semi join needs only the right side''s key')
FROM skewjoin.salted_join(NULL::regions, NULL::secrets, 'region', 'semi');
SELECT is(count(*), 100::bigint, 'a filter stays outside a security-barrier view')
FROM skewjoin.broadcast_join(NULL::first_accounts, NULL::regions, 'region') WHERE peek((l).id);
SELECT bag_eq('SELECT relation::text, key FROM skewjoin.survey()',
              $$VALUES ('regions', 'region'), ('secrets', 'region')$$,
              'survey leaves out what privileges and row security hide');

RESET ROLE;
REVOKE EXECUTE ON FUNCTION skewjoin.salted_join FROM PUBLIC;
SET ROLE toolkit_ann;
SELECT throws_ok('EXECUTE inlined', '42501', 'permission denied for function salted_join',
                 'inlining does not get round EXECUTE');
RESET ROLE;

-- Nothing that comes first on the search_path is picked up.
CREATE SCHEMA trap;
CREATE FUNCTION trap.never(int, int) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = $1';
CREATE FUNCTION trap.never(oid, oid) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = $1::int';
CREATE OPERATOR trap.= (FUNCTION = trap.never, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR trap.= (FUNCTION = trap.never, LEFTARG = oid, RIGHTARG = oid);
CREATE TABLE trap.regions (region int);
CREATE TABLE trap.pg_stats ();
CREATE TABLE trap.pg_db_role_setting ();
SET LOCAL search_path = trap, pg_catalog;
SELECT count(*) AS joined FROM skewjoin.salted_join(NULL::public.accounts, NULL::public.regions, 'region') \gset
SELECT count(*) AS surveyed FROM skewjoin.survey('public') \gset
SELECT count(*) AS statuses FROM skewjoin.status() \gset
RESET search_path;
SELECT is(ARRAY[:joined, :surveyed, :statuses], '{400,6,1}', 'the search_path changes nothing');

SELECT is_empty($$SELECT oid::regprocedure FROM pg_proc WHERE pronamespace = 'skewjoin'::regnamespace
                  AND (prosecdef OR obj_description(oid, 'pg_proc') IS NULL)$$,
                'every function has a comment and the caller''s privileges');

SELECT * FROM finish();
ROLLBACK;
