-- SkewAggregate over one table gives stock's rows, alone, in workers and when it spills.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TYPE mood AS ENUM ('low', 'even', 'high');
CREATE TABLE t (id int PRIMARY KEY, few int, many bigint, small smallint, big bigint, money numeric(12, 2),
                mixed numeric, f4 real, f8 float8, word text, long text, padded char(6), flag boolean,
                day date, stamp timestamptz, span interval, ref oid, uid uuid, mood mood, pair int[]);
-- Floats are small multiples of 1/4, so that their sums do not depend on the order.
INSERT INTO t
SELECT g, nullif(g % 7, 3), CASE WHEN g % 3 = 0 THEN -1 ELSE g / 2 * 1000003::bigint END,
       nullif(g % 601 - 300, 0), CASE g % 4 WHEN 0 THEN -9223372036854775808 + g ELSE 9223372036854775807 - g END,
       CASE WHEN g % 7 <> 5 THEN (g * 37 % 100000 - 20000) / 100.0 END,
       CASE g % 5 WHEN 0 THEN g / 7.0 WHEN 1 THEN 1e30 * g WHEN 2 THEN round(g / -3.0, g % 19)
                  WHEN 3 THEN 144115188075855871 - g END,
       g % 16 / 4.0, nullif(g % 1000, 7) / 4.0 - 100,
       nullif('w' || g % 50, 'w0'), repeat(md5((g % 9000)::text), 1 + g % 3), 'p' || g % 11, nullif(g % 5, 1) > 2,
       date '1999-12-01' + g % 90, timestamptz '1999-12-31 00:00+00' + g * interval '1 min',
       g % 100 * interval '7 hours', (g::bigint * 200000)::oid, md5((g % 300)::text)::uuid,
       (enum_range(NULL::mood))[1 + g % 4], ARRAY[g % 3, g % 5]
FROM generate_series(1, 20000) g;
CREATE TABLE nothing (LIKE t);
CREATE TABLE odd (k int, f8 float8, n numeric, toasted text);
INSERT INTO odd VALUES
  (1, 'NaN', 'NaN'), (1, 1, 1), (2, 'Infinity', 'Infinity'), (2, 1, 1.50), (3, 'Infinity', 'Infinity'),
  (3, '-Infinity', '-Infinity'), (4, '-0', 0.000), (5, NULL, NULL), (6, '-Infinity', -1e-30), (6, 2, 1e100);
UPDATE odd SET toasted = (SELECT string_agg(md5((k * g)::text), '') FROM generate_series(1, 400) g);
ANALYZE t, nothing, odd;

CREATE FUNCTION add_once(text, int) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN (coalesce($1::bigint, 0) + coalesce($2, 1))::text;
CREATE FUNCTION add_texts(text, text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
  RETURN ($1::bigint + $2::bigint)::text;
CREATE AGGREGATE text_sum(int) (sfunc = add_once, stype = text, combinefunc = add_texts, parallel = safe);
CREATE AGGREGATE biggest(anyarray) (sfunc = array_larger, stype = anyarray, combinefunc = array_larger,
                                    parallel = safe);

CREATE TABLE queries (name text, query text, want text);
INSERT INTO queries (name, query)
SELECT format('%s by %s', a.name, k.name),
       format('SELECT %s FROM t %s', concat_ws(', ', k.keys, a.list), 'GROUP BY ' || k.keys)
FROM (VALUES
  ('integers', 'count(*), count(small), sum(small), avg(small), sum(id), avg(id), sum(big), avg(big), min(big),
                max(small), min(day), max(stamp), bool_and(flag), bool_or(flag), every(id > 0)'),
  ('numerics', 'sum(money), avg(money), min(money), max(money), sum(mixed), avg(mixed), min(mixed), max(mixed)'),
  ('floats and text', 'sum(f4), sum(f8), avg(f4), avg(f8), min(f4), max(f8), round(var_pop(f8)::numeric, 3),
                       round(stddev(f4)::numeric, 3), min(word), max(long), max(word COLLATE "C")'),
  ('filters', 'count(*) FILTER (WHERE flag), sum(id / small) FILTER (WHERE small <> 0), min(word) FILTER (WHERE false),
               avg(money) FILTER (WHERE flag), sum(100 / (id % 3)) FILTER (WHERE id % 3 > 0)'),
  ('distinct', 'count(DISTINCT word), sum(DISTINCT small), count(DISTINCT many), count(*), max(DISTINCT id),
                avg(DISTINCT money) FILTER (WHERE flag)'),
  ('their own functions', 'stddev(id), variance(money), sum(span), avg(span), max(padded), min(mood), max(ref),
                           bit_xor(id), regr_count(f8, f4), text_sum(small), biggest(pair)')) a(name, list),
  (VALUES ('nothing', NULL), ('few keys', 'few, word'), ('many keys', 'many')) k(name, keys);
INSERT INTO queries (name, query) VALUES
  ('keys of many types', 'SELECT count(*), padded, flag, day, uid, mood, pair, f8, money, span FROM t
                          GROUP BY 2, 3, 4, 5, 6, 7, 8, 9, 10'),
  ('wide keys', 'SELECT long, count(*), count(DISTINCT few) FROM t GROUP BY 1'),
  ('only distinct', 'SELECT few, count(DISTINCT long) FILTER (WHERE few > 1) FROM t GROUP BY 1'),
  ('expressions as keys', 'SELECT (id % 10) * 2, sum(id % 10), upper(word) FROM t GROUP BY id % 10, upper(word)'),
  ('HAVING', 'SELECT word FROM t GROUP BY word, few
              HAVING sum(id) / count(money) + 1 > 10000 AND count(money) > 0 AND min(id) <> (SELECT 1)'),
  ('columns that depend on the primary key', 'SELECT id, word, money, few, count(*) FROM t GROUP BY id'),
  ('dependent columns and distinct values',
   'SELECT id, word, long, money, few, pair, count(DISTINCT small), count(DISTINCT day) FROM t GROUP BY id'),
  ('dependent columns of groups with several rows',
   'SELECT a.id, a.word, a.money, a.few, count(DISTINCT b.word), sum(b.id) FROM t a JOIN t b ON a.id = b.id % 7000
    GROUP BY a.id'),
  ('a redundant key', 'SELECT coalesce(few, small), count(*) FROM t WHERE coalesce(few, small) = 2 GROUP BY 1'),
  ('a redundant key and no rows', 'SELECT few, count(*) FROM t WHERE few = 3 GROUP BY 1'),
  ('a subquery as key', 'SELECT (SELECT max(k) FROM odd WHERE k < few), count(*) FROM t WHERE id < 500 GROUP BY 1'),
  ('a subquery over groups', 'SELECT few, (SELECT count(*) FROM odd WHERE k < few), sum(id) FROM t GROUP BY 1'),
  ('no aggregates', 'SELECT many, few FROM t GROUP BY 1, 2'),
  ('SELECT DISTINCT', 'SELECT DISTINCT many, few + 1, many FROM t'),
  ('the top groups', 'SELECT many, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10'),
  ('groups of groups', 'SELECT n, count(*) FROM (SELECT many, count(*) AS n FROM t GROUP BY 1) s GROUP BY 1'),
  ('two groupings appended', 'SELECT many, count(*) FROM t GROUP BY 1 UNION ALL SELECT few, count(DISTINCT day) FROM t GROUP BY 1'),
  ('a window over groups', 'SELECT few, rank() OVER (ORDER BY sum(id)) FROM t GROUP BY 1'),
  ('a hot group', 'SELECT id % 50 > 0 OR NULL, count(*), count(small), sum(big), sum(money), sum(mixed), sum(f8), avg(f8),
                   max(f8), min(word), stddev(id), sum(id) FILTER (WHERE flag) FROM t GROUP BY 1'),
  ('no rows', 'SELECT count(*), sum(id), avg(f8), max(word), stddev(id), count(DISTINCT id), text_sum(id) FROM nothing'),
  ('no groups', 'SELECT few, count(*) FROM nothing GROUP BY 1'),
  ('NaN, infinity and zero', 'SELECT k, sum(f8), avg(f8), var_pop(f8), min(f8), max(f8), sum(f8::real), max(f8::real),
                              sum(n), avg(n), min(n), max(n) FROM odd GROUP BY 1'),
  ('toasted values', 'SELECT md5(toasted), md5(min(toasted)), count(DISTINCT toasted) FROM odd GROUP BY toasted'),
  ('rescans', 'SELECT k, (SELECT sum(n) FROM (SELECT count(DISTINCT word) * max(id + k) AS n FROM t
                                              WHERE few < k GROUP BY many % k) s) FROM odd');
UPDATE queries SET want = stock_outcome(query);

CREATE FUNCTION run_queries(mode text) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT same_rows(query, format('%s, %s', name, mode), 'SkewAggregate', want) FROM queries
$$;
\set many 'SELECT many, count(*), sum(money) FROM t GROUP BY 1'

SET skewjoin.force = on;
CALL use_workers(0);
SELECT run_queries('alone');
SELECT ok(NOT spilled(node_of('SELECT few, count(*) FROM t GROUP BY 1', 'SkewAggregate')), 'few groups stay in memory');
CALL use_memory('64kB');
SELECT run_queries('spilling');
SELECT ok(spilled(node_of(:'many', 'SkewAggregate')), 'many groups spill');
CALL use_memory('2MB');
SELECT ok((node ->> 'Peak Memory Usage')::int BETWEEN 1024 AND 2048 AND (node ->> 'Disk Usage')::int BETWEEN 1 AND 20000,
          'about 7 MB of ' || name || ' stay within the limit, and are written out few times')
FROM (VALUES ('keys', 'SELECT repeat(long, 5) || id, count(*) FROM t GROUP BY 1'),
             ('states', 'SELECT id + 1, max(repeat(long, 5)) FROM t GROUP BY 1'),
             ('distinct values of one group', 'SELECT count(DISTINCT repeat(long, 5) || id) FROM t')) q(name, query),
     node_of(query, 'SkewAggregate') node;
CALL use_memory('64kB');
CALL use_workers(2);
SELECT run_queries('spilling in workers');
SET parallel_leader_participation = off;
SELECT ok(spilled(node) AND ran_in_workers(node), name || ' spill in workers')
FROM queries, node_of(query, 'SkewAggregate') node WHERE name LIKE 'dependent columns%';
CALL use_memory('16MB');
SELECT run_queries('in workers');
SELECT ok(ran_in_workers(node_of(:'many', 'SkewAggregate')), 'workers aggregate');
SELECT ok(plan_of(:'many' || ' ORDER BY 2 DESC LIMIT 10') @? '$.** ? (@."Node Type" == "Gather Merge")',
          'the top groups are chosen in the workers');
SET max_parallel_workers = 0;
SELECT same_rows(:'many', 'a parallel plan that gets no workers', 'SkewAggregate');
RESET max_parallel_workers;
RESET parallel_leader_participation;

SELECT same_error(query, name, 'SkewAggregate') FROM (VALUES
  ('float8 sums overflow', 'SELECT sum(f8 * 0 + 1e308) FROM t'),
  ('float4 sums overflow', 'SELECT few, sum(f4 * 0::real + 3e38::real) FROM t GROUP BY 1'),
  ('a mean overflows with its squares', 'SELECT avg((id % 2 * 2 - 1) * 1e200::float8) FROM t'),
  ('an argument fails', 'SELECT few, sum(id / (id % 3)) FROM t GROUP BY 1')) e(name, query);

SELECT ok(NOT plans_node(query, 'SkewAggregate'), 'stock keeps ' || name) FROM (VALUES
  ('ordered aggregates', 'SELECT sum(f8 ORDER BY id) FROM t'),
  ('states that grow with the input', 'SELECT few, array_agg(id) FROM t GROUP BY 1'),
  ('grouping sets', 'SELECT few, count(*) FROM t GROUP BY ROLLUP (few)'),
  ('more DISTINCT aggregates than the memory holds',
   (SELECT format('SELECT %s FROM t GROUP BY few', string_agg(format('count(DISTINCT id %% %s)', n), ', '))
    FROM generate_series(1, 200) n)),
  ('volatile arguments', 'SELECT sum(random()) FROM t'),
  ('keys that cannot be hashed', 'SELECT count(*) FROM t GROUP BY id::bit(4)')) d(name, query);
SET enable_hashagg = off;
SELECT ok(NOT plans_node(:'many', 'SkewAggregate'), 'enable_hashagg is honoured');
RESET enable_hashagg;
SET skewjoin.force = off;
SELECT ok(plans_node(:'many', 'SkewAggregate'), 'the node wins on cost');
SELECT cmp_ok((plan_of('SELECT text_sum(id) FROM t') ->> 'Total Cost')::float8, '>',
              2 * (plan_of('SELECT bit_xor(id) FROM t') ->> 'Total Cost')::float8, 'a costly transition function counts');
SELECT ok(NOT plans_node('SELECT k, count(*) FROM odd GROUP BY 1', 'SkewAggregate'), 'a tiny table is left alone');
SELECT ok(NOT plans_node('SELECT (SELECT few FROM t GROUP BY 1 HAVING count(*) > k LIMIT 1) FROM odd', 'SkewAggregate'),
          'so are groups that stock would keep between executions of a subquery');
CALL use_workers(0);
SELECT is(node_of('SELECT * FROM odd LEFT JOIN (SELECT few, count(*) FROM t GROUP BY 1) s ON few < k WHERE k % 1 = 0',
                  'SkewAggregate') ->> 'Actual Loops', '1', 'a nested loop with unexpected outer rows runs the node once');
CALL use_workers(2);
SET skewjoin.force = on;

CREATE TABLE parted (k int, v int) PARTITION BY HASH (k);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT id % 100, small FROM t;
ANALYZE parted;
SELECT same_rows('SELECT v % 5, sum(k) FROM parted GROUP BY 1', 'a partitioned table', 'SkewAggregate');
SET enable_partitionwise_aggregate = on;
SELECT same_rows(format('SELECT %s, sum(v) FROM parted GROUP BY 1', key), 'partitionwise by ' || key, 'SkewAggregate')
FROM unnest('{k,v % 5}'::text[]) key;

CREATE ROLE aggregate_reader;
GRANT SELECT ON t TO aggregate_reader;
REVOKE EXECUTE ON FUNCTION sum(int) FROM PUBLIC;
SET ROLE aggregate_reader;
SELECT throws_ok('SELECT sum(id) FROM t', '42501', 'permission denied for aggregate sum', 'EXECUTE is checked');
RESET ROLE;

SELECT * FROM finish();
ROLLBACK;
