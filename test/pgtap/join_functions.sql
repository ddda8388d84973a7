-- salted_join, isolated_join and broadcast_join give the rows of the join that they stand for.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE TABLE a AS
SELECT i AS id, CASE WHEN i % 10 < 7 THEN 7 ELSE nullif(i % 40, 9) END AS k, i % 3 AS part
FROM generate_series(1, 2000) i;
CREATE TABLE b AS
SELECT i AS id, nullif(i % 30 + 5, 6)::bigint AS k, i % 2 AS part, 'b' || i AS name
FROM generate_series(1, 90) i;
CREATE VIEW b_view AS SELECT k, coalesce(name, 'none') AS name, 1 AS one FROM b WHERE id > 10;
ANALYZE a, b;

CREATE TABLE functions (function, strategy) AS
VALUES ('salted_join', 'salt'), ('isolated_join', 'isolate'), ('broadcast_join', 'broadcast');
CREATE TABLE kinds (kind, plain) AS
SELECT kind, format('SELECT a, b FROM a %s JOIN b ON a.k = b.k', kind)
FROM unnest('{inner,left,right,full}'::text[]) kind
UNION ALL VALUES ('semi', 'SELECT a, NULL FROM a WHERE k IN (SELECT k FROM b)'),
                 ('anti', 'SELECT a, NULL FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k)');

CREATE FUNCTION stands_for(query text, plain text, description text, provider text DEFAULT 'SkewJoin')
RETURNS text LANGUAGE sql AS $$ SELECT same_rows(query, description, provider, stock_outcome(plain)) $$;

CREATE FUNCTION is_inlined(query text) RETURNS boolean
LANGUAGE sql AS $$ SELECT plan_of(query)::text NOT LIKE '%Function Scan%' $$;

-- Every kind, in workers
CALL use_workers(2);
SELECT unnest(ARRAY[stands_for(query, plain, format('%s, %s', function, kind)),
                    is(node ->> 'Strategy', strategy, format('%s, %s: its strategy runs', function, kind)),
                    ok(ran_in_workers(node), format('%s, %s: in workers', function, kind))])
FROM functions, kinds,
     format('SELECT * FROM skewjoin.%s(NULL::a, NULL::b, ''k'', %L)', function, kind) query,
     node_of(query) node;

SELECT stands_for(format('SELECT * FROM skewjoin.%s(NULL::a, NULL::b, (SELECT ''k''), %L)', function, kind),
                  plain, format('%s, %s, with an argument that is not constant', function, kind), NULL)
FROM functions, kinds;
CALL use_workers(0);

-- Inlining
\set call 'skewjoin.salted_join(NULL::a, NULL::b, ''k'')'
\set plain 'a JOIN b ON a.k = b.k'
\set narrow 'SELECT (r).name FROM ' :call ' WHERE (l).id < 10'
SELECT ok(plan_of(:'narrow') @? '$.** ? (@."Relation Name" == "a").Filter', 'a filter reaches the scan');
SELECT doesnt_match(plan_of(:'narrow', 'VERBOSE')::text, '\.\*', 'no whole row is built');
SELECT doesnt_match(plan_of($$SELECT (r).name FROM skewjoin.salted_join(NULL::a, NULL::b_view, 'k', 'left')$$,
                            'VERBOSE')::text, 'ROW\(', 'nor is a null-extended view''s');
SELECT stands_for('SELECT (r).name, count(*) FROM ' || :'call' || ' GROUP BY 1',
                  'SELECT name, count(*) FROM ' || :'plain' || ' GROUP BY 1', 'an aggregate above');
SELECT ok(NOT is_inlined($$SELECT * FROM skewjoin.salted_join(NULL::a, NULL::b, (SELECT 'k'))$$),
          'a call with a subquery as argument is a function scan');

SELECT stands_for(format(shape, :'call'), format(shape, '(SELECT a AS l, b AS r FROM ' || :'plain' || ')'),
                  description, provider)
FROM (VALUES
  ('SELECT j FROM %s j', 'the whole row', 'SkewJoin'),
  ('SELECT (l).*, (r).* FROM %s j', 'every field', 'SkewJoin'),
  ('SELECT (x).id, (y).name FROM %s j (x, y)', 'column aliases', 'SkewJoin'),
  ('SELECT (l).k, count(*) FROM %s j GROUP BY l', 'grouping by a row', 'SkewJoin'),
  ('SELECT (l).k, (r).id, count(*) FROM %s j GROUP BY ROLLUP (1, 2)', 'grouping sets', 'SkewJoin'),
  ('WITH w AS MATERIALIZED (SELECT * FROM %s j) SELECT (l).id FROM w', 'in a CTE', 'SkewJoin'),
  ('SELECT id FROM b WHERE id IN (SELECT (r).id FROM %s j)', 'in a sublink', 'SkewJoin'),
  ('SELECT (l).id FROM %1$s j UNION ALL SELECT (r).id FROM %1$s j', 'in a union', 'SkewJoin'),
  ('SELECT (l).id FROM %1$s j EXCEPT SELECT (r).id FROM %1$s j', 'in a set operation', 'SkewJoin'),
  ('SELECT (x.l).id, (y.r).id FROM %1$s x JOIN %1$s y ON (x.l).id = (y.l).id + 1', 'twice', 'SkewJoin'),
  ('SELECT b.id, (l).id, r IS NULL FROM b LEFT JOIN %s j ON (l).id = b.id', 'below an outer join', 'SkewJoin'),
  ('SELECT (SELECT max(id) FROM b WHERE id < (l).k) FROM %s j', 'used by a subquery', 'SkewJoin'),
  ('SELECT (l).id, (r).id FROM %s j WHERE (l).k = 7', 'one key only', NULL)
) shapes (shape, description, provider);

SELECT stands_for(query, 'SELECT a, b FROM ' || :'plain', description, NULL)
FROM (VALUES
  ('SELECT l, r FROM ' || :'call' || ' WITH ORDINALITY', 'WITH ORDINALITY'),
  ('SELECT (j).* FROM (SELECT ' || :'call' || ' AS j) s', 'in the select list'),
  ($$SELECT l, r FROM (VALUES ('k')) v (key), skewjoin.salted_join(NULL::a, NULL::b, key)$$,
   'a lateral argument')) calls (query, description);

PREPARE by_kind (text) AS SELECT count(*) FROM skewjoin.salted_join(NULL::a, NULL::b, 'k', $1);
SELECT ok(is_inlined('EXECUTE by_kind (''left'')'), 'a custom plan''s parameters count as constants');
SET LOCAL plan_cache_mode = force_generic_plan;
SELECT results_eq(format('EXECUTE by_kind (%L)', kind), format('SELECT count(*) FROM (%s) s', plain),
                  'a generic plan, ' || kind)
FROM kinds WHERE kind IN ('left', 'anti');
RESET plan_cache_mode;

-- The pin belongs to one join, and yields to the master switch.
SELECT is(ARRAY(SELECT n ->> 'Strategy' FROM nodes_of(plan_of(
            'SELECT (l).id FROM ' || :'call' || $$ UNION ALL
             SELECT (l).id FROM skewjoin.isolated_join(NULL::a, NULL::b, 'k')$$, 'ANALYZE')) n),
          '{salt,isolate}', 'two calls keep their own strategies');
SET LOCAL skewjoin.enabled = off;
SELECT ok(NOT plans_node(:'narrow'), 'skewjoin.enabled = off gives the stock plan');
RESET skewjoin.enabled;

-- Operands and keys
SELECT stands_for($$SELECT l, r, (r).one FROM skewjoin.isolated_join(NULL::a, NULL::b_view, 'k', 'full')$$,
                  'SELECT a, v, v.one FROM a FULL JOIN b_view v ON a.k = v.k', 'a view, null-extended');
SELECT stands_for($$SELECT * FROM skewjoin.salted_join(NULL::b, NULL::b, 'id = k', salt => 3)$$,
                  'SELECT x, y FROM b x JOIN b y ON x.id = y.k', 'a self-join');
SELECT stands_for(format('SELECT * FROM skewjoin.salted_join(NULL::a, NULL::b, %L, %L)', key, E' Left\n'),
                  'SELECT a, b FROM a LEFT JOIN b USING (k, part)', format('the key %s', to_json(key)))
FROM unnest(ARRAY['k,part', ' K , "part" ;', '(k, part)', 'a.k = b.k, part', '(k, part) = (k, part)',
                  E'k, -- the tenant, = first\r\n\tpart /* ; */', 'k + 0 = k, abs(part)',
                  'k, CASE WHEN part = 2 THEN 2 ELSE part END',
                  'a.k = b.k AND a.part = b.part', '(k = k) and (part = part)']) key;

CREATE SCHEMA "odd ""schema";
CREATE TABLE "odd ""schema"."l" AS
SELECT key AS "key, = 'x'", i AS l, i AS whole
FROM unnest(ARRAY['it''s', 'back\slash', E'two\nlines', '"', '', 'NULL', '(a,b)']) key, generate_series(1, 20) i;
CREATE TABLE "Select" AS SELECT DISTINCT "key, = 'x'" AS key0, 1 AS "Select" FROM "odd ""schema".l;
SELECT stands_for(format($$SELECT l, r, (l).whole FROM skewjoin.isolated_join(NULL::"odd ""schema".l,
                           NULL::"Select", %L, hot_keys => %L)$$, key, hot_keys),
                  $$SELECT x, y, whole FROM "odd ""schema".l x JOIN "Select" y ON "key, = 'x'" = key0$$,
                  'odd names, and hot keys with quotes, backslashes and newlines: ' || description)
FROM (VALUES ($$"key, = 'x'" = key0$$, ARRAY['it''s', 'back\slash', E'two\nlines', '', NULL], 'one column'),
             ($$"key, = 'x'" = key0, length("key, = 'x'") = length(key0)$$,
              ARRAY[ROW(E'two\nlines', 9)::text, ROW('"', 1)::text, '(,1)'], 'two columns')
     ) calls (key, hot_keys, description);
SELECT is(jsonb_path_query_array(node, '$."Hot Key List"[*] ? (@.Treatment == "isolated").Key'),
          '["8", "17"]', 'the listed keys are the isolated ones')
FROM node_of($$SELECT * FROM skewjoin.isolated_join(NULL::a, NULL::b, 'k', hot_keys => '{8,17}')$$) node;

CREATE EXTENSION citext SCHEMA "odd ""schema";
CREATE TABLE words AS SELECT unnest('{a,A,b}'::"odd ""schema".citext[]) AS word;
SELECT is(count(*), 5::bigint, 'a type keeps its own equality when that is not on the search_path')
FROM skewjoin.broadcast_join(NULL::words, NULL::words, 'word');

-- A view over a call follows its tables.
CREATE VIEW joined AS SELECT (l).id, (r).name FROM :call;
ALTER TABLE a DROP COLUMN part, ADD COLUMN added int;
SELECT stands_for('TABLE joined', 'SELECT a.id, name FROM ' || :'plain', 'a view, after ALTER TABLE');
SELECT stands_for('SELECT * FROM ' || :'call', 'SELECT a, b FROM ' || :'plain', 'dropped and added columns');

-- Bad input
CREATE TABLE documents (k json, n xid);
SELECT throws_like(format('SELECT * FROM skewjoin.%s', call), message, call)
FROM (VALUES
  ($$salted_join(NULL::a, NULL::b, 'nope')$$, 'invalid key "nope": column "nope" does not exist'),
  ($$salted_join(NULL::a, NULL::b, '')$$, 'invalid key "": must not be empty'),
  ($$salted_join(NULL::a, NULL::b, NULL)$$, 'invalid key: must not be NULL'),
  ($$salted_join(NULL::a, NULL::b, 'k = k = k')$$, 'invalid key "k = k = k": %exactly one%'),
  ($$salted_join(NULL::a, NULL::b, 'k = k AND id > 3')$$, 'invalid key %exactly one%'),
  ($$salted_join(NULL::a, NULL::b, '(k, id) = k')$$, 'invalid key %different numbers of columns'),
  ($$salted_join(NULL::a, NULL::b, 'k = name')$$, 'invalid key "k = name": operator does not exist%'),
  ($$salted_join(NULL::a, NULL::b, 'k + random()')$$, 'invalid key %volatile%'),
  ($$salted_join(NULL::a, NULL::b, 'k) FROM a; DROP TABLE a; SELECT (1')$$, 'invalid key %not balanced'),
  ($$salted_join(NULL::documents, NULL::documents, 'k')$$, 'invalid key "k": type json has no hash function'),
  ($$salted_join(NULL::a, NULL::b, 'k', 'cross')$$, 'invalid kind "cross": must be one of inner, %'),
  ($$salted_join(NULL::a, NULL::b, 'k', salt => -1)$$, 'invalid salt "-1": must be between 0 and 1024'),
  ($$salted_join(NULL::a, 'b', 'k')$$, 'invalid right_table "text": is not the row type of a table or view'),
  ($$isolated_join(NULL::a, NULL::b, 'k', hot_keys => '{x}')$$, 'invalid hot_keys "x": invalid input syntax%'),
  ($$isolated_join(NULL::a, NULL::b, 'k', hot_keys => array_fill('1'::text, '{1001}'))$$,
   'invalid hot_keys: must not list more than 1000 keys%')) calls (call, message);

SELECT * FROM finish();
ROLLBACK;
