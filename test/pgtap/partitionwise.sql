-- Tables partitioned alike join pair by pair, and the hot pair still splits its hot key.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE trips AS SELECT g AS id, CASE WHEN g % 10 < 8 THEN 7 ELSE g % 997 END AS city FROM generate_series(1, 60000) g;
CREATE TABLE cities AS SELECT g AS city, 'city-' || g AS name FROM generate_series(0, 899) g;
SELECT sql FROM unnest('{trips, cities}'::text[]) source, skewjoin.bucket_sql(source, 'city', 4) \gexec

SELECT results_eq($$SELECT 'trips_bucketed_' || partition || '_of_4', rows
                    FROM skewjoin.partition_distribution('trips', 'city', 4, hash => 'postgres')$$,
                  'SELECT tableoid::regclass::text COLLATE "default", count(*) FROM trips_bucketed GROUP BY 1 ORDER BY 1',
                  'the buckets have the predicted sizes');
SELECT results_eq($$SELECT * FROM skewjoin.key_distribution('trips_bucketed', 'city')$$,
                  $$SELECT * FROM skewjoin.key_distribution('trips', 'city')$$, 'a partitioned table is measured whole');

CALL use_workers(2);
SET enable_partitionwise_join = on;
SET skewjoin.force = on;
SELECT same_rows(query, kind || ' join of the buckets'),
       is((SELECT count(*) FROM nodes_of(plan_of(query))), 4::bigint, kind || ' join has a node for each pair')
FROM unnest('{INNER, LEFT, FULL}'::text[]) kind,
     format('SELECT id, name FROM trips_bucketed %s JOIN cities_bucketed USING (city)', kind) query
\g (fieldsep='\n')

SET skewjoin.strategy = salt;
SELECT ok((node ->> 'Hot Keys')::int > 0 AND (node ->> 'Task Ratio')::float8 < 1.9, 'the hot pair splits its hot key')
FROM nodes_of(plan_of('SELECT id, name FROM trips_bucketed JOIN cities_bucketed USING (city)', 'ANALYZE')) node
ORDER BY (node ->> 'Actual Rows')::float8 * (node ->> 'Actual Loops')::float8 DESC LIMIT 1;

SELECT * FROM finish();
ROLLBACK;
