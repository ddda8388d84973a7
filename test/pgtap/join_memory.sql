-- The memory limit holds whatever the keys, and spilled bytes stay in proportion to the input.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

-- Each key column has a shape of skew, and matches few rows of any other.
CREATE TABLE shapes AS
SELECT g AS id, 1 AS one_key, CASE WHEN g > 3 THEN 2 ELSE 1 END AS other_key,
       CASE WHEN g % 10 = 0 THEN g END AS mostly_null, CASE WHEN g < 20000 THEN g ELSE -1 END AS hot_late,
       (40000 ^ (g / 40000.0))::int AS zipf, g::bigint * 4294967297 AS one_stock_hash,
       repeat('x', 200) || g AS note
FROM generate_series(1, 40000) g;
CREATE TABLE wide (k int, note text);
ALTER TABLE wide ALTER note SET STORAGE PLAIN;
INSERT INTO wide SELECT g % 700, repeat('w', 7000) || g FROM generate_series(1, 1400) g;
ANALYZE wide;

CREATE TABLE joins AS
SELECT format('%s = %s', a, b) AS name,
       format('SELECT a.id, b.id, a.note < b.note FROM shapes a FULL JOIN shapes b ON a.%s = b.%s', a, b) AS query
FROM (VALUES ('one_key', 'other_key'), ('mostly_null', 'mostly_null'), ('hot_late', 'id'), ('id', 'zipf'),
             ('zipf', 'id'), ('one_stock_hash', 'one_stock_hash')) t (a, b)
UNION ALL
VALUES ('wide rows', 'SELECT a.note < b.note FROM wide a FULL JOIN wide b USING (k)'),
       ('wide keys', 'SELECT a.k, b.k FROM wide a FULL JOIN wide b USING (note)');

CREATE FUNCTION within_limit(workers int, limit_kb int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  floor_kb CONSTANT int := 1024;
  input_kb CONSTANT int := 2 * pg_relation_size('shapes') / 1024;
  j record;
BEGIN
  CALL use_workers(workers);
  CALL use_memory(limit_kb || 'kB');
  FOR j IN SELECT format('%s, %s workers, %s kB: ', name, workers, limit_kb) AS label, query, node_of(query) AS node
           FROM joins LOOP
    RETURN NEXT ok(spilled(j.node) OR workers > 0, j.label || 'spills');
    RETURN NEXT cmp_ok((j.node ->> 'Peak Memory Usage')::int, '<=', greatest(limit_kb, floor_kb), j.label || 'memory');
    RETURN NEXT cmp_ok((j.node ->> 'Disk Usage')::int, '<=', 3 * input_kb, j.label || 'disk');
  END LOOP;
END $$;

SET skewjoin.force = on;
SET enable_hashjoin = off; -- stock's would take minutes over these keys
SELECT within_limit(0, 64);
SELECT same_rows(query, name) FROM joins;
SELECT within_limit(2, 64);
ANALYZE shapes;
SELECT within_limit(0, 3000);
SELECT within_limit(2, 2000);
SELECT same_rows(query, name || ', with workers and statistics') FROM joins;

-- The one partition is shuffled again, into files that an abandoned join has to close.
CALL use_workers(0);
CALL use_memory('64kB');
SET skewjoin.partitions = 1;
SELECT same_rows('SELECT n, (SELECT count(*) FROM (SELECT a.note < b.note FROM shapes a JOIN shapes b USING (id)
                                                   LIMIT n) j)
                  FROM unnest(ARRAY[5, 30000, 50000]) n', 'a join abandoned in a reshuffled partition');
RESET skewjoin.partitions;

-- The table fills, and the input is sampled, while a batch has been handed out only in part.
CREATE TABLE compressed AS SELECT g AS id, g || repeat('x', 8000) AS note FROM generate_series(1, 9000) g;
SELECT same_rows('SELECT a.id, b.id FROM compressed a JOIN compressed b ON left(a.note, 30) = left(b.note, 30)',
                 'keys computed from large values');

-- One computed value is larger than the whole limit.
SELECT same_rows($$SELECT md5(a.huge), md5(b.huge)
                   FROM (SELECT k, repeat(note, 300) AS huge FROM wide WHERE k < 2 OFFSET 0) a
                   JOIN (SELECT k, repeat(note, 300) AS huge FROM wide WHERE k < 3 OFFSET 0) b USING (k)$$,
                 'a row larger than the limit');

SELECT * FROM finish();
ROLLBACK;
