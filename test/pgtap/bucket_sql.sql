-- The statements of bucket_sql make a faithful copy, which joins pair by pair.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

-- Run the statements and return the name of the copy.
CREATE FUNCTION bucket(source text, key text, buckets int) RETURNS regclass LANGUAGE plpgsql AS $$
DECLARE
  statement text;
BEGIN
  FOREACH statement IN ARRAY ARRAY(SELECT sql FROM skewjoin.bucket_sql(source, key, buckets) ORDER BY step)
  LOOP
    EXECUTE statement;
  END LOOP;
  RETURN substring(statement FROM '^ANALYZE (.*);$');
END $$;

CREATE TABLE trips AS
SELECT i AS id, CASE WHEN i % 10 < 8 THEN 7 ELSE nullif(i % 397, 3) END AS city, (i % 9)::numeric(5, 2) AS fare
FROM generate_series(1, 30000) i;
CREATE TABLE cities AS SELECT i AS city, ('city-' || i) COLLATE "C" AS name FROM generate_series(0, 399) i;

SELECT results_eq($$SELECT * FROM skewjoin.bucket_sql('cities'::regclass, 'city', 2)$$, $$VALUES
  (1, 'CREATE TABLE public.cities_bucketed (city integer, name text COLLATE "C") PARTITION BY HASH (city);'),
  (2, 'CREATE TABLE public.cities_bucketed_0_of_2 PARTITION OF public.cities_bucketed FOR VALUES WITH (MODULUS 2, REMAINDER 0);'),
  (3, 'CREATE TABLE public.cities_bucketed_1_of_2 PARTITION OF public.cities_bucketed FOR VALUES WITH (MODULUS 2, REMAINDER 1);'),
  (4, 'INSERT INTO public.cities_bucketed SELECT * FROM public.cities;'),
  (5, 'ANALYZE public.cities_bucketed;')$$, 'the statements');
SELECT hasnt_table('cities_bucketed', 'none of them is run');

SELECT is(bucket('trips', 'city', 4)::text || ' ' || bucket('cities', 'city', 4),
          'trips_bucketed cities_bucketed', 'they run');
SELECT ok(same, 'the copy has the same rows and types') FROM skewjoin.verify('TABLE trips', 'TABLE trips_bucketed');

\set join 'SELECT id, name FROM trips_bucketed LEFT JOIN cities_bucketed USING (city)'
SET LOCAL enable_partitionwise_join = on;
SET LOCAL skewjoin.force = on;
CALL use_workers(2);
SELECT same_rows(:'join', 'the copies give the same join');
SELECT is(count(*), 4::bigint, 'pair by pair') FROM nodes_of(plan_of(:'join'));
RESET skewjoin.force;
\set call 'SELECT (l).id, (r).name FROM skewjoin.salted_join(NULL::trips_bucketed, NULL::cities_bucketed, ''city'', ''left'')'
SELECT same_rows(:'call', 'so does a join function', want => stock_outcome(:'join'));
SELECT ok(count(*) = 4 AND bool_and(node ->> 'Strategy' = 'salt') AND max((node ->> 'Hot Keys')::int) > 0,
          'which still splits the hot key inside its pair')
FROM nodes_of(plan_of(:'call', 'ANALYZE')) node;
CALL use_workers(0);

CREATE SCHEMA "odd ""schema";
CREATE TABLE "odd ""schema"."a table; with a name that is as long as any name may ever be.." AS
SELECT unnest(ARRAY['it''s', 'back\slash', E'two\nlines', NULL]) AS "Key, ""1""", 1 AS "select";
\set odd '"odd ""schema"."a table; with a name that is as long as any name may ever be.."'
CREATE TEMP TABLE scratch AS TABLE cities;
CREATE VIEW named AS SELECT name FROM cities;

CREATE TABLE copies AS SELECT *, bucket(source, key, 11)::text AS copy
FROM (VALUES (:'odd', '"Key, ""1"""', 'TABLE ' || :'odd'),
             (:'odd', $$"select", "Key, ""1""" || E'''\\'$$, 'TABLE ' || :'odd'),
             ('trips', 'trips.city % 10, fare', 'TABLE trips'),
             ('scratch', 'city', 'TABLE scratch'),
             ('named', 'lower(name)', 'TABLE named'),
             ('SELECT name FROM cities WHERE city < 9; -- few', 'upper(name)', 'SELECT name FROM cities WHERE city < 9'),
             ('TABLE cities', 'city + 1', 'TABLE cities')
     ) copies (source, key, original);
SELECT ok(same AND rows_a > 0, format('%s by %s', source, key))
FROM copies, skewjoin.verify(original, 'TABLE ' || copy);

-- hash => 'postgres' predicts the sizes.
SELECT bag_eq(format('SELECT partition, rows FROM skewjoin.partition_distribution(''trips'', %L, 5, hash => ''postgres'')
                      WHERE rows > 0', key),
              format($$SELECT substring(tableoid::regclass::text FROM '(\d+)_of')::int, count(*) FROM %s GROUP BY 1$$,
                     bucket('trips', key, 5)),
              'partition_distribution predicts the buckets of ' || key)
FROM unnest(ARRAY['city', 'fare, city', 'id % 100']) key;

SELECT throws_like(format('SELECT skewjoin.bucket_sql(%s)', arguments), message, arguments)
FROM (VALUES
  ($$'trips', 'city', 0$$, 'invalid buckets "0": must be between 1 and 1024'),
  ($$'nope', 'city', 2$$, 'invalid source "nope": %does not exist'),
  ($$'trips', 'nope', 2$$, 'invalid key "nope": %does not exist'),
  ($$'trips', 'city + random()', 2$$, 'invalid key %must be immutable'),
  ($$'trips', 'trips', 2$$, 'invalid key "trips": %'),
  ($$'trips', 'ctid', 2$$, 'invalid key "ctid": %'),
  ($$'trips', '(city, id), fare', 2$$, 'invalid key "(city, id), fare": %'),
  ($$'SELECT 1 AS k, 2 AS x, 3 AS x', 'k', 2$$, 'invalid source %specified more than once')
) calls (arguments, message);

SELECT * FROM finish();
ROLLBACK;
