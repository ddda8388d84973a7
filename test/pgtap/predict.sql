-- predict and hot_keys agree with the rows that stock PostgreSQL produces.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE a AS
SELECT g AS id, CASE WHEN g % 3 = 0 THEN 1 ELSE nullif(g % 17, 5) END AS k, nullif(g % 4, 3) AS j,
       ('w' || g % 6)::varchar AS word, json_build_object('k', g % 9) AS doc, ARRAY[g % 5, g % 7] AS tags
FROM generate_series(1, 90) g;
CREATE TABLE b AS
SELECT g AS id, (CASE WHEN g % 4 = 0 THEN 1 ELSE nullif(g % 23, 7) + 3 END)::bigint AS k, nullif(g % 5, 0) AS j,
       'w' || g % 8 AS word
FROM generate_series(1, 40) g;
CREATE TABLE c AS SELECT g AS id, nullif(g % 13, 2)::smallint AS k, g % 3 AS j FROM generate_series(1, 20) g;
CREATE TABLE "Odd ""Name""" AS SELECT k AS "select", E'it''s a\\b\nc' AS "Odd Key" FROM c;
CREATE TABLE nothing (k int);
CREATE VIEW ab AS SELECT a.id, a.k, b.j FROM a JOIN b USING (k) WHERE b.id > 3;
ANALYZE a, b, c;

-- How the last join's prediction compares with the truth: "exact", "bound", or what is wrong.
CREATE FUNCTION accuracy(query text) RETURNS text LANGUAGE sql AS $$
  SELECT CASE WHEN is_exact AND output_rows = actual THEN 'exact'
              WHEN NOT is_exact AND output_rows >= actual AND verdict LIKE '%upper bound' THEN 'bound'
              ELSE format('%s predicted (%s) and %s produced by %s', output_rows, verdict, actual, query) END
  FROM skewjoin.predict(query), CAST(split_part(stock_outcome(query), ' ', 1) AS bigint) actual
  ORDER BY join_id DESC LIMIT 1
$$;

SELECT is(accuracy('SELECT FROM ' || tables), 'exact', tables) FROM unnest(ARRAY[
  'a JOIN b USING (k)', 'a LEFT JOIN b USING (k, j)', 'a RIGHT JOIN b ON b.word = a.word', 'a FULL JOIN b USING (k)',
  'a NATURAL JOIN c', 'a CROSS JOIN c', 'a CROSS JOIN nothing', 'a LEFT JOIN nothing ON true', 'a x JOIN a y USING (tags)',
  'a, c, b WHERE a.k = b.k AND c.j = b.j AND c.id < 9 AND (a.id > 5 AND a.j = b.j)',
  'a JOIN b ON (a.doc ->> ''k'')::int + 1 = b.k % 7', 'a JOIN b ON a.word COLLATE "C" = b.word',
  'a JOIN b ON a.k::bit(8) = b.k::bit(8)', 'a JOIN b ON a.k = b.k AND a.k = 1',
  'a LEFT JOIN b ON a.k = b.k AND a.j = 1 AND b.j > 1', 'a FULL JOIN b ON a.k = b.k AND a.j = 1 AND b.j > 1',
  'a LEFT JOIN b USING (k) WHERE b.j = 2', 'a LEFT JOIN b USING (k) WHERE b.k IS NULL',
  'a FULL JOIN b USING (k) JOIN c USING (k)', 'a LEFT JOIN b USING (k) JOIN c ON c.j = coalesce(b.j, 0)',
  'b LEFT JOIN a USING (k) JOIN c ON c.k::text = coalesce(a.doc ->> ''k'', ''1'')',
  'b LEFT JOIN a USING (k) JOIN c ON (a.doc IS NULL) = (c.j = 1)', 'a JOIN b ON a.k::numeric = b.k::real',
  'a JOIN b USING (k) JOIN c ON c.k = CASE WHEN a.j <> 0 THEN 4 / a.j + b.j END',
  '(a JOIN b USING (k)) AS x (k, first_id) JOIN c ON c.id = x.first_id',
  'a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.j = 1)', 'a WHERE k IN (SELECT k FROM b WHERE id < 9)',
  'a WHERE NOT EXISTS (SELECT 1 FROM b, c WHERE b.j = c.j AND b.k = a.k AND a.j = 0)',
  'a WHERE (k, j) IN (SELECT k, max(j) FROM b GROUP BY k)', 'a WHERE EXISTS (SELECT WHERE a.j = 1)',
  'a JOIN b USING (k) WHERE a.j NOT IN (SELECT j FROM c WHERE j > 1) AND b.id > (SELECT min(id) FROM c WHERE c.k = b.k)',
  'ab JOIN c USING (j)', 'ab', '(SELECT k + 1 AS k FROM ab ORDER BY id) x RIGHT JOIN c USING (k)',
  'c LEFT JOIN (SELECT k, 1 AS one FROM ab) x USING (k) JOIN b ON b.j = x.one',
  '(SELECT k FROM a UNION SELECT k FROM b) u JOIN (VALUES (1), (4)) v (k) USING (k) JOIN generate_series(1, 9) k USING (k)',
  'a CROSS JOIN unnest(a.tags) tag JOIN b ON b.j = tag', 'a, b, LATERAL (SELECT k FROM c WHERE c.j = a.j) l WHERE l.k = b.k',
  '(WITH a AS (SELECT * FROM a WHERE id < 50), x AS (SELECT k, b.j FROM a JOIN b USING (k)) SELECT FROM x JOIN x y USING (j)) q',
  '(WITH x AS (SELECT r FROM (SELECT k AS pk FROM a) r OFFSET 0), y AS (TABLE x OFFSET 0) SELECT FROM (SELECT FROM y JOIN b ON (y.r).pk = b.k OFFSET 0) z) q',
  '(WITH RECURSIVE n (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < 9) SELECT FROM n JOIN a USING (k)) q',
  '"Odd ""Name""" x JOIN "Odd ""Name""" y USING ("select", "Odd Key") WHERE x."Odd Key" <> E''\\''''\n'''
]) tables;

SELECT is(accuracy('SELECT FROM ' || tables), 'bound', tables) FROM unnest(ARRAY[
  'a JOIN b ON a.k = b.k AND a.id < b.id', 'a JOIN b ON a.k IS NOT DISTINCT FROM b.k',
  'a x FULL JOIN a y ON x.id = y.id AND x.k > y.k', 'a LEFT JOIN b USING (k) WHERE coalesce(b.j, 1) = 1',
  'a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k AND b.id > a.id)',
  'a LEFT JOIN b ON a.k = b.k AND a.id < -b.id WHERE NOT EXISTS (SELECT FROM c WHERE c.j = b.j)'
]) tables;

-- Random trees of three tables, under a semi or anti join or a filter
SELECT setseed(0.42);
CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
AS $$ SELECT choices[1 + floor(random() * cardinality(choices))] $$;
CREATE FUNCTION random_join(l text, r text) RETURNS text LANGUAGE sql AS $$
  SELECT format('%s JOIN %%s ON ', pick('INNER', 'LEFT', 'RIGHT', 'FULL'))
         || format(pick('%s.k = %s.k', '%2$s.j = %1$s.k', 'coalesce(%s.j, 1) = %s.j')
                   || pick('', '', '', ' AND %1$s.j > 0', ' AND %2$s.j IS NULL', ' AND %1$s.id < %2$s.id'), l, r)
$$;
CREATE TABLE trials AS
SELECT accuracy('SELECT FROM '
  || pick(format('a %s %s', format(random_join('a', 'b'), 'b'), format(random_join(pick('a', 'b'), 'c'), 'c')),
          format('a %s', format(random_join('a', pick('b', 'c')), format('(b %s)', format(random_join('b', 'c'), 'c')))))
  || format(pick('', ' WHERE %s.j = 1', ' WHERE %s.k IS NULL', ' WHERE EXISTS (SELECT FROM b x WHERE x.k = %s.k)',
                 ' WHERE NOT EXISTS (SELECT FROM c x WHERE x.k = %s.j)'), pick('a', 'b', 'c')))
FROM generate_series(1, 150);
SELECT set_eq('SELECT accuracy FROM trials', ARRAY['exact', 'bound'], 'random joins are predicted exactly, or bounded');

SELECT results_eq(
  $$SELECT join_id, condition, left_rows, right_rows, planner_rows > 0
    FROM skewjoin.predict('SELECT * FROM a x, c, b WHERE b.j = c.j AND x.k = b.k AND x.id <= 30; -- three')$$,
  $$VALUES (1, 'x.k = b.k', 30::bigint, 40::bigint, true),
           (2, 'b.j = c.j', (SELECT count(*) FROM a JOIN b USING (k) WHERE a.id <= 30), 20, true)$$,
  'each join is listed with its filtered inputs, and none becomes a cross join');
SELECT is(planner_rows, (plan_of(query) ->> 'Plan Rows')::bigint, 'planner_rows is the estimate of EXPLAIN')
FROM CAST('SELECT * FROM a JOIN b ON a.k = b.k AND a.id < b.id WHERE a.j = 1' AS text) query, skewjoin.predict(query);
SELECT is(count(*), 2::bigint, 'joins inside a grouped WITH query and a UNION are listed, once each')
FROM skewjoin.predict('WITH x AS (SELECT count(*) FROM ab) TABLE x UNION TABLE x UNION SELECT k FROM a JOIN c USING (k)');
SELECT ok(output_rows IS NULL AND NOT is_exact AND verdict LIKE '%LATERAL%', 'a join that cannot be counted says why')
FROM skewjoin.predict('SELECT FROM a LEFT JOIN LATERAL (SELECT FROM b WHERE b.k = a.k LIMIT 1) l ON true');
SELECT is_empty($$SELECT * FROM skewjoin.predict('TABLE a') UNION ALL SELECT * FROM skewjoin.predict('SELECT 1')$$,
                'a query without joins gives no rows');

-- These joins could never be produced.
CREATE TABLE one_key AS SELECT 1 AS k FROM generate_series(1, 20000);
SELECT results_eq(
  $$SELECT output_rows, is_exact FROM skewjoin.predict('SELECT FROM one_key a JOIN one_key b USING (k)
      JOIN one_key c USING (k) JOIN one_key d USING (k) JOIN one_key e USING (k)')$$,
  $$VALUES (4e8::bigint, true), (8e12::bigint, true), (16e16::bigint, false), (9223372036854775807, false)$$,
  'huge joins are counted, and those past bigint do not overflow');

SELECT results_eq(
  $$SELECT key, output_rows, share FROM skewjoin.hot_keys('SELECT FROM a JOIN b USING (k, j)', top => 1)$$,
  $$SELECT (k, j)::text, count(*), count(*) / sum(count(*)) OVER ()::float8 FROM a JOIN b USING (k, j)
    GROUP BY k, j ORDER BY 2 DESC LIMIT 1$$, 'hot_keys gives a key''s output and share');
CREATE TABLE l AS SELECT CASE WHEN g <= 500 THEN 1 WHEN g <= 600 THEN 2 ELSE g END AS k FROM generate_series(1, 1000) g;
CREATE TABLE r AS SELECT CASE WHEN g BETWEEN 2 AND 101 THEN 2 ELSE g END AS k FROM generate_series(1, 1000) g;
SELECT is(array_agg((key, left_rows, right_rows, output_rows)::text), '{"(2,100,100,10000)","(1,500,1,500)"}',
          'keys rank by output, not by input')
FROM skewjoin.hot_keys('SELECT FROM l JOIN r USING (k)', 2);

-- Is "value" flagged when it fills "rows" rows beside 50 keys of 10 rows, and has "matches" matches?
CREATE FUNCTION flagged(value text, other text, rows int, matches int) RETURNS boolean LANGUAGE sql AS $$
  SELECT bool_or(is_placeholder) FROM skewjoin.hot_keys(format($q$SELECT
    FROM (SELECT CASE WHEN n <= %3$s THEN %1$s ELSE %2$s END AS k
          FROM generate_series(1, 500 + %3$s) n, LATERAL (SELECT n %% 50 + 1) s (g)) l
    JOIN (SELECT CASE WHEN g > 50 THEN %1$s ELSE %2$s END AS k FROM generate_series(1, 50 + %4$s) g) r USING (k)$q$,
    value, other, rows, matches), 100)
$$;
SELECT ok(flagged(value, other, 300, 1) AND NOT flagged(value, other, 10, 1), value || ' is a placeholder when it is hot')
FROM (VALUES ('-1', 'g'), ('-1.0', 'g'), ('9999', 'g'), ('''''', 'g::text'), ('''Unknown ''', 'g::text'), ('''N/A''', 'g::text'),
             ('''00000000-0000-0000-0000-000000000000''', 'md5(g::text)::uuid'), ('''9999-12-31''', 'date ''2024-01-01'' + g'),
             ('''1900-01-01''', 'date ''2024-01-01'' + g'), ('''epoch''', 'to_timestamp(1e9 + g)'),
             ('''infinity''', 'to_timestamp(1e9 + g)')) v (value, other);
SELECT ok(flagged('NULL', 'g', 1, 0), 'NULL always is');
SELECT ok(flagged('-1', 'g', 10, 0), 'so is a sentinel that repeats and matches nothing');
SELECT ok(flagged('0', 'g', 300, 0) AND NOT flagged('0', 'g', 300, 1), 'a hot 0 is, unless it names one row');
SELECT ok(NOT flagged('77', 'g', 300, 0), 'an ordinary hot key is not');

CREATE TABLE customers AS SELECT g AS k FROM generate_series(1, 100) g UNION ALL VALUES (7), (7), (8);
CREATE TABLE orders AS SELECT g % 100 + 1 AS k FROM generate_series(1, 1000) g;
SELECT is(verdict, want, want) FROM (VALUES
  ('orders JOIN customers USING (k)', 'balanced; right side looks unique, but duplicates of 2 of its keys add 30 rows'),
  ('orders x JOIN orders y USING (k)', 'balanced; output is 5x the input'),
  ('l JOIN orders USING (k)', 'skewed: key "1" gives 83% of the output; left side looks unique, but duplicates of 2 of its keys add 5980 rows; output is 3x the input'),
  ('orders WHERE k IN (SELECT nullif(k, 1) FROM l)', 'skewed: placeholder NULL holds 50% of the right side')
) v (tables, want), skewjoin.predict('SELECT FROM ' || tables);

CREATE FUNCTION writes() RETURNS int LANGUAGE sql AS 'INSERT INTO nothing VALUES (1) RETURNING k';
SELECT throws_like('SELECT * FROM skewjoin.' || call, message, call)
FROM (VALUES ($$predict('SELECT FROM a JOIN z USING (k)')$$, 'invalid query "SELECT FROM a JOIN z%does not exist'),
             ($$predict('UPDATE a SET k = 1')$$, 'invalid query "UPDATE %not UPDATE'),
             ($$predict('SELECT FROM a JOIN b USING (k) WHERE a.id > writes()')$$, '%read-only transaction'),
             ($$hot_keys('TABLE a', 0)$$, 'invalid top "0": %')) v (call, message);
SELECT throws_like(format('SELECT * FROM skewjoin.predict(%L)', 'WITH t0 AS (TABLE c), ' || string_agg(
                     format('t%s AS (SELECT k FROM t%s x JOIN t%2$s y USING (k))', g, g - 1), ', ') || ' TABLE t40'),
                   '%more than 500 tables%', 'a query that doubles at each step is refused')
FROM generate_series(1, 40) g;

SELECT * FROM finish();
ROLLBACK;
