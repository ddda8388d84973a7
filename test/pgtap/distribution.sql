-- key_distribution, partition_distribution and partition_ratio.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE trips AS
SELECT i AS trip_id, CASE WHEN i % 100 < 80 THEN 7 ELSE i % 400 END AS city_id
FROM generate_series(0::bigint, 399999) i;
CREATE TABLE "Odd Table" AS
SELECT g AS id, nullif(g % 5 * (g % 3), 2)::smallint - 3 AS "Small Key", (g * g % 41 / 4.0)::numeric(6, 2) AS amount,
       (ARRAY['it''s', E'a\\b\nc', '', repeat('long ', 900), NULL])[1 + g * g % 11 % 5] AS word,
       md5((g % 17)::text)::uuid AS uid, date '1999-12-25' + g % 13 AS day, ARRAY[g % 2, g % 3] AS pair,
       '{}'::json AS doc
FROM generate_series(1, 3000) g;
CREATE VIEW recent AS SELECT * FROM "Odd Table" WHERE id > 1000;
CREATE TABLE nothing (k int);
ANALYZE trips, "Odd Table";

-- The figures of the demo
SELECT results_eq($$SELECT * FROM skewjoin.key_distribution('trips', 'city_id', top => 3)$$,
  $$VALUES (1, '7', 320000::bigint, 0.8::float8, 0.8::float8, repeat('#', 20)),
           (2, '80', 1000, 0.0025, 0.8025, '#'), (3, '81', 1000, 0.0025, 0.805, '#')$$,
  'keys rank by rows, and then by value');
SELECT is(count(*), 81::bigint, 'top may exceed the number of keys')
FROM skewjoin.key_distribution('trips', 'city_id', top => 1000);
SELECT is(array_agg(rows ORDER BY partition), '{5000,9000,11000,329000,12000,8000,14000,12000}',
          'the partitions are those that Spark makes')
FROM skewjoin.partition_distribution('trips', 'city_id', hash => 'spark');
SELECT is((partitions, max_rows, median_rows, round(ratio::numeric, 1), verdict)::text,
          '(8,329000,12000,27.4,"severely skewed")', 'the ratio is over the upper median')
FROM skewjoin.partition_ratio('trips', 'city_id', hash => ' Spark ');
SELECT ok(ratio <= 1.3 AND verdict = 'balanced', 'salt evens the partitions out')
FROM skewjoin.partition_ratio('trips', 'city_id', salt => 8);
SELECT is(sum(rows), 400000::numeric, 'salt loses no row')
FROM skewjoin.partition_distribution('trips', 'city_id', partitions => 5, salt => 7);
SELECT is(ratio, 'Infinity', 'a median of 0 gives Infinity')
FROM skewjoin.partition_ratio('trips', 'city_id', partitions => 1024);
SELECT ok(key = '7' AND abs(rows - 320000) < 32000 AND rows <> 320000 AND abs(share - 0.8) < 0.02,
          format('a sample of %s is scaled to the whole', sample))
FROM unnest('{0.05, 0.5}'::float8[]) sample, skewjoin.key_distribution('trips', 'city_id', 1, sample);
SELECT ok(abs(sum(rows) - 400000) < 40000, 'sampled partitions are scaled too')
FROM skewjoin.partition_distribution('trips', 'city_id', sample => 0.1);

SET skewjoin.strategy = shuffle;
SET skewjoin.partitions = 8;
SELECT is((node_of('SELECT * FROM trips JOIN generate_series(0::bigint, 399) city_id USING (city_id)')
           ->> 'Partition Ratio')::numeric(9, 0), ratio::numeric(9, 0), 'xxhash is the hash of the join')
FROM skewjoin.partition_ratio('trips', 'city_id');
RESET skewjoin.strategy;

-- Kinds of source and key
CREATE FUNCTION counts_like_stock(source text, key text, stock text) RETURNS text LANGUAGE sql AS $$
  SELECT is(outcome(format('SELECT key, rows FROM skewjoin.key_distribution(%L, %L, 5000)', source, key)),
            stock_outcome(stock), translate(format('%s by %s', source, key), E'\n', ' '))
$$;
SELECT counts_like_stock('"Odd Table"', key, format('SELECT (%s)::text, count(*) FROM "Odd Table" GROUP BY %1$s', key))
FROM unnest(ARRAY['"Small Key"', 'amount', 'word', 'uid', 'day', 'pair', 'id % 7', 'word, day', 'doc::text']) key;
SELECT counts_like_stock(source, key, 'SELECT day, count(*) FROM recent GROUP BY 1')
FROM (VALUES ('recent', 'day'), (' PUBLIC.Recent ', ' DAY '), ('recent', 'recent.day -- a comment'),
             (E'select * from recent; -- all\n', '(day)'), ('WITH r AS (TABLE recent) TABLE r', 'day')) v(source, key);
SELECT is(rows, 1000::bigint, 'a source may be a regclass')
FROM skewjoin.key_distribution('recent'::regclass, 'id % 2', 1);
SELECT is_empty($$SELECT * FROM skewjoin.key_distribution('nothing', 'k')$$, 'an empty table has no keys');
SELECT is((max_rows, ratio, verdict)::text, '(0,,)', 'an empty table has no ratio')
FROM skewjoin.partition_ratio('nothing', 'k', salt => 2, sample => 0.5);

CALL use_workers(2);
CALL use_memory('64kB');
SELECT is(array_agg(key || ':' || rows || ':' || share), '{0:1:2.5e-06,1:1:2.5e-06}', 'every key may be distinct')
FROM skewjoin.key_distribution('trips', 'trip_id', 2);
RESET work_mem;

-- hash => 'postgres' against real partitions
CREATE FUNCTION real_partitions(key text) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
  sizes bigint[];
BEGIN
  EXECUTE format('CREATE TABLE copy (LIKE "Odd Table") PARTITION BY HASH (%s)', key);
  FOR i IN 0..6 LOOP
    EXECUTE format('CREATE TABLE copy_%s PARTITION OF copy FOR VALUES WITH (MODULUS 7, REMAINDER %1$s)', i);
  END LOOP;
  INSERT INTO copy TABLE "Odd Table";
  EXECUTE $q$SELECT array_agg((SELECT count(*) FROM copy WHERE tableoid = ('copy_' || i)::regclass) ORDER BY i)
             FROM generate_series(0, 6) i$q$ INTO sizes;
  DROP TABLE copy;
  RETURN sizes;
END $$;
SELECT is((SELECT array_agg(rows ORDER BY partition)
           FROM skewjoin.partition_distribution('"Odd Table"', key, 7, hash => 'postgres')),
          real_partitions(key), format('PARTITION BY HASH (%s) is predicted exactly', key))
FROM unnest(ARRAY['id', '"Small Key"', 'amount', 'word', 'uid', 'pair', '(id / 3)', 'word, day']) key;

-- Remainders by four coprime numbers pin down all 32 bits of a hash.
CREATE FUNCTION spark_remainders(columns text, key text DEFAULT 'a') RETURNS int[] LANGUAGE sql AS $$
  SELECT array_agg(partition ORDER BY n) FROM unnest('{1019, 1021, 1023, 1024}'::int[]) n,
    skewjoin.partition_distribution('SELECT ' || columns, key, n, hash => 'spark') WHERE rows > 0
$$;
SELECT is(spark_remainders(columns, key),
          ARRAY(SELECT (hash % n + n) % n FROM unnest('{1019, 1021, 1023, 1024}'::int[]) n),
          format('Spark hashes %s to %s', columns, hash))
FROM (VALUES ('7::bigint a', 'a', 1293116811), ('7 a', 'a', 1079293707), ('''city-7'' a', 'a', 1489176748),
             ('date ''2024-01-01'' a', 'a', -456589419), ('7::bigint a, ''a'' b', 'a, b', 758414274),
             ('NULL::int a', 'a', 42)) v(columns, key, hash);
SELECT is(spark_remainders(value || ' a'), spark_remainders(stored || ' a'), format('Spark stores %s as %s', value, stored))
FROM (VALUES ('true', '1'), ('(-5)::smallint', '-5'), ('1::real', '1065353216'), ('''-0''::float8', '0::bigint'),
             ('''NaN''::float8', '9221120237041090560'), ('(-12.3)::numeric(9, 2)', '-1230::bigint'),
             ('1.28::numeric(30, 2)', '''\x0080''::bytea'), ('(-1.28)::numeric(30, 2)', '''\x80''::bytea'),
             ('timestamptz ''1970-01-01 00:00:01+00''', '1000000::bigint'), ('''é''::varchar', '''\xc3a9''::bytea'),
             ('ARRAY[NULL, 7]', '7')) v(value, stored);

-- Bad input
SELECT throws_like('SELECT * FROM skewjoin.' || call, message, call)
FROM (VALUES ($$key_distribution('trip', 'city_id')$$, 'invalid source "trip": %does not exist'),
             ($$key_distribution('trips', 'city')$$, 'invalid key "city": %does not exist'),
             ($$key_distribution('recent', 'doc')$$, 'invalid key "doc": type json has no hash function'),
             ($$key_distribution('trips', NULL)$$, 'invalid key: must not be NULL'),
             ($$key_distribution('trips', 'city_id', 0)$$, 'invalid top "0": %'),
             ($$key_distribution('trips', 'city_id', sample => 0)$$, 'invalid sample "0": %'),
             ($$key_distribution('trips', 'city_id', sample => 1.5)$$, 'invalid sample "1.5": %'),
             ($$key_distribution('TABLE trips; TABLE trips', 'city_id')$$, 'invalid source "TABLE trips; %2 statements'),
             ($$key_distribution('DELETE FROM trips RETURNING *', 'city_id')$$, 'invalid source "DELETE %not DELETE'),
             ($$partition_ratio('trips', 'city_id', 0)$$, 'invalid partitions "0": %'),
             ($$partition_ratio('trips', 'city_id', 1025)$$, 'invalid partitions "1025": %1024'),
             ($$partition_ratio('trips', 'city_id', salt => 0)$$, 'invalid salt "0": %'),
             ($$partition_ratio('trips', 'city_id', hash => 'md5')$$, 'invalid hash "md5": %xxhash, postgres, spark'),
             ($$partition_ratio('recent', 'uid', hash => 'spark')$$, 'invalid key "uid": type uuid has no counterpart%'),
             ($$partition_ratio('recent', 'amount + 1', hash => 'spark')$$, '%type numeric has no counterpart%')
     ) v(call, message);

SELECT * FROM finish();
ROLLBACK;
