-- The nodes honour privileges, row security and security barriers, and EXPLAIN leaks no key.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE ROLE node_alice;
CREATE ROLE node_bob;
GRANT CREATE ON SCHEMA public TO node_alice, node_bob;

-- Bob's rows hold the hot key, and a divisor of zero.
CREATE TABLE accounts AS
SELECT g AS id, CASE WHEN g % 10 < 8 THEN 'secret' ELSE 'k' || g % 100 END AS k,
       CASE WHEN g % 10 < 8 THEN 'node_bob' ELSE 'node_alice' END AS owner, (g % 10 / 8)::int AS divisor
FROM generate_series(1, 20000) g;
CREATE TABLE labels AS SELECT k, 1 AS one FROM accounts GROUP BY k;
CREATE TABLE guarded AS TABLE accounts;
CREATE TABLE hidden AS TABLE accounts;
CREATE TABLE hidden_labels AS TABLE labels;
CREATE TABLE partly AS TABLE accounts;
ANALYZE accounts, labels, guarded, hidden, hidden_labels, partly;

ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_rows ON guarded USING (upper(owner) = upper(current_user));
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM hidden WHERE upper(owner) = upper(current_user);
CREATE VIEW joined AS SELECT id, one FROM hidden JOIN hidden_labels USING (k);
CREATE VIEW joined_barrier WITH (security_barrier) AS SELECT id, one FROM accounts JOIN labels USING (k);
GRANT SELECT ON accounts, labels, guarded, barrier, joined, joined_barrier TO node_alice, node_bob;
GRANT SELECT (id, divisor) ON partly TO node_alice, node_bob;

CREATE FUNCTION peek(k text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 0.0001 AS $$
BEGIN
  IF k = 'secret' THEN
    RAISE 'saw a hidden row';
  END IF;
  RETURN k;
END $$;

CREATE FUNCTION names_key(query text) RETURNS boolean LANGUAGE sql
RETURN (SELECT bool_or(node::text LIKE '%secret%') FROM nodes_of(plan_of(query, 'ANALYZE, VERBOSE')) node);

SET skewjoin.strategy = isolate;
CALL use_workers(2);

SET ROLE node_bob;
SELECT is(names_key(query), named, name) FROM (VALUES
  ('a key that the user may read is named', true, 'SELECT id FROM accounts JOIN labels USING (k)'),
  ('not under row security', false, 'SELECT id FROM guarded JOIN labels USING (k)'),
  ('not through a security barrier', false, 'SELECT id FROM barrier JOIN labels USING (k)'),
  ('not from a view''s own tables', false, 'TABLE joined'),
  ('not from a join inside a security barrier', false, 'TABLE joined_barrier')) t (name, named, query);

SET ROLE node_alice;
SELECT same_error(query, name, NULL) FROM (VALUES
  ('a table that may not be read', 'SELECT id FROM hidden JOIN labels USING (k)'),
  ('a key that may not be read', 'SELECT id FROM partly JOIN labels USING (k)'),
  ('an aggregated column that may not be read', 'SELECT max(owner) FROM partly JOIN labels ON divisor = one')) t (name, query);
SELECT same_rows('SELECT id FROM partly JOIN labels ON divisor = one AND id < 99', 'columns that may be read');

SELECT same_rows(format(query, source), format('%s sees only the visible rows of %s', name, source))
FROM unnest('{guarded, barrier}'::text[]) source, (VALUES
  ('a filter', 'SELECT id FROM %s a JOIN labels USING (k) WHERE peek(a.k) <> '''''),
  ('a kernel', 'SELECT id FROM %s JOIN labels USING (k) WHERE 1 / divisor = 1'),
  ('a key', 'SELECT id FROM %s a JOIN labels l ON peek(a.k) = l.k'),
  ('an early filter', 'SELECT id FROM %s a JOIN labels l ON 1 / divisor = one AND l.k = ''k8'''),
  ('a condition', 'SELECT id FROM %s a JOIN labels l ON a.k = l.k AND one / divisor = 1'),
  ('an aggregate', 'SELECT max(peek(a.k)), sum(1 / divisor) FROM %s a JOIN labels USING (k)')) t (name, query);

PREPARE mine AS SELECT count(*) FROM guarded JOIN labels USING (k);
CREATE TABLE alice_count AS EXECUTE mine;
SET ROLE node_bob;
CREATE TABLE bob_count AS EXECUTE mine;
RESET ROLE;
SELECT is(ARRAY[(TABLE alice_count), (TABLE bob_count)], '{4000, 16000}', 'a cached plan follows SET ROLE');

PREPARE through_view AS TABLE joined;
SELECT ok(names_key('EXECUTE through_view'), 'the superuser plans a join and sees its key');
SET ROLE node_bob;
SELECT ok(NOT names_key('EXECUTE through_view'), 'the cached plan does not show it to the next role');
RESET ROLE;

CREATE FUNCTION forbidden(int) RETURNS int LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int4abs';
REVOKE EXECUTE ON FUNCTION forbidden, int4mul, int2eq, avg(int) FROM PUBLIC;
SET ROLE node_alice;
SELECT same_error(query, name || ' that may not be executed', NULL) FROM (VALUES
  ('a function', 'SELECT id FROM accounts JOIN labels ON forbidden(divisor)::int8 = one::int8'),
  ('an operator with a kernel', 'SELECT id FROM accounts JOIN labels USING (k) WHERE divisor * one > 0'),
  ('a key''s operator', 'SELECT id FROM accounts JOIN labels ON divisor::int2 = one::int2'),
  ('an aggregate with a kernel', 'SELECT avg(id) FROM accounts JOIN labels USING (k)')) t (name, query);
RESET ROLE;

SELECT * FROM finish();
ROLLBACK;
