-- verify catches wrong rewrites, and accepts right ones.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SELECT FROM setseed(0.5);

-- Key 7 is hot; both sides have NULL keys and keys that the other lacks.
CREATE TABLE trips AS
SELECT i AS id, CASE WHEN i % 10 < 7 THEN 7 ELSE nullif(i % 40, 9) END AS city, i % 11 AS fare
FROM generate_series(1, 3000) i;
CREATE TABLE cities AS SELECT nullif(i, 6) AS city, 'city-' || i AS name FROM generate_series(5, 50) i;
ANALYZE trips, cities;

CREATE TABLE rewrites (mistake, query, wrong, call) AS VALUES
('a salt that rounds past its range',
 'SELECT id, name FROM trips LEFT JOIN cities USING (city)',
 'SELECT id, name FROM (SELECT *, (random() * 4)::int AS salt FROM trips) t
  LEFT JOIN (cities CROSS JOIN generate_series(0, 3) salt) USING (city, salt)',
 $$SELECT (l).id, (r).name FROM skewjoin.salted_join(NULL::trips, NULL::cities, 'city', 'left', salt => 4)$$),
('isolating with = and <>',
 'SELECT id, name FROM trips LEFT JOIN cities USING (city)',
 'SELECT id, name FROM trips LEFT JOIN cities USING (city) WHERE city = 7 UNION ALL
  SELECT id, name FROM trips LEFT JOIN cities USING (city) WHERE city <> 7',
 $$SELECT (l).id, (r).name
   FROM skewjoin.isolated_join(NULL::trips, NULL::cities, 'city', 'left', hot_keys => '{7}')$$),
('salting a full join',
 'SELECT id, name FROM trips FULL JOIN cities USING (city)',
 'SELECT id, name FROM (SELECT *, id % 4 AS salt FROM trips) t
  FULL JOIN (cities CROSS JOIN generate_series(0, 3) salt) USING (city, salt)',
 $$SELECT (l).id, (r).name FROM skewjoin.salted_join(NULL::trips, NULL::cities, 'city', 'full', salt => 4)$$),
('aggregating first',
 'SELECT name, count(*), sum(fare) FROM trips JOIN cities USING (city) GROUP BY 1',
 'SELECT name, sum(n), sum(fares) FROM (SELECT city, count(*) AS n, sum(fare) AS fares FROM trips GROUP BY 1) t
  JOIN cities USING (city) GROUP BY 1',
 $$SELECT (r).name, count(*), sum((l).fare)
   FROM skewjoin.broadcast_join(NULL::trips, NULL::cities, 'city') GROUP BY 1$$);
CREATE TABLE caught AS SELECT mistake, v.* FROM rewrites, skewjoin.verify(query, wrong) v;

SELECT ok(NOT same AND rows_a = rows_b AND only_in_a > 0 AND only_in_a = only_in_b,
          mistake || ' keeps the count and loses matches')
FROM caught WHERE mistake LIKE 'a salt%';
SELECT ok(NOT same AND only_in_a = (SELECT count(*) FROM trips WHERE city IS NULL) AND only_in_b = 0,
          mistake || ' loses the NULL keys')
FROM caught WHERE mistake LIKE 'isolating%';
SELECT ok(NOT same AND only_in_a = 0 AND only_in_b > 0 AND example LIKE 'only in b: (,city-%)',
          mistake || ' adds rows')
FROM caught WHERE mistake LIKE 'salting%';
SELECT is((same, types_match, only_in_a, example)::text,
          '(f,f,0,"column 2 is bigint in a and numeric in b")', mistake || ' changes the types')
FROM caught WHERE mistake LIKE 'aggregating%';

CALL use_workers(2);
SELECT ok(same AND used_skewjoin AND rows_b > 0, 'a join function instead of ' || mistake)
FROM rewrites, skewjoin.verify(query, call);

-- Which plans are compared
\set join 'SELECT id, name FROM trips JOIN cities USING (city)'
SET LOCAL skewjoin.enabled = off;
SELECT ok(same AND used_skewjoin, 'without a rewrite, the node is forced') FROM skewjoin.verify(:'join');
SELECT ok(same AND NOT used_skewjoin, 'a rewrite has the current settings') FROM skewjoin.verify(:'join', :'join');
SELECT is(current_setting('skewjoin.enabled') || current_setting('skewjoin.force')
          || current_setting('transaction_read_only'), 'offoffoff', 'which are left as they were');
RESET skewjoin.enabled;
SELECT is(example, 'only in a: (off); only in b: (on)', 'the query runs on stock')
FROM skewjoin.verify($$SELECT current_setting('skewjoin.enabled')$$);
SELECT ok(NOT used_skewjoin, 'it says when there was nothing for the node') FROM skewjoin.verify('SELECT 1');
CALL use_workers(0);

-- Comparing
SELECT is((same, only_in_a, only_in_b)::text, expected, description)
FROM (VALUES
  ('VALUES (1), (1), (2)', 'VALUES (2), (1), (1)', '(t,0,0)', 'order does not count'),
  ('VALUES (1), (1), (2)', 'VALUES (1), (2), (2)', '(f,1,1)', 'duplicates do'),
  ('VALUES (NULL, 1)', 'VALUES ('''', 1)', '(f,1,1)', 'NULL is not the empty string'),
  ('VALUES (NULL::int, 1), (1, 1.0)', 'VALUES (1, 1.00), (NULL, 1)', '(t,0,0)', 'equal is enough'),
  ('SELECT 1 WHERE false', 'SELECT 2 WHERE false', '(t,0,0)', 'no rows'),
  ('SELECT 1 WHERE false', 'SELECT 1::bigint WHERE false', '(f,0,0)', 'no rows of another type'),
  ('SELECT FROM cities', 'SELECT FROM cities LIMIT 40', '(f,6,0)', 'no columns'),
  ('SELECT 1', 'SELECT 1, 1', '(f,1,1)', 'another number of columns'),
  ($$VALUES ('{"a":1}'::json, point(1, 2)), ('2', NULL)$$,
   $$VALUES ('2'::json, NULL), ('{"a":1}', point(1, 2))$$, '(t,0,0)', 'json and point, equal'),
  ($$SELECT '{"a":1}'::json$$, $$SELECT '{"a":2}'::json$$, '(f,1,1)', 'json, different'),
  ('SELECT point(1, 2)', 'SELECT point(1, 2.0000001)', '(f,1,1)', 'point, different'),
  ($$SELECT ROW('1'::json), ARRAY['1'::json]$$, $$SELECT ROW('1'::json), ARRAY['2'::json]$$, '(f,1,1)',
   'json inside a record and an array'),
  ('SELECT 0.1::float8 + 0.2 + 0.3', 'SELECT 0.3::float8 + 0.2 + 0.1', '(t,0,0)', 'float rounding'),
  ('SELECT 0.6::float8', 'SELECT 0.600001::float8', '(f,1,1)', 'a real float difference'),
  ('SELECT 1e12::float8', 'SELECT 1e12::float8 + 1', '(f,1,1)', 'whole numbers do not round'),
  ($$VALUES ('NaN'::float8), (0), ('inf')$$, $$VALUES ('-0'::float8), ('inf'), ('NaN')$$, '(t,0,0)',
   'NaN, -0 and infinity'),
  ($$SELECT 'inf'::float8$$, 'SELECT 1e308::float8', '(f,1,1)', 'infinity is close to nothing'),
  ('SELECT sum(id / 7.0::float8 ORDER BY id), city FROM trips GROUP BY 2',
   'SELECT sum(id / 7.0::float8 ORDER BY id DESC), city FROM trips GROUP BY 2', '(t,0,0)', 'sums in two orders')
) pairs (a, b, expected, description), skewjoin.verify(a, b);

SELECT alike(example, 'float rounding only: (0.6000000000000001) in a, (0.6) in b', 'rounding is pointed out')
FROM skewjoin.verify('SELECT 0.1::float8 + 0.2 + 0.3', 'SELECT 0.6::float8');

CALL use_memory('64kB');
SELECT is((same, rows_a, only_in_a, only_in_b, example)::text,
          '(f,50000,1,1,"only in a: (1); only in b: (50001)")', 'results larger than memory')
FROM skewjoin.verify('SELECT generate_series(1, 50000)', 'SELECT generate_series(50001, 2, -1)');

-- The arguments
SELECT ok(same AND rows_a = 46, format('the query %s', to_json(query)))
FROM unnest(ARRAY['TABLE cities', E'  select *\r\n\tFROM "cities" ;;\n', '(SELECT * FROM public.Cities); -- all',
                  '/* a; b */ WITH c AS (TABLE cities) TABLE c']) query,
     skewjoin.verify(query, 'TABLE cities');

CREATE FUNCTION writes() RETURNS int LANGUAGE sql AS 'DELETE FROM cities RETURNING 1';
SELECT throws_like(format('SELECT skewjoin.%s(%L)', function, query), message, function || ' refuses ' || query)
FROM unnest('{verify,profile}'::text[]) function, (VALUES
  ('DELETE FROM cities', 'invalid query "DELETE FROM cities": must be one read-only SELECT%'),
  ('SELECT 1; SELECT 2', 'invalid query "SELECT 1; SELECT 2": %not 2 statements'),
  ('SELECT 1 INTO copy', 'invalid query %SELECT INTO'),
  ('WITH d AS (DELETE FROM cities) SELECT 1', 'invalid query %changes data'),
  ('TABLE cities FOR UPDATE', 'invalid query %FOR UPDATE'),
  ('SELECT * FROM (TABLE cities FOR UPDATE) c', 'cannot execute SELECT% in a read-only transaction'),
  ('SELECT writes()', 'cannot execute DELETE in a read-only transaction'),
  ('TABLE nope', 'invalid query "TABLE nope": relation "nope" does not exist'),
  ('-- nothing', 'invalid query "-- nothing": must not be empty')) queries (query, message);
SELECT throws_like($$SELECT skewjoin.verify('SELECT 1', 'SELEC 1')$$, 'invalid rewrite "SELEC 1": syntax error%',
                   'an error in the rewrite names it');

SELECT * FROM finish();
ROLLBACK;
