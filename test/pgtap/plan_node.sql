-- Everything that a plan node meets: rescans, cursors, limits, odd tables and absent workers.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE facts AS
SELECT g AS id, CASE WHEN g % 10 < 6 THEN 1 ELSE nullif(g % 9000, 7) END AS k, 'fact ' || g AS note
FROM generate_series(1, 15000) g;
CREATE TABLE dims AS SELECT g AS k, g % 5 AS grp, repeat('d', 150) || g AS label FROM generate_series(1, 10000) g;

CREATE TABLE parts (LIKE facts) PARTITION BY HASH (k);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts_1 (note text, gone int, k int, id int);
ALTER TABLE parts_1 DROP gone;
ALTER TABLE parts ATTACH PARTITION parts_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts TABLE facts;

CREATE TABLE parent AS SELECT * FROM facts WHERE id % 3 = 0;
CREATE TABLE child (extra date, note text, k int, id int);
INSERT INTO child SELECT NULL, note, k, id FROM facts WHERE id % 3 > 0;
ALTER TABLE child INHERIT parent;

-- The older rows are shorter than the table's row type.
CREATE TABLE altered AS SELECT note AS gone, id FROM facts WHERE id < 5000;
ALTER TABLE altered DROP gone, ADD k int DEFAULT 3, ADD note text DEFAULT 'old', ADD unset int;
INSERT INTO altered SELECT id, k, note, id FROM facts WHERE id >= 10000;

CREATE TEMP TABLE private AS TABLE dims;
CREATE INDEX ON dims (k);
ANALYZE facts, dims, parts, parent, child, altered, private;

\set join 'SELECT f.id, length(d.label) FROM facts f FULL JOIN dims d USING (k)'

CREATE TABLE shapes (name text, query text);
INSERT INTO shapes VALUES
  ('a rescan that changes the probe side',
   'SELECT n, (SELECT sum(id + length(label)) FROM facts JOIN dims USING (k) WHERE id % 3 = n) FROM generate_series(0, 3) n'),
  ('a rescan that changes the hashed side',
   'SELECT n, (SELECT sum(id + length(label)) FROM facts JOIN dims USING (k) WHERE grp <> n) FROM generate_series(0, 2) n'),
  ('a rescan that changes the key',
   'SELECT n, (SELECT sum(id) FROM facts f JOIN dims d ON f.k = d.k + n) FROM generate_series(0, 2) n'),
  ('a rescan that changes the condition of a full join',
   'SELECT n, id, label FROM generate_series(0, 2) n,
    LATERAL (SELECT id, label FROM facts f FULL JOIN dims d ON f.k = d.k AND f.id % 3 <> d.grp - n OFFSET 0) j'),
  ('a rescan before the end',
   'SELECT n, (SELECT count(*) FROM (SELECT FROM facts f FULL JOIN dims d ON f.k = d.k + n LIMIT 3000 * n) j)
    FROM generate_series(0, 3) n'),
  ('a rescan with nothing changed',
   'SELECT j.* FROM generate_series(1, 3) n,
    LATERAL (SELECT n, * FROM (SELECT id, length(label) FROM facts FULL JOIN dims USING (k) OFFSET 0) q OFFSET 0) j'),
  ('a rescan of a whole aggregate',
   'SELECT j.* FROM generate_series(1, 3) n,
    LATERAL (SELECT n, * FROM (SELECT grp, count(*), max(label) FROM facts JOIN dims USING (k) GROUP BY 1) q OFFSET 0) j'),
  ('a value from an initplan',
   'SELECT id FROM facts f JOIN dims d ON f.k = d.k AND f.id + d.grp > (SELECT avg(id) FROM facts)'),
  ('a recursive query',
   'WITH RECURSIVE r (k, depth) AS (SELECT k, 0 FROM dims WHERE k BETWEEN 2 AND 99 UNION ALL
    SELECT f.id / 2, depth + 1 FROM r JOIN facts f USING (k) WHERE depth < 3) TABLE r'),
  ('a CTE read twice', 'WITH c AS MATERIALIZED (TABLE dims) SELECT a.k, b.label FROM c a JOIN c b ON a.grp = b.k'),
  ('a sort and a limit', 'SELECT id, label FROM facts JOIN dims USING (k) ORDER BY label, id LIMIT 9 OFFSET 5'),
  ('a window function', 'SELECT id, rank() OVER (PARTITION BY grp ORDER BY id) FROM facts JOIN dims USING (k)'),
  ('joins under UNION ALL',
   'SELECT id, label FROM facts JOIN dims USING (k) UNION ALL SELECT id, label FROM facts f RIGHT JOIN dims d ON f.id = d.k * 2'),
  ('a set-returning output', 'SELECT id, generate_series(1, grp) FROM facts JOIN dims USING (k)'),
  ('system columns and whole rows', 'SELECT f.ctid, f.tableoid, d FROM facts f LEFT JOIN dims d USING (k)'),
  ('a function and a VALUES list', 'SELECT * FROM generate_series(1, 5000) k JOIN (VALUES (1, ''a''), (1, ''b'')) v (k) USING (k)'),
  ('a grouped input', 'SELECT label, n FROM dims JOIN (SELECT k, count(*) AS n FROM facts GROUP BY k) c USING (k)'),
  ('an index condition', 'SELECT id, label FROM facts JOIN dims USING (k) WHERE dims.k < 40'),
  ('a table sample', 'SELECT id, label FROM facts TABLESAMPLE BERNOULLI (30) REPEATABLE (1) JOIN dims USING (k)'),
  ('partitions with different columns', 'SELECT p.*, p.tableoid, grp FROM parts p JOIN dims USING (k)'),
  ('partitions on the hashed side', 'SELECT note, label FROM dims LEFT JOIN (SELECT * FROM parts WHERE id % 9 = 8) p USING (k)'),
  ('partitions pruned at run time', 'SELECT id, label FROM parts p JOIN dims d ON d.k = p.id WHERE p.k = (SELECT 1)'),
  ('inheritance', 'SELECT p.*, grp FROM parent p JOIN dims USING (k)'),
  ('added and dropped columns', 'SELECT a.*, grp FROM altered a LEFT JOIN dims USING (k)'),
  ('a temporary table', 'SELECT id, label FROM facts JOIN private USING (k)');

CREATE FUNCTION fetched(query text, options text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  c refcursor := 'c';
  r record;
BEGIN
  EXECUTE format('DECLARE c %s CURSOR FOR %s', options, query);
  IF options = 'SCROLL' THEN
    MOVE FORWARD 2500 IN c;
    MOVE BACKWARD ALL IN c;
  END IF;
  LOOP
    FETCH c INTO r;
    EXIT WHEN NOT FOUND;
    RETURN NEXT r::text;
  END LOOP;
  CLOSE c;
END $$;

SET skewjoin.force = on;
SET enable_material = off;
CALL use_workers(0);
SELECT same_rows(query, name) FROM shapes;
CALL use_workers(2);
CALL use_memory('64kB');
SELECT same_rows(query, name || ', with workers and little memory') FROM shapes;

SELECT ok(ran_in_workers(node) AND spilled(node), 'the join of the tests below runs in workers and spills')
FROM node_of(:'join') node;

SELECT bag_eq(format('SELECT fetched(%L, %L)', :'join', options), format('SELECT lines_of(%L, false)', :'join'),
              format('a %s cursor, row by row', options))
FROM unnest('{SCROLL, NO SCROLL}'::text[]) options;

SELECT is(outcome(format('SELECT FROM (%s LIMIT %s) j', :'join', n)), outcome(format('SELECT FROM generate_series(1, %s)', n)),
          format('LIMIT %s', n))
FROM unnest('{0, 1, 1025, 12000}'::int[]) n;

-- An ordinary LIMIT never reaches the row that divides by zero.
RESET skewjoin.force;
CALL use_workers(0);
SELECT same_rows('SELECT count(*) FROM (SELECT FROM facts f JOIN dims d ON d.k = f.k / sign(900 - f.id)::int LIMIT 1) j',
                 'an early LIMIT raises no error from later rows', NULL);
CALL use_workers(2);
SET skewjoin.force = on;

CREATE TABLE copied AS :join;
SELECT is(outcome('TABLE copied'), stock_outcome(:'join'), 'CREATE TABLE AS');
CREATE MATERIALIZED VIEW kept AS :join;
SELECT is(outcome('TABLE kept'), stock_outcome(:'join'), 'CREATE MATERIALIZED VIEW');

PREPARE by_group (int, text) AS SELECT id, length(label) FROM facts f JOIN dims d ON f.k = d.k AND f.id % 5 <> d.grp + $1 AND note > $2;
SET plan_cache_mode = force_generic_plan;
SELECT ok(plans_node('EXECUTE by_group(1, '''')'), 'a generic plan has the node');
CREATE TABLE first_run AS EXECUTE by_group(1, 'fact 3');
CREATE TABLE second_run AS EXECUTE by_group(2, 'fact 7');
SELECT is(outcome('TABLE ' || run),
          stock_outcome(format('SELECT id, length(label) FROM facts f JOIN dims d
                                ON f.k = d.k AND f.id %% 5 <> d.grp + %s AND note > %L', n, note)),
          format('the %s of a prepared statement', run))
FROM (VALUES ('first_run', 1, 'fact 3'), ('second_run', 2, 'fact 7')) t (run, n, note);
RESET plan_cache_mode;

SET parallel_leader_participation = off;
SELECT same_rows(:'join', 'a leader that does not take part');
SELECT same_rows(format('SELECT n, (SELECT count(*) FROM (%s LIMIT n) j) FROM unnest(ARRAY[1, 5000]) n', query),
                 'a rescan that raises the limit of ' || node, node)
FROM (VALUES ('SkewJoin', :'join'), ('SkewAggregate', 'SELECT DISTINCT id FROM facts')) t (node, query);
SET max_parallel_workers = 0;
SELECT same_rows(:'join', 'nor do any workers come');
RESET parallel_leader_participation;
SELECT same_rows(:'join', 'workers that never come');
SET max_parallel_workers = 1;
SELECT same_rows(:'join', 'fewer workers than planned');
RESET max_parallel_workers;
-- The leader is done with so small a join before a worker has started.
CALL use_workers(4);
CREATE TABLE few WITH (parallel_workers = 4) AS SELECT * FROM facts WHERE id < 50;
SELECT same_rows('SELECT a.id, b.id FROM few a FULL JOIN few b ON a.id = b.k', 'workers that come late');

SELECT ok(NOT plans_node(query), 'declines ' || name) FROM (VALUES
  ('row locks', 'SELECT id FROM facts JOIN dims USING (k) FOR UPDATE'),
  ('UPDATE', 'UPDATE facts SET note = label FROM dims WHERE dims.k = facts.k'),
  ('DELETE', 'DELETE FROM facts USING dims WHERE dims.k = facts.k'),
  ('MERGE', 'MERGE INTO facts USING dims ON dims.k = facts.k WHEN MATCHED THEN DELETE'),
  ('a volatile condition', 'SELECT id FROM facts f JOIN dims d ON f.k = d.k AND f.id * random() > d.grp')) t (name, query);

SELECT unalike(plan_of(query, 'VERBOSE')::text, '%).f1%', 'EXPLAIN names a field of an anonymous record ' || name)
FROM (VALUES ('at a join', 'SELECT (r).grp FROM c JOIN facts ON (r).k = id'),
             ('above a join', 'SELECT (r).k FROM (SELECT r FROM c JOIN facts ON c.k = id OFFSET 0) j'),
             ('in an aggregate', 'SELECT sum((r).k) FROM c')) t (name, body),
     concat('WITH c AS MATERIALIZED (SELECT k, d AS r FROM (SELECT k, grp FROM dims OFFSET 0) d) ', body) query;

SELECT * FROM finish();
ROLLBACK;
