-- Find a hot key, salt it, and prove that the answer did not change.
\set ECHO queries

\echo '\n1. One city has 80% of the 400,000 trips.\n'
SELECT * FROM skewjoin.key_distribution('trips', 'city_id', top => 5);

\echo '2. A shuffle by city would give one partition nearly all the work.\n'
SELECT * FROM skewjoin.partition_distribution('trips', 'city_id');

\echo '3. Salting the hot key evens the partitions out. A ratio under 2 is fine.\n'
SELECT salt, max_rows, median_rows, ratio, verdict
FROM unnest(ARRAY[1, 8]) AS salt, skewjoin.partition_ratio('trips', 'city_id', salt => salt);

\echo '4. The salted join. Compare Partition Ratio (before the salt) with Task Ratio (after).\n'
EXPLAIN (ANALYZE, COSTS OFF, BUFFERS OFF)
SELECT count(*), max((l).trip_id || (r).city_name)
FROM skewjoin.salted_join(NULL::trips, NULL::cities, 'city_id');

\echo '5. It returns the very rows that the plain join returns on stock PostgreSQL.\n'
SELECT same, rows_a, rows_b, only_in_a, only_in_b, used_skewjoin FROM skewjoin.verify(
  $$SELECT trip_id, city_name FROM trips JOIN cities USING (city_id)$$,
  $$SELECT (l).trip_id, (r).city_name
    FROM skewjoin.salted_join(NULL::trips, NULL::cities, 'city_id')$$);

\echo '6. Ordinary SQL needs no rewriting: skewjoin picks the fix as it runs. Stock is a, skewjoin b.\n'
SELECT same, used_skewjoin, ms_a, ms_b FROM skewjoin.verify(
  $$SELECT city_name, count(*), max(fare) FROM trips JOIN cities USING (city_id) GROUP BY 1$$);

\echo 'Run "make psql" to explore these tables, and see docs/tutorial.md.'
