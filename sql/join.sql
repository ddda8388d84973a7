-- A skewed join under every strategy, in workers, against the plain join.
LOAD 'skewjoin';

CREATE TABLE trips AS
SELECT i AS trip_id, CASE WHEN i % 100 < 80 THEN 7 ELSE nullif(i % 400, 99) END AS city_id
FROM generate_series(0, 39999) i;
CREATE TABLE cities AS SELECT i AS city_id, repeat('c', 400) || i AS name FROM generate_series(5, 4004) i;
ANALYZE trips, cities;
CREATE VIEW joined AS SELECT trip_id, length(name) FROM trips FULL JOIN cities USING (city_id);

SET skewjoin.enabled = off;
CREATE TABLE plain AS TABLE joined;
RESET skewjoin.enabled;

CREATE FUNCTION try(strategy text, memory text, workers int,
                    OUT in_workers boolean, OUT spilled boolean, OUT rows bigint, OUT differing bigint)
LANGUAGE plpgsql SET min_parallel_table_scan_size = 0 SET parallel_setup_cost = 0
SET parallel_tuple_cost = 0 SET hash_mem_multiplier = 1 SET skewjoin.force = on AS $$
DECLARE
  node jsonb;
BEGIN
  PERFORM set_config('skewjoin.strategy', strategy, true), set_config('work_mem', memory, true),
          set_config('max_parallel_workers_per_gather', workers::text, true);
  EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) CREATE TABLE result AS TABLE joined' INTO node;
  node := jsonb_path_query_first(node, 'strict $.** ? (@."Custom Plan Provider" == "SkewJoin")');
  in_workers := node @? '$.Workers[*]';
  spilled := node @? '$."Disk Usage" ? (@ > 0)';
  SELECT count(*) INTO rows FROM result;
  SELECT count(*) INTO differing
  FROM ((TABLE result EXCEPT ALL TABLE plain) UNION ALL (TABLE plain EXCEPT ALL TABLE result)) d;
  DROP TABLE result;
END $$;

SELECT strategy, memory, workers, try.*
FROM unnest('{auto, broadcast, shuffle, isolate, salt, adaptive}'::text[]) strategy,
     (VALUES ('48MB', 2), ('64kB', 0)) setups (memory, workers), try(strategy, memory, workers)
ORDER BY memory, strategy;

DROP FUNCTION try;
DROP VIEW joined;
DROP TABLE trips, cities, plain;
