-- Pre-aggregation inside a join gives stock's rows, and happens where it pays.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

-- Key 1 is hot on both sides.  Keys -1 and -2 match nothing, and only their divisors are zero.
CREATE TABLE a AS
SELECT g AS id, CASE WHEN g % 10 < 2 THEN 1 WHEN g % 10 = 2 THEN -1 ELSE nullif(g % 3001, 5) END AS k,
       nullif('a' || g % 5, 'a0') AS tag, (g % 10 <> 2)::int * (g % 3 + 1) AS divisor, 9223372036854775807 - g AS big,
       CASE WHEN g = 7 THEN 'NaN' WHEN g % 500 = 0 THEN g * 1e25 ELSE round(g / 7.0, g % 3) END AS amount,
       g % 40 / 4.0::float8 AS level, g % 9 * interval '1 hour' AS span
FROM generate_series(1, 12000) g;
CREATE TABLE b AS
SELECT g AS id, CASE WHEN g <= 12 THEN 1 WHEN g % 10 = 2 THEN -2 ELSE nullif(g / 2, 9) END AS k,
       nullif(g % 4, 0) AS kind, (g <= 12 OR g % 10 <> 2)::int AS divisor, nullif(g % 50, 1) AS quantity,
       md5(g::text) AS name
FROM generate_series(1, 5000) g;
CREATE TABLE dim AS SELECT g AS k, 'zone ' || g % 7 AS zone, g % 11 AS weight FROM generate_series(1, 3000) g;
ANALYZE a, b, dim;

CREATE TABLE queries AS
SELECT format('%s join by %s', kind, coalesce(keys, 'nothing')) AS name,
       format('SELECT %s count(*), count(a.tag), sum(a.big), avg(a.amount), min(a.amount), sum(a.level), max(a.span),
                      round(var_samp(a.level)::numeric, 3), sum(coalesce(b.quantity, 7)), max(b.name),
                      count(*) FILTER (WHERE b.kind IS NULL), count(DISTINCT b.kind)
               FROM a %s JOIN b USING (k) %s', keys || ',', kind, 'GROUP BY ' || keys) AS query
FROM unnest('{inner,full}'::text[]) kind,
     unnest(ARRAY[NULL, 'a.tag', 'coalesce(b.kind, 0)', 'a.tag, b.kind', 'a.id']) keys;
INSERT INTO queries VALUES
  ('rows that the join drops', 'SELECT b.kind, sum(a.id / a.divisor), sum(b.id / b.divisor) FROM a JOIN b USING (k)
                                GROUP BY 1, 6 / a.divisor'),
  ('a unique build side', 'SELECT zone, count(*), sum(amount), max(a.id) FROM a JOIN dim USING (k) GROUP BY 1'),
  ('a unique build side with aggregates', 'SELECT zone, tag, sum(weight), avg(level) FROM a LEFT JOIN dim USING (k)
                                           GROUP BY 1, 2'),
  ('many groups from a unique build side', 'SELECT repeat(zone, 30) || dim.k, sum(big) FROM a JOIN dim USING (k) GROUP BY 1'),
  ('a side that is only counted', 'SELECT tag, count(*) FROM a JOIN b USING (k) GROUP BY 1'),
  ('only distinct values', 'SELECT tag, count(DISTINCT name) FROM a RIGHT JOIN b USING (k) GROUP BY 1'),
  ('an argument from both sides', 'SELECT tag, sum(a.id # b.id) FROM a JOIN b USING (k) GROUP BY 1'),
  ('a key from both sides', 'SELECT a.divisor + b.kind, count(*) FROM a JOIN b USING (k) GROUP BY 1'),
  ('a further condition', 'SELECT tag, count(*) FROM a JOIN b ON a.k = b.k AND a.id < b.id GROUP BY 1'),
  ('many groups from the first side', 'SELECT a.id, count(*), sum(a.id # b.id) FROM a FULL JOIN b USING (k) GROUP BY 1'),
  ('many groups from the second side', 'SELECT name, count(*), sum(a.id # b.id) FROM a FULL JOIN b USING (k) GROUP BY 1'),
  ('keys of rows that a condition drops', 'SELECT 6 / (b.id % 7), max(a.id) FROM a JOIN b ON a.k = b.k AND a.id * (b.id % 7) > 0
                                           GROUP BY 1'),
  ('an aggregate that cannot be multiplied', 'SELECT kind, bit_xor(a.id), sum(a.divisor::real) FROM a JOIN b USING (k) GROUP BY 1'),
  ('a placeholder', 'SELECT one, sum(one), count(*) FROM a LEFT JOIN (SELECT k, 1 AS one FROM b) s USING (k) GROUP BY 1'),
  ('a semi join', 'SELECT tag, count(*) FROM a WHERE k IN (SELECT k FROM b) GROUP BY 1'),
  ('an anti join', 'SELECT tag, count(*) FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k) GROUP BY 1'),
  ('three tables', 'SELECT zone, kind, count(*), sum(level) FROM a JOIN b USING (k) JOIN dim USING (k) GROUP BY 1, 2'),
  ('rescans', 'SELECT n, (SELECT sum(a.id * n) FROM a JOIN b USING (k) WHERE b.kind = n) FROM generate_series(1, 4) n');
ALTER TABLE queries ADD want text;
UPDATE queries SET want = stock_outcome(query);

CREATE FUNCTION run_queries(mode text) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT same_rows(query, format('%s, %s', name, mode), 'SkewAggregate', want) FROM queries
$$;
CREATE FUNCTION reduction(query text) RETURNS bigint[] LANGUAGE sql AS $$
  SELECT ARRAY[node ->> 'Rows Before Pre-aggregation', node ->> 'Rows After Pre-aggregation']::bigint[]
  FROM node_of(query, 'SkewAggregate') node
$$;

SET skewjoin.force = on;
CALL use_workers(0);
SELECT run_queries('alone');

\set by_zone 'SELECT zone, count(*) FROM a JOIN dim USING (k) GROUP BY 1'
SELECT is(reduction(:'by_zone'), (SELECT ARRAY[count(*), count(DISTINCT k)] FROM a JOIN dim USING (k)),
          'EXPLAIN shows the joined rows reduced to one for each key');
SET skewjoin.preaggregate = off;
SELECT is(reduction(:'by_zone'), '{0,0}', 'skewjoin.preaggregate turns that off');
RESET skewjoin.preaggregate;

CREATE TABLE same AS SELECT 1 AS k, 2147483647 AS v FROM generate_series(1, 100000);
ANALYZE same;
SELECT is((SELECT (count(*), sum(x.v::bigint))::text FROM same x JOIN same y USING (k)),
          (1e10, 1e10 * 2147483647)::text, 'ten billion pairs are never produced');
SELECT throws_ok('SELECT sum(x.v) FROM same x JOIN same y USING (k)', '22003', 'bigint out of range',
                 'a sum that is multiplied out of range');

CREATE TABLE documents AS SELECT g % 20 AS k, repeat(md5(g::text), 1000) AS body FROM generate_series(1, 200) g;
CREATE TABLE few AS SELECT g % 20 AS k FROM generate_series(1, 40) g;
ANALYZE documents, few;
SELECT same_rows(format('SELECT k, md5(max(body || ''x'')), count(*) FROM documents JOIN %I USING (k) GROUP BY 1', other),
                 'large values, computed a few at a time, against ' || other, 'SkewAggregate')
FROM unnest('{a,few}'::text[]) other;

CALL use_memory('64kB');
SELECT run_queries('spilling');
CREATE TABLE single AS SELECT g AS k, g % 3 AS v FROM generate_series(1, 100000) g;
ANALYZE single;
SELECT cmp_ok((reduction('SELECT x.v, y.v, count(*) FROM single x JOIN single y USING (k) GROUP BY 1, 2'))[1],
              '<', 30000::bigint, 'unique keys make it back off');
CALL use_workers(2);
SET skewjoin.strategy = salt;
SELECT run_queries('salted in workers');

SELECT * FROM finish();
ROLLBACK;
