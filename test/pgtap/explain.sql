-- EXPLAIN in every format, before and after running, with keys that need quoting.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

\set hot '<a href="x">&''\\'
CREATE TABLE visits AS
SELECT g AS id, CASE WHEN g % 10 < 8 THEN :'hot' ELSE 'page ' || g % 500 END AS page FROM generate_series(1, 20000) g;
CREATE TABLE pages AS SELECT DISTINCT page FROM visits;
ANALYZE visits, pages;

\set join 'SELECT id FROM visits LEFT JOIN pages USING (page)'

CREATE FUNCTION explained(query text, options text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  line text;
  lines text[];
BEGIN
  FOR line IN EXECUTE format('EXPLAIN (%s) %s', options, query) LOOP
    lines := lines || line;
  END LOOP;
  RETURN array_to_string(lines, E'\n');
END $$;

SET skewjoin.strategy = salt;
CALL use_workers(2);

SELECT is(array(SELECT field FROM unnest(fields) field WHERE strpos(plan, replace(field, ' ', space)) = 0), '{}',
          format('%s has every field', format))
FROM (VALUES ('TEXT', ' '), ('JSON', ' '), ('YAML', ' '), ('XML', '-')) formats (format, space),
     explained(:'join', 'ANALYZE, VERBOSE, FORMAT ' || format) plan,
     CAST('{SkewJoin, Strategy, Hot Keys, Partitions, Partition Ratio, Task Ratio, Peak Memory Usage,
            Disk Usage, Participant Rows}' AS text[]) fields;
SELECT ok(strpos(explained(:'join', 'ANALYZE, VERBOSE, FORMAT XML'), '<a href') = 0, 'XML escapes a key');

CREATE TABLE ran AS SELECT node_of(:'join') AS node;
SELECT is(node ->> 'Join Type', 'Left', 'the join type') FROM ran;
SELECT is(node -> 'Hot Keys', '1', 'the number of hot keys') FROM ran;
SELECT is(node #>> '{Hot Key List, 0, Key}', :'hot', 'JSON has the hot key as it is') FROM ran;
SELECT is(node #> '{Hot Key List, 0, Build Rows}', '1', 'its build rows') FROM ran;
SELECT ok((node #>> '{Hot Key List, 0, Probe Rows}')::int BETWEEN 15000 AND 17000, 'its probe rows') FROM ran;
SELECT cmp_ok((node ->> 'Partition Ratio')::float8, '>', (node ->> 'Task Ratio')::float8 * 5, 'the ratio before and after')
FROM ran;
SELECT ok(abs((child ->> 'Actual Rows')::numeric * (child ->> 'Actual Loops')::numeric - 20000) < 3,
          'the scan counts the rows that were read as batches')
FROM ran, jsonb_array_elements(node -> 'Plans') child WHERE child ->> 'Relation Name' = 'visits';

SELECT ok(NOT node ? 'Hot Key List', 'no key is named without VERBOSE') FROM nodes_of(plan_of(:'join', 'ANALYZE')) node;
SELECT ok(NOT node ?| '{Hot Keys, Task Ratio, Disk Usage}', 'nothing is measured without ANALYZE')
FROM nodes_of(plan_of(:'join', 'VERBOSE')) node;
SELECT is(node_of(:'join' || ' LIMIT 0') -> 'Actual Loops', '0', 'a node that never ran');
SELECT is(jsonb_typeof(node_of(:'join' || ' WHERE id < 0') -> 'Task Ratio'), 'number', 'an empty join has a plain ratio');

CALL use_workers(0);
SELECT is((child ->> 'Rows Removed by Filter')::int, 15000, 'the scan counts the rows that its filter removed')
FROM jsonb_array_elements(node_of(:'join' || ' WHERE id % 4 = 0') -> 'Plans') child WHERE child ->> 'Relation Name' = 'visits';

SELECT * FROM finish();
ROLLBACK;
