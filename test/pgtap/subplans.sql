-- A scan below our nodes tests a hashed subquery in batches, with stock's treatment of NULLs.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET skewjoin.force = on;
CALL use_workers(0);

CREATE TABLE items AS
SELECT g AS id, g % 10 AS digit, k, k::int8 - 4294967296 * (g % 2) AS big, 'the word ' || k AS word,
       round(k / 4.0, 2 + g % 2) AS amount, (k / 4.0)::real AS f4, ('p' || k)::char(6) AS padded
FROM generate_series(1, 3000) g, nullif(g % 101 - 20, 13) k;
CREATE TABLE listed AS
SELECT g AS id, k, k::int2 AS small, ('the word ' || k)::varchar AS word, k / 4.0 AS amount, (k / 4.0)::float8 AS f8,
       ('p' || k)::bpchar AS padded
FROM generate_series(1, 1500) g, nullif(g % 30 * 3 - 9, 6) k;
CREATE TABLE digits AS SELECT g AS digit FROM generate_series(0, 9) g;
CREATE TABLE sliced (LIKE items) PARTITION BY RANGE (id);
CREATE TABLE sliced_0 PARTITION OF sliced FOR VALUES FROM (0) TO (1200);
CREATE TABLE sliced_1 PARTITION OF sliced FOR VALUES FROM (1200) TO (2000);
CREATE TABLE sliced_2 PARTITION OF sliced DEFAULT;
INSERT INTO sliced TABLE items;
ANALYZE items, listed, digits, sliced;

-- pgTAP: stock's rows, from a plan that has the node and hashes a subquery.
CREATE FUNCTION same_hashed(query text, description text, provider text DEFAULT 'SkewAggregate') RETURNS text
LANGUAGE sql AS $$
  SELECT CASE WHEN plan_of(query, 'VERBOSE')::text LIKE '%hashed SubPlan%' THEN same_rows(query, description, provider)
              ELSE fail(description) || E'\n' || diag(query || E'\nno subquery is hashed') END
$$;
CREATE FUNCTION tally(test text, source text DEFAULT 'items') RETURNS text LANGUAGE sql
AS $$ SELECT format('SELECT k, count(*), sum(id) FROM %s i WHERE %s GROUP BY k', source, test) $$;

SELECT same_hashed(tally(format(test, subset)), format(test, subset))
FROM unnest(ARRAY['k NOT IN (SELECT k FROM listed l WHERE %s)',
                  'digit = 1 OR k IN (SELECT k FROM listed l WHERE %s)',
                  '(k IN (SELECT k FROM listed l WHERE %s)) IS NULL',
                  'digit = 1 OR EXISTS (SELECT FROM listed l WHERE l.k = i.k AND %s)',
                  'digit = 1 OR NOT EXISTS (SELECT FROM listed l WHERE l.k = i.k AND %s)']) test,
     unnest(ARRAY['true', 'l.k IS NOT NULL', 'l.k IS NULL', 'l.id < 0']) subset;

SELECT same_hashed(tally(format('%s NOT IN (SELECT %s FROM listed WHERE k IS NOT NULL)', tested, value)),
                   format('%s against %s', tested, value))
FROM (VALUES ('big', 'small'), ('k', 'k::int8 + 4294967296 * (id % 4)'), ('k + 1', 'k'), ('word', 'word'),
             ('upper(word)', 'upper(word)'), ('amount', 'amount'), ('amount * 4', 'k'), ('amount / 3', 'amount / 3'),
             ('f4', 'f8'), ('padded', 'padded'), ('ARRAY[k]', 'ARRAY[k]'), ('3', 'k + 1')) t (tested, value);

CREATE TABLE tests (name text, test text);
INSERT INTO tests VALUES
  ('a scan', 'k NOT IN (SELECT k FROM listed WHERE k > 0)'),
  ('groups', 'k NOT IN (SELECT k FROM listed GROUP BY k HAVING k > 0 AND sum(id) > 37500)'),
  ('a join', 'k NOT IN (SELECT k FROM listed JOIN digits ON digit = id % 20 WHERE k > 0)'),
  ('partitions', 'k NOT IN (SELECT id / 40 FROM sliced WHERE id % 120 = 0)'),
  ('a union', 'k NOT IN (SELECT k FROM listed WHERE k > 50 UNION ALL VALUES (1), (2))'),
  ('another subquery', 'k NOT IN (SELECT k FROM listed WHERE k NOT IN (SELECT digit FROM digits))'),
  ('an init plan', 'k NOT IN (SELECT k FROM listed WHERE k > (SELECT max(digit) FROM digits))'),
  ('two subqueries', 'k IN (SELECT k FROM listed) OR word IN (SELECT word || 1 FROM listed)'),
  ('a subquery''s result', '(k IN (SELECT k FROM listed WHERE k > 0)) NOT IN (SELECT digit < 0 FROM digits)'),
  ('two columns', '(k, digit) NOT IN (SELECT k, id % 4 FROM listed)');
SELECT same_hashed(tally(test, source), format('%s tested against %s', source, name))
FROM tests, unnest('{items, sliced}'::text[]) source;

\set joined 'SELECT id FROM sliced JOIN digits USING (digit) WHERE k NOT IN (SELECT k FROM listed WHERE k > 0)'
SELECT same_hashed(:'joined', 'below a join', 'SkewJoin');
SELECT same_hashed(tally('100 / (id - id) NOT IN (SELECT k FROM listed WHERE id < 0)'),
                   'nothing is evaluated against an empty subquery');
SELECT same_hashed(tally('id > 0 OR k IN (SELECT 1 / (id - id) FROM listed)'), 'a subquery that no row needs is not run');
SELECT same_error(tally('k NOT IN (SELECT 1 / (id - 1400) FROM listed)'), 'a subquery fails', 'SkewAggregate');

SELECT same_hashed(format('SELECT d.digit, (SELECT sum(id) FROM %s i WHERE %s) FROM digits d', source, test),
                   format('rescans of %s change %s', source, name))
FROM (VALUES ('another condition', 'digit = d.digit AND k NOT IN (SELECT k FROM listed WHERE k > 0)'),
             ('the tested value', 'k + d.digit NOT IN (SELECT k FROM listed WHERE k > 0)'),
             ('the subquery', 'k NOT IN (SELECT k FROM listed WHERE k > d.digit * 5)'),
             ('the subquery''s init plan', 'k NOT IN (SELECT k FROM listed WHERE k > (SELECT d.digit * 5))')) t (name, test),
     unnest('{items, sliced}'::text[]) source;

CALL use_workers(2);
SET parallel_leader_participation = off;
SELECT same_hashed(tally(test, 'sliced'), format('against %s that workers read', name))
FROM tests WHERE name IN ('a scan', 'groups', 'a join');

-- A subquery that has workers of its own keeps the scan out of them.
ALTER TABLE listed SET (parallel_workers = 0);
ALTER TABLE digits SET (parallel_workers = 0);
SELECT same_hashed(tally(test, 'sliced'), format('in workers, against %s', name)) FROM tests;
SELECT same_hashed(:'joined', 'below a join in workers', 'SkewJoin');
SELECT ok(ran_in_workers(node_of(tally(test, 'sliced'), 'SkewAggregate')) AND ran_in_workers(node_of(:'joined')),
          'workers test the subquery')
FROM tests WHERE name = 'a scan';

SELECT * FROM finish();
ROLLBACK;
