-- Every join type, with either side hashed, over keys that are hot on one side or both.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

-- Key 1 is hot in "large", 2 in "small" and 3 in both; 4 and 5 are hot and match nothing.
-- Either table is wider than the smallest memory limit, and so is key 2.
CREATE TABLE large AS
SELECT g AS id, g % 10 AS v, repeat('l', 150) || g AS note,
       CASE WHEN g <= 5000 THEN 1 WHEN g <= 5002 THEN 2 WHEN g <= 5100 THEN 3 WHEN g <= 7000 THEN 4
            WHEN g > 9000 THEN g END AS k
FROM generate_series(1, 16000) g;
CREATE TABLE small AS
SELECT g AS id, g % 9 AS v, repeat('s', 300) || g AS note,
       CASE WHEN g <= 4000 THEN 2 WHEN g <= 4002 THEN 1 WHEN g <= 4100 THEN 3 WHEN g <= 4600 THEN 5
            WHEN g > 5000 THEN g * 3 - 1000 END AS k
FROM generate_series(1, 6000) g;
ANALYZE large, small;

CREATE TABLE joins AS
SELECT format('%s join%s', kind, label) AS name, format(shape, 'a.k = b.k' || condition) AS query
FROM (SELECT kind, 'SELECT a.id, b.id, a.note < b.note FROM large a ' || kind || ' JOIN small b ON %s'
      FROM unnest('{inner, left, right, full}'::text[]) kind
      UNION ALL
      SELECT format('%s %s', a, kind),
             format('SELECT id, length(note) FROM %s a WHERE %s (SELECT FROM %s b WHERE %%s)', a, test, b)
      FROM (VALUES ('semi', 'EXISTS'), ('anti', 'NOT EXISTS')) tests (kind, test),
           (VALUES ('large', 'small'), ('small', 'large')) sides (a, b)) shapes (kind, shape),
     (VALUES ('', ''), (' with a condition', ' AND (a.v + b.v) % 7 = 3 AND a.v > 1')) conditions (label, condition);

-- Successive joins take turns at the four ways to run, so each strategy meets them all.
CREATE FUNCTION each_join() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  j record;
  strategy text;
  turn int;
BEGIN
  FOR j IN SELECT *, stock_outcome(query) AS want, row_number() OVER () AS n FROM joins LOOP
    turn := j.n;
    FOREACH strategy IN ARRAY strategies() LOOP
      turn := turn + 1;
      CALL use_workers(turn % 2 * 2);
      CALL use_memory(CASE WHEN turn % 4 < 2 THEN '64kB' ELSE '16MB' END);
      PERFORM set_config('skewjoin.strategy', strategy, false);
      RETURN NEXT same_rows(j.query, format('%s: %s, %s workers, %s', j.name, strategy, turn % 2 * 2,
                                            current_setting('work_mem')), want => j.want);
    END LOOP;
  END LOOP;
END $$;

SET skewjoin.force = on;
SET enable_nestloop = off;
SELECT each_join();

RESET skewjoin.strategy;
CALL use_workers(2);
CALL use_memory('64kB');
SELECT ok(ran_in_workers(node) AND spilled(node), format('the %s runs in workers and spills', name))
FROM joins, node_of(query) node WHERE name ~ '^(inner|left|right|full) join$';

RESET enable_nestloop;
SELECT same_rows(query, name) FROM (VALUES
  ('a join left without a key', 'SELECT a.id, b.id FROM large a JOIN small b ON a.k = b.k AND a.k = 3'),
  ('a left join on one key', 'SELECT a.id, b.id FROM large a LEFT JOIN small b ON a.k = b.k WHERE a.k = 4'),
  ('a filter after NULL extension',
   'SELECT a.id, b.id FROM large a LEFT JOIN small b USING (k) WHERE coalesce(b.v, 0) = a.v'),
  ('an equality that is a filter, not a key',
   'SELECT a.id, b.id FROM large a FULL JOIN small b USING (k) WHERE coalesce(a.v, 0) = coalesce(b.v, 0)'),
  ('a key expression that is also an output',
   'SELECT a.id, coalesce(b.k, 0) FROM large a LEFT JOIN small b ON a.id + 1 = coalesce(b.k, 0)'),
  ('a constant on the nullable side',
   'SELECT a.id, b.one FROM large a LEFT JOIN (SELECT k, 1 AS one FROM small) b USING (k)'),
  ('a range whose bound overflows in rows that an earlier condition rejects',
   'SELECT a.id, b.id FROM large a JOIN small b ON a.k = b.k AND a.v * 9 + b.v < 1 AND a.v * 1000000000 + 0 * a.id <= b.v * 1000000000 + 0 * b.id'),
  ('a merged column', 'SELECT k FROM large FULL JOIN small USING (k)'),
  ('no output column', 'SELECT FROM large JOIN small USING (k)'),
  ('IN over duplicates', 'SELECT id FROM large WHERE k IN (SELECT k FROM small)'),
  ('an empty hashed side', 'SELECT a.id, b.id FROM large a FULL JOIN (SELECT * FROM small WHERE v < 0) b USING (k)'),
  ('an empty probe side', 'SELECT a.id, b.id FROM (SELECT * FROM large WHERE v + 1 > v + 2) a FULL JOIN small b USING (k)'),
  ('outer joins in a chain',
   'SELECT a.id, b.id, c.id FROM large a LEFT JOIN small b ON a.k = b.id LEFT JOIN small c ON b.id = c.id
    FULL JOIN large d ON d.id = c.k')) t (name, query);

SELECT same_rows(query, name, NULL) FROM (VALUES
  ('NOT IN with a NULL', 'SELECT id FROM large WHERE k NOT IN (SELECT k FROM small WHERE id > 4990)'),
  ('a condition with no column',
   'SELECT a.id FROM large a LEFT JOIN small b ON a.k = b.k AND now() < ''2000-01-01'' WHERE b.id IS NULL'),
  ('a filter with no column',
   'SELECT a.id FROM large a JOIN small b USING (k) WHERE EXISTS (SELECT FROM small WHERE v < 0)'),
  ('a subquery in the condition',
   'SELECT a.id FROM large a JOIN small b ON a.k = b.k AND a.v + b.v = (SELECT max(g) FROM generate_series(1, a.v) g)'))
  t (name, query);

SELECT * FROM finish();
ROLLBACK;
