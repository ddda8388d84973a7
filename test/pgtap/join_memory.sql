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

-- Serial keys take a bit and a half each, and these columns three bytes.  A hash table would take many times the limit.
CREATE TABLE serials AS SELECT g - 1000 AS k, g % 200 AS grade, 'region ' || g % 9 AS region FROM generate_series(1, 300000) g;
CREATE TABLE visits AS SELECT g * 7 % 310000 - 2000 AS k, g % 50 AS day FROM generate_series(1, 330000) g;
ALTER TABLE serials ALTER k SET (n_distinct = -1);
ANALYZE serials, visits;
RESET enable_hashjoin;
CALL use_memory('3MB');

CREATE TABLE serial_joins (name text, query text, want text);
INSERT INTO serial_joins VALUES
  ('a join', 'SELECT sum(v.k # grade + day), max(region || day) FROM visits v JOIN serials s USING (k)'),
  ('groups of the probe side', 'SELECT day, count(*), sum(grade) FROM visits JOIN serials USING (k) GROUP BY 1'),
  ('groups of both sides', 'SELECT day, region, count(*) FROM visits JOIN serials USING (k) GROUP BY 1, 2'),
  ('an anti join', 'SELECT k FROM visits v WHERE NOT EXISTS (SELECT FROM serials s WHERE s.k = v.k)');
UPDATE serial_joins SET want = stock_outcome(query);

CREATE FUNCTION join_serials(mode text, is_broadcast boolean, names text DEFAULT '') RETURNS SETOF text LANGUAGE sql AS $$
  SELECT unnest(ARRAY[
    same_rows(query, label || 'rows', 'SkewJoin', want),
    is(ARRAY[node #>> '{Plans, 1, Relation Name}', (lower(node ->> 'Strategy') = 'broadcast')::text],
       ARRAY['serials', is_broadcast::text], label || 'strategy'),
    cmp_ok((node ->> 'Peak Memory Usage')::int, '<=', 3072, label || 'memory')])
  FROM serial_joins, format('%s, %s: ', name, mode) label, node_of(query) node WHERE name ~ names
$$;
SELECT join_serials('serial keys', true);
CALL use_workers(2);
SET parallel_leader_participation = off;
SELECT join_serials('serial keys in workers', true, 'a join|probe side');
SELECT ok(ran_in_workers(node_of(query)), 'workers join the serial keys') FROM serial_joins WHERE name = 'a join';

-- The statistics still promise unique keys.  One repeat makes the table need eight more bytes a row.
INSERT INTO serials VALUES (5, 1, 'region 1');
UPDATE serial_joins SET want = stock_outcome(query) WHERE name = 'a join';
SELECT join_serials('a repeated key in workers', false, 'a join');
CALL use_workers(0);
SELECT join_serials('a repeated key', false, 'a join');
SELECT join_serials('a repeated key that is only looked for', true, 'anti');

-- Only multiplied rows are pre-aggregated, so every batch meets a hot key among the serial ones.
INSERT INTO serials SELECT 5, g, 'region 2' FROM generate_series(1, 100) g;
CALL use_memory('6MB');
\set fanned 'SELECT day, count(*), sum(grade) FROM visits v JOIN serials s ON s.k = CASE day WHEN 0 THEN 5 ELSE v.k END GROUP BY 1'
SELECT same_rows(:'fanned', 'serial keys are pre-aggregated by a probe-side key', 'SkewAggregate');
SELECT unnest(ARRAY[
  cmp_ok((node ->> 'Rows Before Pre-aggregation')::int, '>', 500000, 'most pairs are never made'),
  is(node #>> '{Plans, 0, Strategy}', 'broadcast', 'the join is a broadcast'),
  cmp_ok(greatest((node ->> 'Peak Memory Usage')::int, (node #>> '{Plans, 0, Peak Memory Usage}')::int), '<=', 6144,
         'both nodes stay within the limit')])
FROM node_of(:'fanned', 'SkewAggregate') node;

SELECT * FROM finish();
ROLLBACK;
