-- Under ORDER BY ... LIMIT the nodes drop rows that the Sort would, and no others.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET skewjoin.force = on;
CALL create_collations();

CREATE TABLE kinds AS SELECT g AS kind, 'kind ' || g AS name FROM generate_series(0, 9) g;
CREATE TABLE items AS
SELECT g AS id, g % 10 AS kind, hashint4(g) % 500 AS tied, nullif(hashint4(g), hashint4(g / 400 * 400)) AS seldom_null,
       CASE WHEN g % 2000 = 0 THEN g END AS mostly_null, round(hashint4(g) / 7.0, g % 3) AS price,
       CASE WHEN g % 3000 = 0 THEN 'NaN' ELSE hashint4(g)::float4 END AS weight,
       CASE WHEN g % 2 = 0 THEN upper(md5(g::text)) ELSE md5(g::text) END COLLATE english AS code
FROM generate_series(1, 12000) g;
ANALYZE kinds, items;

CREATE FUNCTION dropped(query text, provider text DEFAULT 'SkewJoin') RETURNS int
LANGUAGE sql AS $$ SELECT (node_of(query, provider) ->> 'Rows Removed by Limit')::int $$;

CREATE FUNCTION check_orders(workers int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  ordering text;
  query text;
BEGIN
  CALL use_workers(workers);
  FOREACH ordering IN ARRAY ARRAY['id', 'id DESC', 'tied', 'seldom_null DESC', 'seldom_null NULLS FIRST',
                                  'seldom_null DESC NULLS LAST', 'price * 3 DESC', 'weight DESC', 'code',
                                  'code COLLATE "C" DESC'] LOOP
    query := format('SELECT id, name FROM items JOIN kinds USING (kind) ORDER BY %s, id LIMIT 50 OFFSET 20', ordering);
    RETURN NEXT is(rows_in_order(query, true), rows_in_order(query, false), format('%s, %s workers', ordering, workers));
    RETURN NEXT cmp_ok(dropped(query), '>', 6000, 'most rows are dropped');
  END LOOP;
END $$;

-- Run as a statement of its own: only the query's outermost ORDER BY is used.
CREATE FUNCTION rows_in_order(query text, enabled boolean) RETURNS text[]
LANGUAGE plpgsql SET skewjoin.enabled = on AS $$
DECLARE
  lines text[];
BEGIN
  PERFORM set_config('skewjoin.enabled', enabled::text, true);
  EXECUTE format('CREATE TEMP TABLE ordered AS %s', query);
  SELECT array_agg(o::text ORDER BY ctid) INTO lines FROM ordered o;
  DROP TABLE ordered;
  RETURN lines;
END $$;

SELECT check_orders(2);
SELECT check_orders(0);

SELECT is(rows_in_order(query, true), rows_in_order(query, false), description)
FROM (VALUES
  ('SELECT id FROM items JOIN kinds USING (kind) ORDER BY mostly_null, id LIMIT 30', 'fewer keys than the limit'),
  ('SELECT tied FROM items JOIN kinds USING (kind) ORDER BY tied FETCH FIRST 5 ROWS WITH TIES', 'WITH TIES'),
  ('SELECT DISTINCT ON (tied) id FROM items JOIN kinds USING (kind) ORDER BY tied, id LIMIT 40', 'DISTINCT ON'),
  ('SELECT count(*) OVER (ORDER BY tied) FROM items JOIN kinds USING (kind) ORDER BY tied LIMIT 40', 'a window'),
  ('SELECT id % 5000, sum(price) FROM items GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10', 'groups')
) t (query, description);
SELECT cmp_ok(dropped('SELECT id % 5000, sum(price) FROM items GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10', 'SkewAggregate'),
              '>', 4000, 'most groups are dropped');

-- The keys that are kept for comparison would take more memory than they may.
CREATE TABLE long_items (id int, kind int, body text);
ALTER TABLE long_items ALTER body SET STORAGE PLAIN;
INSERT INTO long_items SELECT g, g % 10, repeat(md5(g::text), 100) FROM generate_series(1, 1500) g;
\set long 'SELECT id FROM long_items JOIN kinds USING (kind) ORDER BY body LIMIT 500'
SELECT is(rows_in_order(:'long', true), rows_in_order(:'long', false), 'long keys');
SELECT is(dropped(:'long'), 0, 'none of them is dropped');

SELECT * FROM finish();
ROLLBACK;
