-- survey finds skewed keys from statistics.  The tables are small enough for ANALYZE to be exact.
BEGIN;
SELECT no_plan();
SET LOCAL client_min_messages = warning;

CREATE SCHEMA "My ""Shop";
SET LOCAL search_path = "My ""Shop", public;
CREATE TABLE orders AS
SELECT i AS number, CASE WHEN i % 10 < 6 THEN 7 ELSE i END AS tenant_id, i % 100 > 0 AS paid,
       CASE WHEN i % 10 < 7 THEN NULL ELSE i END AS coupon,
       CASE WHEN i % 2 = 0 THEN E'it''s\\\n' ELSE i::text END AS "Odd, name",
       CASE WHEN i % 4 = 0 THEN ARRAY[1, 2] ELSE ARRAY[i] END AS tags, '{}'::json AS document
FROM generate_series(1, 1000) i;
SELECT is_empty('SELECT * FROM skewjoin.survey()', 'there is nothing before ANALYZE');
ANALYZE orders;

SELECT results_eq(
  $$SELECT key COLLATE "default", top_value, top_share, null_share, ratio FROM skewjoin.survey('"My ""Shop"')$$,
  $$VALUES ('coupon', NULL, 0.001::float8, 0.7::float8, 19.67::float8),
           ('tenant_id', '7', 0.601, 0, 13.05),
           ('"Odd, name"', E'it''s\\\n', 0.5, 0, 9),
           ('tags', '{1,2}', 0.25, 0, 3.67),
           ('number', NULL, 0.001, 0, 1.01),
           ('paid', 't', 0.99, 0, 793)$$,
  'hashable columns by skew, likely keys before flags');
SELECT bag_eq('SELECT DISTINCT relation FROM skewjoin.survey()', $$VALUES ('orders'::regclass)$$,
              'by default every schema but the system''s is read');
SELECT is_empty($$SELECT * FROM skewjoin.survey(' PUBLIC ')$$, 'a schema is named as in SQL');
SELECT is(count(*), 6::bigint, 'relation and key can be passed on')
FROM skewjoin.survey() s, skewjoin.bucket_sql(s.relation, s.key, 1) WHERE step = 1;

CREATE TABLE events (device_id int, day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
INSERT INTO events SELECT 5, i % 2 + 1 FROM generate_series(1, 100) i;
ANALYZE events_1, events_2;
PREPARE devices AS SELECT relation::text, ratio::text FROM skewjoin.survey() WHERE key = 'device_id';
SELECT bag_eq('devices', $$VALUES ('events_1', 'Infinity'), ('events_2', 'Infinity')$$,
              'partitions stand in for a parent without statistics');
ANALYZE events;
SELECT bag_eq('devices', $$VALUES ('events', 'Infinity')$$, 'and then give way to it');

SELECT throws_ok($$SELECT skewjoin.survey('nope')$$, '3F000',
                 'invalid schema "nope": schema "nope" does not exist', 'an unknown schema is an error');

SELECT * FROM finish();
ROLLBACK;
