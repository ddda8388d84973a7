-- Our nodes read HAVING, subquery scans and UNION ALL in batches, bypassing the stock nodes between.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET skewjoin.force = on;
CALL use_workers(0);

CREATE TABLE sales AS
SELECT g AS id, nullif(g % 2500, 9) AS k, g % 10 AS digit, nullif('note ' || g % 40, 'note 0') AS note
FROM generate_series(1, 6000) g;
CREATE TABLE indexed AS TABLE sales;
CREATE INDEX ON indexed (id);
CREATE TABLE digits AS SELECT g AS digit, 'digit ' || g AS name FROM generate_series(0, 7) g;
CREATE TABLE nothing (LIKE sales);
ANALYZE sales, indexed, digits, nothing;
CREATE VIEW guarded WITH (security_barrier) AS SELECT id, k, name FROM sales JOIN digits USING (digit);

-- Each gives (k, n, note).  "$1" is a constant, or a value that changes with each rescan.
CREATE TABLE inputs (name text, input text);
INSERT INTO inputs VALUES
  ('HAVING', 'SELECT k, sum(id), max(note) FROM sales GROUP BY k HAVING count(*) > 2 AND min(digit) <> $1'),
  ('a HAVING that empties batches', 'SELECT k, count(*), min(note) FROM sales GROUP BY k HAVING min(id) = 2400 + $1'),
  ('a filtered subquery',
   'SELECT k, n + 1, note FROM (SELECT note, id AS n, k, name FROM sales JOIN digits USING (digit) OFFSET 0) s
    WHERE n % 7 <> $1 AND name <> ''digit 2'''),
  ('a filtered subquery that changes inside',
   'SELECT k, n, upper(note) FROM (SELECT k, sum(id) AS n, min(note) AS note FROM sales WHERE digit <> $1
                                   GROUP BY k OFFSET 0) s WHERE n % 3 > 0'),
  ('a filtered view', 'SELECT k, id, name FROM guarded WHERE id % 7 <> $1'),
  ('a union of a scan, a join and groups',
   'SELECT k, id, note FROM sales WHERE digit = $1
    UNION ALL SELECT k, id, name FROM sales JOIN digits USING (digit) WHERE id % 5 <> $1
    UNION ALL SELECT k, id, note FROM nothing
    UNION ALL SELECT k, max(id), NULL::text FROM sales GROUP BY k HAVING sum(digit) > $1'),
  ('a union of scans and an index scan',
   'SELECT k, id, note FROM indexed WHERE id BETWEEN 100 * $1 AND 100 * $1 + 20
    UNION ALL SELECT k, id, ''all'' FROM sales UNION ALL SELECT digit, 1, name FROM digits'),
  ('a union with VALUES and a LIMIT',
   'VALUES (1, $1, ''one''), (NULL, 2, NULL) UNION ALL SELECT k, id, note FROM sales WHERE digit > 5
    UNION ALL SELECT 3, $1, ''three'' UNION ALL (SELECT k, id, note FROM indexed ORDER BY id LIMIT 10 + $1)'),
  ('a union with a member that is switched off',
   'SELECT k, id, note FROM sales WHERE $1 > 2 UNION ALL SELECT k, id, name FROM sales JOIN digits USING (digit)');

CREATE TABLE readers (name text, provider text, query text);
INSERT INTO readers VALUES
  ('groups', 'SkewAggregate', 'SELECT note, count(*) AS k, sum(n + k) AS n FROM (%s) i (k, n, note) GROUP BY note'),
  ('a join', 'SkewJoin', 'SELECT i.note, d.digit AS k, n FROM (%s) i (k, n, note) JOIN digits d ON d.digit = i.k'),
  ('a join to a larger table', 'SkewJoin',
   'SELECT i.note, s.id AS k, n FROM (%s) i (k, n, note) FULL JOIN sales s ON s.id = i.k');

CREATE TABLE queries AS
SELECT format('%s over %s', r.name, i.name) AS name, provider, format(query, input) AS changing, fixed,
       stock_outcome(fixed) AS want
FROM readers r, inputs i, replace(format(query, input), '$1', '3') fixed;

SELECT same_rows(fixed, name, provider, want) FROM queries;
SELECT same_rows(format('SELECT (SELECT ROW(count(note), sum(k), sum(n)) FROM (%s) q) FROM generate_series(2, 4) p',
                        replace(changing, '$1', 'p')), name || ', rescanned', provider)
FROM queries;
SELECT same_rows(format('SELECT (SELECT count(*) FROM (%s LIMIT p * p * p) q) FROM unnest(ARRAY[1, 30, 2, 0, 30]) p',
                        fixed), name || ', abandoned and rescanned', provider)
FROM queries WHERE name LIKE 'a join to%';

-- EXPLAIN ANALYZE

-- The rows that each node of a kind returned and removed, in all its loops.
CREATE FUNCTION figures(query text, kind text) RETURNS int[] LANGUAGE sql AS $$
  SELECT array_agg(ARRAY[(node ->> 'Actual Rows')::numeric, coalesce((node ->> 'Rows Removed by Filter')::numeric, 0),
                         (node ->> 'Actual Loops')::numeric]::int[])
  FROM jsonb_path_query(plan_of(query, 'ANALYZE, TIMING OFF'),
                        'strict $.*.** ? (@."Node Type" == $kind || @."Custom Plan Provider" == $kind)',
                        jsonb_build_object('kind', kind)) node
$$;
\set having 'SELECT sum(n) FROM (SELECT count(*) AS n FROM sales GROUP BY id % 2000 HAVING min(id) <= 300) s'
\set filtered 'SELECT sum(id) FROM (SELECT id, name FROM sales JOIN digits USING (digit) OFFSET 0) s WHERE id <= 1000'
\set union 'SELECT sum(id) FROM (SELECT id FROM sales WHERE id > 5000 UNION ALL SELECT id FROM indexed WHERE id <= 20 '
\set union :union 'UNION ALL SELECT id FROM sales JOIN digits USING (digit) UNION ALL VALUES (1), (2)) u'
SELECT ok(plan_of(query) @> '{"Custom Plan Provider": "SkewAggregate"}', 'our node reads ' || name)
FROM (VALUES ('HAVING', :'having'), ('the subquery', :'filtered'), ('the union', :'union')) q (name, query);
SELECT is(figures(:'having', 'SkewAggregate'), '{{300, 1700, 1}}', 'rows of HAVING');
SELECT is(figures(:'filtered', 'Subquery Scan'), '{{800, 4000, 1}}', 'rows of a subquery scan');
SELECT is(figures(:'filtered', 'SkewJoin'), '{{4800, 0, 1}}', 'rows of the join below it');
SELECT is(figures(:'union', 'Append'), '{{5822, 0, 1}}', 'rows of a union');
SELECT is(figures(:'union', 'Index Only Scan') || figures(:'union', 'SkewJoin') || figures(:'union', 'Values Scan'),
          '{{20, 0, 1}, {4800, 0, 1}, {2, 0, 1}}', 'rows of its members');
SELECT is(figures(format('SELECT (%s + p) FROM unnest(ARRAY[-10, 0, 10]) p', :'filtered'), 'Subquery Scan'),
          '{{800, 4000, 3}}', 'rows of a subquery scan that is rescanned');
SELECT is(figures(format('SELECT (%s HAVING sum(id + p) > 0) FROM unnest(ARRAY[1, 2]) p', :'union'), 'Append'),
          '{{5822, 0, 2}}', 'rows of a union that is rescanned');

CALL use_workers(2);
SET min_parallel_index_scan_size = 0;
SET parallel_tuple_cost = 0.01; -- so that rows are gathered above our node, not below
SELECT same_rows(fixed, name || ', with workers', provider, want) FROM queries WHERE name ~ 'over a union of';
SET parallel_leader_participation = off; -- or it would be done before the workers start
SELECT same_rows(fixed, name || ', in workers', provider, want) FROM queries;
SELECT ok(ran_in_workers(node_of(fixed, provider)), 'workers run ' || name)
FROM queries WHERE name ~ '^(groups|a join) over (HAVING|a filtered view|a union of)';
SET enable_parallel_append = off;
SELECT same_rows(fixed, name || ', in workers without Parallel Append', provider, want)
FROM queries WHERE name ~ '^(groups|a join) over a union';
RESET enable_parallel_append;
SELECT same_rows(format('SELECT count(*) FROM (%s LIMIT 5) q', fixed), name || ', abandoned by workers', provider)
FROM queries WHERE name ~ 'larger table over a union of';

SELECT * FROM finish();
ROLLBACK;
