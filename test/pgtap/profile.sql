-- profile summarizes what the nodes measured.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE trips AS
SELECT i AS id, CASE WHEN i % 10 < 8 THEN 7 ELSE i % 397 END AS city FROM generate_series(1, 50000) i;
CREATE TABLE cities AS SELECT i AS city, 'city-' || i AS name FROM generate_series(0, 399) i;
ANALYZE trips, cities;
\set join 'SELECT id, name FROM trips JOIN cities USING (city)'
CALL use_workers(2);
SET LOCAL skewjoin.partitions = 8;

SET LOCAL skewjoin.strategy = shuffle;
CREATE TABLE shuffled AS SELECT * FROM skewjoin.profile(:'join');
SET LOCAL skewjoin.strategy = salt;
CREATE TABLE salted AS SELECT * FROM skewjoin.profile(:'join');

SELECT bag_has('SELECT node, metric FROM salted',
               $$SELECT 'SkewJoin 1', unnest('{task rows,task time (ms),worker rows}'::text[])$$,
               'tasks and workers are reported');
SELECT ok(bool_and(min <= p25 AND p25 <= median AND median <= p75 AND p75 <= max AND ratio >= 1),
          'the quartiles ascend')
FROM (TABLE shuffled UNION ALL TABLE salted) both_runs;
SELECT cmp_ok(ratio, '>', 10::float8, 'a shuffle leaves the hot key in one task')
FROM shuffled WHERE metric = 'task rows';
SELECT cmp_ok(ratio, '<', 2::float8, 'salt evens the tasks out') FROM salted WHERE metric = 'task rows';

SELECT is(count(DISTINCT node), 2::bigint, 'each join has its own rows')
FROM skewjoin.profile(:'join' || ' UNION ALL ' || :'join');
SET LOCAL client_min_messages = warning;
SELECT is_empty($$SELECT * FROM skewjoin.profile('TABLE cities')$$, 'a plan without our nodes has none');
SELECT lives_ok(format('SELECT * FROM skewjoin.profile(%L)', :'join' || ' LIMIT ' || n),
                'a join that is stopped after ' || n)
FROM unnest('{0,1}'::int[]) n;

SELECT * FROM finish();
ROLLBACK;
