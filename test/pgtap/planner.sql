-- Which joins the planner gives to the node, how, and which it leaves alone.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE facts AS
SELECT g AS id, CASE WHEN g % 10 < 6 THEN 1 ELSE g % 2000 END AS k, g % 7 AS v FROM generate_series(1, 60000) g;
CREATE TABLE dims AS SELECT g AS k, g::int8 AS wide, g / 2.0 AS half, g % 5 AS grp FROM generate_series(1, 1500) g;
CREATE TABLE few AS SELECT g AS k, 'row ' || g AS name FROM generate_series(1, 5) g;
CREATE TABLE clicks AS SELECT g % 3 AS k, g AS at FROM generate_series(1, 9000) g;
CREATE TABLE keyed AS TABLE facts;
CREATE UNIQUE INDEX ON keyed (id);
CREATE TABLE keyed_dims AS TABLE dims;
CREATE UNIQUE INDEX ON keyed_dims (k);
CREATE TABLE sliced (LIKE facts) PARTITION BY HASH (id);
CREATE TABLE sliced_0 PARTITION OF sliced FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE sliced_1 PARTITION OF sliced FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO sliced SELECT * FROM facts WHERE id <= 20000;
ANALYZE facts, dims, few, clicks, keyed, keyed_dims, sliced;

\set join 'SELECT id, grp FROM facts JOIN dims USING (k)'

CREATE FUNCTION top_join(query text) RETURNS jsonb LANGUAGE sql AS $$ SELECT nodes_of(plan_of(query)) LIMIT 1 $$;
CREATE FUNCTION stock_plan(query text) RETURNS jsonb LANGUAGE sql SET skewjoin.enabled = off
AS $$ SELECT plan_of(query) $$;

-- At default settings

SELECT is(ARRAY[node ->> 'Join Type', node #>> '{Plans, 1, Relation Name}'], ARRAY[kind, 'dims'],
          format('%s hashes the smaller side', kind))
FROM (VALUES
  ('Inner', 'SELECT id FROM dims JOIN facts USING (k)'),
  ('Left', 'SELECT id, grp FROM facts LEFT JOIN dims USING (k)'),
  ('Right', 'SELECT id, grp FROM dims LEFT JOIN facts USING (k)'),
  ('Full', 'SELECT id, grp FROM dims FULL JOIN facts USING (k)'),
  ('Semi', 'SELECT id FROM facts WHERE k IN (SELECT k FROM dims)'),
  ('Right Semi', 'SELECT grp FROM dims WHERE k IN (SELECT k FROM facts)'),
  ('Anti', 'SELECT id FROM facts f WHERE NOT EXISTS (SELECT FROM dims d WHERE d.k = f.k)'),
  ('Right Anti', 'SELECT grp FROM dims d WHERE NOT EXISTS (SELECT FROM facts f WHERE d.k = f.k)')) t (kind, query),
  top_join(query) node;

SELECT is(plan_of(query), stock_plan(query), 'leaves alone ' || name) FROM (VALUES
  ('an index lookup', 'SELECT grp FROM keyed JOIN keyed_dims USING (k) WHERE id = 7'),
  ('a few dozen index lookups', 'SELECT v FROM keyed_dims d JOIN keyed ON id = d.wide * 40 WHERE d.k <= 70'),
  ('a tiny join', 'SELECT a.name, count(*) FROM few a JOIN few b USING (k) GROUP BY 1'),
  ('an early LIMIT', :'join' || ' LIMIT 10'),
  ('a LIMIT in index order', 'SELECT id, grp FROM keyed JOIN keyed_dims USING (k) ORDER BY id LIMIT 10'),
  ('a correlated subquery', 'SELECT (SELECT grp FROM facts JOIN dims USING (k) WHERE id = few.k) FROM few'),
  ('a recursive query',
   'WITH RECURSIVE r (n) AS (VALUES (9) UNION SELECT f.k FROM r JOIN facts f ON f.id = r.n) TABLE r')) t (name, query);

SELECT ok(NOT plan_of('SELECT k, sum(v) FROM keyed WHERE id > (SELECT 59990) GROUP BY 1') @? '$.** ? (@."Node Type" == "Seq Scan")',
          'keeps an index whose condition has a parameter');
SELECT ok(top_join('SELECT count(*) FROM clicks a JOIN clicks b USING (k)') @> '{"Parallel Aware": false}',
          'plans no workers for pairs that pre-aggregation will not produce');
SELECT ok(plans_node(:'join' || ' ORDER BY id + grp LIMIT 10'), 'takes a join whose LIMIT needs every row');
SELECT same_rows('SELECT count(*) FROM facts f JOIN clicks c ON f.k = c.k AND f.k = 2 AND c.at < f.id',
                 'takes a join whose key is a constant');
SELECT ok(top_join('SELECT sum(a.at # b.at) FROM clicks a JOIN clicks b USING (k)') @> '{"Parallel Aware": true}',
          'plans workers for a large output from small tables');

SELECT is((SELECT count(*) FROM nodes_of(plan_of(query))), 13::int8, 'the genetic optimiser plans a chain of nodes')
FROM (SELECT 'SELECT sum(id) FROM facts f, ' || string_agg(format('dims d%s', n), ', ') || ' WHERE '
             || string_agg(format('d%s.k = f.k + %1$s', n), ' AND ') AS query FROM generate_series(1, 13) n) chain;

-- Estimates

CREATE TABLE dated AS
SELECT g % 1500 AS k, date '2022-01-01' + g % 1461 AS d, timestamp '2022-01-01' + g * interval '1 hour' AS t,
       nullif(g % 4, 3) AS quarter, 'code ' || g % 2 AS code
FROM generate_series(1, 29220) g;
CREATE TABLE dated_parts (LIKE dated) PARTITION BY RANGE (d);
CREATE TABLE dated_early PARTITION OF dated_parts FOR VALUES FROM (MINVALUE) TO ('2024-04-01');
CREATE TABLE dated_late PARTITION OF dated_parts DEFAULT;
INSERT INTO dated_parts TABLE dated;
ANALYZE dated, dated_parts;

-- Each row joins at most one other, and is kept.
CREATE FUNCTION filtered(source text, filter text) RETURNS text LANGUAGE sql
AS $$ SELECT format('SELECT grp FROM %s LEFT JOIN keyed_dims USING (k) WHERE %s', source, filter) $$;
CREATE FUNCTION estimate(query text) RETURNS float8 LANGUAGE sql AS $$ SELECT (plan_of(query) ->> 'Plan Rows')::float8 $$;
CREATE FUNCTION stock_estimate(query text) RETURNS float8 LANGUAGE sql
AS $$ SELECT (stock_plan(query) ->> 'Plan Rows')::float8 $$;
\set year 'extract(year FROM d) = 2024'

SELECT ok(estimate(query) / split_part(stock_outcome(query), ' ', 1)::int BETWEEN 0.85 AND 1.15,
          format('%s is estimated well on %s', filter, source))
FROM unnest('{dated, dated_parts}'::text[]) source,
     unnest(ARRAY[:'year', 'extract(month FROM t) IN (1, 2, 3)', 'coalesce(quarter, 0) = 0', $$upper(code) = 'CODE 1'$$,
                  :'year' || ' AND quarter = 1']) filter,
     filtered(source, filter) query;
SELECT is(stock_estimate(filtered(source, :'year')), 146::float8, format('switched off, the guess stands on %s', source))
FROM unnest('{dated, dated_parts}'::text[]) source;

CREATE FUNCTION tells(value int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE 'saw %', value; END $$;
SELECT is(estimate(query), stock_estimate(query), 'the guess stands for ' || name)
FROM (VALUES ('a division by zero', '6 / quarter = 6'), ('an overflow', 'quarter * 2000000000 = 0'),
             ('a failing cast', 'code::int = 1'), ('a user''s function', 'tells(quarter) = 1'),
             ('a filter that keeps nothing', 'extract(year FROM d) = 1999'),
             ('a parameter', 'extract(year FROM d) = (SELECT 2024)')) t (name, filter), filtered('dated', filter) query;

CREATE ROLE regress_estimates;
GRANT SELECT ON keyed_dims, dated_parts TO regress_estimates;
GRANT SELECT (k, d) ON dated TO regress_estimates;
SET ROLE regress_estimates;
SELECT cmp_ok(estimate(filtered(source, :'year')), '>', 6000::float8, format('a reader of %s gets the estimate', source))
FROM unnest('{dated, dated_parts}'::text[]) source;
RESET ROLE;
REVOKE EXECUTE ON FUNCTION int4mul FROM PUBLIC;
SET ROLE regress_estimates;
SELECT same_rows('SELECT count(*) FROM dated JOIN keyed_dims USING (k) WHERE k * 2 = 4 AND grp = 1 AND grp = 2',
                 'a filter that is never run needs no privilege', NULL);
RESET ROLE;
GRANT EXECUTE ON FUNCTION int4mul TO PUBLIC;

-- A policy is the one way to plan a filter on a column that the user may not read.
CREATE POLICY hidden ON dated USING (coalesce(quarter, 0) = 0);
CREATE POLICY hidden ON dated_parts USING (k > 5);
ALTER TABLE dated ENABLE ROW LEVEL SECURITY;
ALTER TABLE dated_parts ENABLE ROW LEVEL SECURITY;
SET ROLE regress_estimates;
SELECT is(estimate(query), stock_estimate(query), 'statistics stay hidden: ' || name)
FROM (VALUES ('a column that may not be read', 'dated', 'true'), ('row security', 'dated', :'year'),
             ('row security on partitions', 'dated_parts', :'year')) t (name, source, filter), filtered(source, filter) query;
RESET ROLE;

\set months 'SELECT date_trunc(''month'', t), sum(grp) FROM dated JOIN dims USING (k) GROUP BY 1'
SELECT same_rows(:'months' || ' ORDER BY 1', 'months are grouped before they are sorted', 'SkewAggregate');
SELECT cmp_ok(estimate(:'months'), '<', stock_estimate(:'months') / 10, 'a computed key is expected to make few groups');
SELECT is(estimate(query), stock_estimate(query), 'but an outer query is told the most')
FROM format('SELECT * FROM (%s OFFSET 0) m', :'months') query;

-- The planner's settings

SET enable_hashjoin = off;
SELECT ok(NOT plans_node(:'join'), 'enable_hashjoin');
RESET enable_hashjoin;

CALL use_workers(2);
SELECT ok(top_join(:'join') @> '{"Parallel Aware": true}', 'free workers are used');
SET enable_parallel_hash = off;
SELECT ok(NOT plan_of(:'join') @? '$.** ? (@."Custom Plan Provider" == "SkewJoin" && @."Parallel Aware" == true)',
          'enable_parallel_hash');
RESET ALL;

SET jit = on;
SET jit_above_cost = 100;
CREATE FUNCTION compiles(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  explained jsonb;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO explained;
  RETURN explained -> 0 ? 'JIT';
END $$;
SELECT ok(NOT compiles(:'join'), 'the cost of the node does not switch JIT on');
SELECT is(compiles(:'join' || ' ORDER BY 1'), pg_jit_available(), 'the cost of a sort above it does');
RESET ALL;

SET enable_partitionwise_join = on;
SET skewjoin.force = on;
\set pairs 'SELECT sum(a.v * b.k) FROM sliced a JOIN sliced b USING (id)'
SELECT is((SELECT count(*) FROM nodes_of(plan_of(:'pairs'))), 2::int8, 'partitions join pair by pair');
SELECT same_rows(:'pairs', 'and give the same rows');
RESET enable_partitionwise_join;

-- Plans that are easily built wrong

SELECT same_rows(query, name) FROM (VALUES
  ('a computed key that is also an output',
   'SELECT coalesce(d.k, 0) FROM facts f LEFT JOIN dims d ON f.k = coalesce(d.k, 0) AND d.grp > 0'),
  ('a constant made nullable below the join',
   'SELECT id, one FROM facts LEFT JOIN (SELECT k, 1 AS one FROM dims) d USING (k) JOIN few ON few.k = coalesce(one, v)'),
  ('outer joins that may be reordered',
   'SELECT id, d.grp, name FROM facts f LEFT JOIN dims d ON d.k = f.k LEFT JOIN few ON few.k = d.grp WHERE name IS DISTINCT FROM ''row 2'''),
  ('a column of the side that an anti join hides',
   'SELECT id, d.k, d.half FROM facts f LEFT JOIN dims d ON d.k = f.k WHERE d.k IS NULL'),
  ('a key from inside IN that a later join compares',
   'SELECT id, name FROM facts f JOIN few ON few.k = f.k WHERE f.k IN (SELECT wide FROM dims)'),
  ('the same, where equal keys are not identical',
   'SELECT a.k FROM dims a JOIN dims b ON a.half = b.half WHERE a.half IN (SELECT k::numeric FROM facts)'),
  ('an aggregate over partitions, reading columns in another order',
   'SELECT v, grp, sum(id) FROM sliced JOIN dims USING (k) GROUP BY 2, 1')) t (name, query);

SELECT same_rows(format('SELECT id, grp FROM facts FULL JOIN dims USING (k) WHERE (SELECT %s)', holds),
                 format('a condition on no column that is %s', holds), NULL)
FROM unnest('{true, false}'::text[]) holds;
SELECT same_error('SELECT FROM few a FULL JOIN few b ON a.k < b.k', 'a join that PostgreSQL refuses', NULL);

CREATE SEQUENCE calls;
SELECT ok(node_of('SELECT nextval(''calls'') FROM facts JOIN dims USING (k) LIMIT 3') IS NOT NULL, 'a volatile output');
SELECT is(currval('calls'), 3::int8, 'runs once for each row that is fetched');
SELECT ok(NOT plans_node(:'join' || ' WHERE nextval(''calls'') > v LIMIT 3'), 'a volatile filter is not read ahead of a LIMIT');

SELECT * FROM finish();
ROLLBACK;
