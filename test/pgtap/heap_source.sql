-- Tuples are read straight from their pages: every layout, every state of a page, every count.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET skewjoin.force = on;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

CREATE TABLE digits AS SELECT g AS digit FROM generate_series(0, 9) g;

-- Tables of random columns: all widths and alignments; short, long, compressed and external
-- varlenas; NULLs never, seldom, often and always; columns dropped, and added with defaults.
CREATE FUNCTION pick(choices anyarray) RETURNS anyelement LANGUAGE sql
AS $$ SELECT choices[1 + floor(random() * cardinality(choices))] $$;

CREATE FUNCTION random_layout(name text, ncolumns int, altered boolean) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
  samples text[] := ARRAY[
    'g % 2 = 0', '(-g)::int2', '-g', '-g::int8', 'g::float4', 'md5(g::text)::uuid',
    'lpad(g::text, 12, ''0'')::macaddr', 'g * interval ''1 s''', 'g / 7.0', 'repeat(''x'', g % 140)',
    'ARRAY[g::int8]', 'CASE g % 300 WHEN 0 THEN noise WHEN 1 THEN repeat(''y'', 5000) ELSE '''' END'];
  columns text[] := ARRAY(SELECT 'c' || c FROM generate_series(1, ncolumns) c);
BEGIN
  EXECUTE format(
    'CREATE TABLE %I AS SELECT %s, g %% 10 AS digit FROM generate_series(1, 1300) g,
       (SELECT string_agg(md5(i::text), '''') FROM generate_series(1, 200) i) n(noise)', name,
    (SELECT string_agg(format('CASE WHEN random() >= %s THEN %s END AS %s',
                              pick('{0, 0, 0, 0.001, 0.5, 1}'::float8[]), pick(samples), c), ', ')
     FROM unnest(columns) c));
  IF altered THEN
    EXECUTE format(
      'ALTER TABLE %I DROP c1, ADD a1 int2 DEFAULT -4, ADD a2 text DEFAULT ''old'', ADD a3 int8;
       UPDATE %1$I SET a1 = NULL, a2 = ''new'', a3 = 1 WHERE random() < 0.1', name);
    columns := columns[2:] || '{a1, a2, a3}';
  END IF;
  RETURN NEXT same_rows(format('SELECT * FROM %I JOIN digits USING (digit)', name),
                        name || ': every column');
  FOR nquals IN 1 .. 3 LOOP
    RETURN NEXT same_rows(
      format('SELECT %s, %s, %s FROM %I JOIN digits USING (digit) WHERE %s',
             pick(columns) || ' AS x', pick(columns) || ' AS y', pick(columns) || ' AS z', name,
             (SELECT string_agg(format('coalesce(hashtext(%s::text), 0) %% 3 <> 1', pick(columns)),
                                ' AND ') FROM generate_series(1, nquals))),
      format('%s: columns loaded after %s conditions', name, nquals));
  END LOOP;
END $$;

SELECT setseed(0.25) \gset
SELECT random_layout('layout_' || n, ncolumns, n % 2 = 0)
FROM unnest('{2, 2, 4, 4, 6, 6, 7, 7, 8, 9, 15, 17, 70}'::int[]) WITH ORDINALITY t(ncolumns, n);

-- Tuples with no data at all, the last of which ends where its page does.
CREATE TABLE blank (a text, b int8, digit int);
INSERT INTO blank SELECT NULL, NULL, NULL FROM generate_series(1, 600);
INSERT INTO blank VALUES ('a', 1, 1);
SELECT same_rows('SELECT * FROM blank LEFT JOIN digits USING (digit)', 'rows of nothing but NULLs');

CREATE TABLE events AS SELECT g AS id, g % 10 AS digit FROM generate_series(1, 20000) g;
\set events 'SELECT id FROM events JOIN digits USING (digit)'
DELETE FROM events WHERE id BETWEEN 2000 AND 15000;
SELECT same_rows(:'events', 'more pages with no visible row than a batch may pin');
SAVEPOINT undone;
UPDATE events SET id = -id WHERE id % 3 = 0;
ROLLBACK TO undone;
UPDATE events SET id = id + 50000 WHERE id % 7 = 0;
SELECT count(*) FROM (SELECT FROM events WHERE id % 5 = 0 FOR SHARE) locked \gset
SELECT same_rows(:'events', 'updated, locked and rolled-back rows');

-- A cursor stops in the middle of a page, which then gains rows that it must not see.
CREATE TABLE growing WITH (fillfactor = 50) AS
SELECT g AS id, g % 10 AS digit FROM generate_series(1, 5000) g;
CREATE FUNCTION sum_while_updating() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  rows CURSOR FOR SELECT id FROM growing JOIN digits USING (digit);
  total bigint := 0;
BEGIN
  FOR r IN rows LOOP
    IF total = 0 THEN
      UPDATE growing SET id = 0;
    END IF;
    total := total + r.id;
  END LOOP;
  RETURN total;
END $$;
ANALYZE digits, growing;
SELECT ok(plans_node('SELECT id FROM growing JOIN digits USING (digit)'), 'the cursor has the node');
SELECT is(sum_while_updating(), 5000 * 5001 / 2::bigint, 'it keeps to its snapshot');

-- The scan's node is never run, yet reads as if it had been.
CREATE FUNCTION scan_figures(query text, enabled boolean) RETURNS jsonb
LANGUAGE plpgsql SET skewjoin.enabled = on AS $$
DECLARE
  returned bigint := pg_stat_get_xact_tuples_returned('events'::regclass);
  scans bigint := pg_stat_get_xact_numscans('events'::regclass);
  scan jsonb;
BEGIN
  PERFORM set_config('skewjoin.enabled', enabled::text, true);
  scan := jsonb_path_query_first(plan_of(query, 'ANALYZE, BUFFERS'),
                                 'strict $.** ? (@."Relation Name" == "events")');
  RETURN jsonb_build_array(scan -> 'Actual Rows', scan -> 'Actual Loops',
                           scan -> 'Rows Removed by Filter',
                           (scan -> 'Shared Hit Blocks')::int + (scan -> 'Shared Read Blocks')::int,
                           pg_stat_get_xact_tuples_returned('events'::regclass) - returned,
                           pg_stat_get_xact_numscans('events'::regclass) - scans);
END $$;
ANALYZE events;
\set filtered 'SELECT id FROM events JOIN digits USING (digit) WHERE id % 4 > 0 AND digits.digit < 2'
SELECT ok(plans_node(:'filtered'), 'the counted query has the node');
SELECT is(scan_figures(:'filtered', true), scan_figures(:'filtered', false),
          'rows, loops, removed rows, buffers and table statistics are those of a plain scan');

-- Runs of one key, as a join's output has them, next to NULLs and keys that differ in one column.
CREATE TABLE labels AS
SELECT g % 10 AS digit, CASE WHEN g % 7 > 0 THEN repeat('k', g % 40) END AS label, g % 3 AS part
FROM generate_series(1, 200) g;
SET skewjoin.preaggregate = off;
SELECT same_rows('SELECT l.label, l.part, sum(l.part * g.id) FROM labels l JOIN events g USING (digit)
                  GROUP BY 1, 2', 'repeated keys are grouped', 'SkewAggregate');
CREATE TABLE sorted AS SELECT nullif(g / 30 % 3, 0) AS part, nullif(g / 100 % 2, 1) AS flag
FROM generate_series(0, 4999) g;
SELECT same_rows('SELECT part, flag, count(*) FROM sorted GROUP BY 1, 2',
                 'a run ends where NULLs begin', 'SkewAggregate');

-- NULL is hashed as this integer is.
CREATE TABLE lookalikes AS
SELECT (ARRAY[x'FE5A3C96D1B487FF'::int8, NULL, g / 100])[1 + g % 3] AS k, g % 2 AS flag
FROM generate_series(1, 3000) g;
SELECT same_rows(format('SELECT %s, count(*) FROM lookalikes GROUP BY %1$s', keys),
                 'NULL is not the integer with its hash: ' || keys, 'SkewAggregate')
FROM unnest(ARRAY['k', 'k, flag']) keys;

SELECT * FROM finish();
ROLLBACK;
