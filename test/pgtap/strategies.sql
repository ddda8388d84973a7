-- Every strategy gives the plain join's rows: alone and in workers, in memory and spilling.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

-- The demo's data, and riders who do not fit in the smallest memory limit.
CREATE TABLE trips AS
SELECT i AS trip_id, CASE WHEN i % 100 < 80 THEN 7 ELSE i % 400 END AS city_id,
       CASE WHEN i % 100 < 80 THEN 7 ELSE i % 49999 END AS rider_id
FROM generate_series(0::bigint, 399999) i;
CREATE TABLE cities AS SELECT i AS city_id, 'city-' || i AS name FROM generate_series(0::bigint, 399) i;
CREATE TABLE riders AS SELECT i AS rider_id, md5(i::text) AS name FROM generate_series(0::bigint, 49999) i;
ANALYZE trips, cities, riders;

\set by_city 'SELECT trip_id, name FROM trips JOIN cities USING (city_id)'
\set by_rider 'SELECT trip_id, name FROM trips JOIN riders USING (rider_id)'

CREATE TABLE runs (strategy text, workers int, memory text, node jsonb);

CREATE FUNCTION each_strategy(query text, memory text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  want text := stock_outcome(query);
  strategy text;
  workers int;
BEGIN
  CALL use_memory(memory);
  FOREACH strategy IN ARRAY strategies() LOOP
    FOREACH workers IN ARRAY ARRAY[0, 2] LOOP
      CALL use_workers(workers);
      PERFORM set_config('skewjoin.strategy', strategy, false);
      RETURN NEXT same_rows(query, format('%s, %s workers, %s', strategy, workers, memory), want => want);
      INSERT INTO runs VALUES (strategy, workers, memory, node_of(query));
    END LOOP;
  END LOOP;
END $$;

SET skewjoin.force = on;
SELECT each_strategy(:'by_city', '32MB');
SELECT each_strategy(:'by_rider', '64kB');

SELECT ok(ran_in_workers(node), format('%s ran in workers at %s', strategy, memory)) FROM runs WHERE workers > 0;
SELECT is(spilled(node), memory = '64kB', format('%s with %s workers spills only if it must, at %s', strategy, workers, memory))
FROM runs;
SELECT is(node ->> 'Strategy', strategy, format('%s is what ran with %s workers', strategy, workers))
FROM runs WHERE memory = '32MB' AND strategy <> 'auto';
SELECT cmp_ok((node ->> 'Task Ratio')::float8, '<', 1.9::float8,
              format('%s evens out the tasks of %s workers at %s', strategy, workers, memory))
FROM runs WHERE strategy IN ('salt', 'adaptive');
SELECT cmp_ok((node ->> 'Task Ratio')::float8, '>', 10::float8, 'a plain shuffle leaves the skew')
FROM runs WHERE strategy = 'shuffle' AND memory = '32MB';
SELECT is((SELECT sum(n::numeric) FROM jsonb_array_elements(node -> 'Participant Rows') n), 400000::numeric,
          format('the participants of %s produce every row', strategy))
FROM runs WHERE workers > 0 AND memory = '32MB';
-- The 320,000 hot rows take at least 3 bytes each.
SELECT cmp_ok((fix.node ->> 'Disk Usage')::int + 960, '<', (plain.node ->> 'Disk Usage')::int,
              format('%s with %s workers keeps the hot rows off the disk', fix.strategy, workers))
FROM runs fix JOIN runs plain USING (workers, memory)
WHERE fix.strategy IN ('auto', 'isolate') AND plain.strategy = 'shuffle' AND memory = '64kB';

CALL use_memory('4MB');
SET skewjoin.strategy = shuffle;
SET skewjoin.partitions = 8;
SELECT is((node_of(:'by_city') ->> 'Partitions')::int, 8, 'skewjoin.partitions sets the partitions');

SET skewjoin.enabled = off;
SELECT ok(NOT plans_node(:'by_city'), 'skewjoin.enabled = off overrides a strategy and force');

RESET ALL;
SELECT ok(plans_node('SELECT sum(length(name)) FROM trips JOIN cities USING (city_id)'),
          'default settings choose the node');

SELECT * FROM finish();
ROLLBACK;
