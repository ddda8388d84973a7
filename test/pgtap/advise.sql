-- advise ranks the fixes by what it measures, and its SQL runs and keeps the answer.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE "Hot ""Facts""" AS
SELECT g AS id, CASE WHEN g % 10 < 6 THEN E'it''s\\\n' ELSE 'k' || g % 5000 END AS "The Key", g % 5000 AS even,
       CASE WHEN g % 2 = 0 THEN -1 ELSE g END AS parent
FROM generate_series(1, 20000) g;
CREATE VIEW facts AS SELECT id, "The Key" AS k, even, parent FROM "Hot ""Facts""";
CREATE TABLE dims AS
SELECT g AS id, CASE WHEN g = 0 THEN E'it''s\\\n' ELSE 'k' || g END AS k, g % 4 AS zone FROM generate_series(0, 4999) g;
ANALYZE "Hot ""Facts""", dims;

CREATE FUNCTION fixes(query text) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce(string_agg(fix, ', ' ORDER BY rank), '') FROM skewjoin.advise(query) WHERE applies AND fix <> 'planner'
$$;
CREATE FUNCTION reason(query text, wanted text) RETURNS text LANGUAGE sql
AS $$ SELECT reason FROM skewjoin.advise(query) WHERE fix = wanted $$;

-- Apply a piece of advice, and undo any setting that it makes.
CREATE FUNCTION keeps_answer(query text, advice text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  same boolean;
BEGIN
  EXECUTE advice;
  same := outcome(query) = stock_outcome(query) AND outcome(query) NOT LIKE 'ERROR%';
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
  RETURN same;
END $$;

CREATE TABLE cases (memory text, query text, want text);
INSERT INTO cases VALUES
  ('4MB', 'SELECT count(*) FROM facts JOIN dims USING (k)', 'pre-aggregate, broadcast, salt'),
  ('4MB', 'SELECT sum(f.id * d.id) FROM facts f JOIN dims d USING (k)', 'broadcast, salt'),
  ('4MB', 'SELECT count(*) FROM facts f JOIN dims d ON f.k = d.k AND f.id > d.id', 'broadcast, salt'),
  ('64kB', 'SELECT f.id, zone FROM facts f JOIN dims USING (k)', 'isolate, salt, adaptive, layout'),
  ('64kB', 'SELECT f.id FROM facts f JOIN facts p ON p.id = f.parent', 'isolate, adaptive, layout'),
  ('4MB', 'SELECT k, count(*) FROM facts GROUP BY k', 'group by'),
  ('4MB', 'SELECT rank() OVER (PARTITION BY k ORDER BY id) FROM facts', 'window'),
  ('4MB', 'SELECT zone, count(*) FROM facts f JOIN dims d ON d.id = f.even GROUP BY zone', ''),
  ('64kB', 'SELECT * FROM facts f JOIN dims d ON d.id = f.even', ''),
  ('4MB', 'SELECT count(*) FROM facts f JOIN dims d ON d.id = f.even % 3', ''),
  ('4MB', 'SELECT 1', '');
CREATE FUNCTION check_case(c cases) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  CALL use_memory(c.memory);
  RETURN NEXT is(fixes(c.query), c.want, format('in %s, %s', c.memory, c.query));
  RETURN QUERY SELECT ok(keeps_answer(c.query, sql), format('the SQL for %s keeps the answer', fix))
               FROM skewjoin.advise(c.query) WHERE sql IS NOT NULL;
  RETURN QUERY SELECT ok(NOT bool_or(applies) AND bool_or(rank = 1 AND reason LIKE 'nothing to do%'), 'nothing to do')
               FROM skewjoin.advise(c.query) HAVING c.want = '';
END $$;
SELECT check_case(cases) FROM cases;

\set join 'SELECT * FROM facts JOIN dims USING (k)'
SELECT is(reason(:'join', 'salt'), $$key "it's\\\n" gives 60% of the output$$,
          'a reason is measured, and quotes the key on one line');
SELECT matches(reason('SELECT FROM facts f JOIN dims d ON d.id = f.even JOIN dims e ON e.k = f.k', 'salt'), '^join 2: ',
               'the worst of several joins is named');
SELECT is(reason('SELECT FROM facts f LEFT JOIN facts p ON p.id = f.parent', 'layout'),
          'placeholder "-1" holds 50% of the left side; leaving those rows out would change the answer',
          'it warns against a filter that changes the answer');

SET skewjoin.force = on;
SELECT matches(reason(:'join', 'planner'), 'the plan uses SkewJoin', 'it says that the node is used');
SELECT matches(reason(:'join' || ' WHERE facts.id + dims.id > random()', 'planner'), 'declined .*because .*volatile',
               'it says why the node declined');
SET skewjoin.enabled = off;
SELECT is(reason(:'join', 'planner'), 'skewjoin.enabled is off', 'it says that skewjoin is off');
RESET skewjoin.enabled;
RESET skewjoin.force;
CREATE INDEX ON dims (id);
SELECT matches(reason('SELECT * FROM dims a JOIN dims b ON b.id = a.zone WHERE a.id = 1', 'planner'), 'not chosen.*cost',
               'it says that the node lost on cost');

SELECT * FROM finish();
ROLLBACK;
