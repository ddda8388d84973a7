-- Functions shared by the tests.  Include after BEGIN, so that ROLLBACK drops them.
-- The oracle is the same server with skewjoin.enabled = off.  Every query is run to
-- its end and not through a cursor, so a parallel plan really starts its workers.

-- Make parallel plans free, so that small tables get them too.
CREATE OR REPLACE PROCEDURE use_workers(workers int) LANGUAGE sql AS $$
  SELECT set_config('max_parallel_workers_per_gather', workers::text, false),
         set_config('min_parallel_table_scan_size', '0', false),
         set_config('parallel_setup_cost', '0', false),
         set_config('parallel_tuple_cost', '0', false),
         set_config('jit', 'off', false)
$$;

-- Set the memory limit of each participant.
CREATE OR REPLACE PROCEDURE use_memory(memory text) LANGUAGE sql AS $$
  SELECT set_config('work_mem', memory, false), set_config('hash_mem_multiplier', '1', false)
$$;

-- The top plan node; "options" are those of EXPLAIN, such as 'ANALYZE, VERBOSE'.
CREATE OR REPLACE FUNCTION plan_of(query text, options text DEFAULT 'COSTS') RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
  explained json;
BEGIN
  EXECUTE format('EXPLAIN (FORMAT JSON, %s) %s', options, query) INTO explained;
  RETURN explained -> 0 -> 'Plan';
END $$;

-- A plan's SkewJoin (or other custom) nodes, outermost first.
CREATE OR REPLACE FUNCTION nodes_of(plan jsonb, provider text DEFAULT 'SkewJoin')
RETURNS SETOF jsonb LANGUAGE sql AS $$
  SELECT jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == $provider)',
                          jsonb_build_object('provider', provider))
$$;

-- Run a query and return its outermost such node, or NULL.
CREATE OR REPLACE FUNCTION node_of(query text, provider text DEFAULT 'SkewJoin') RETURNS jsonb
LANGUAGE sql AS $$
  SELECT nodes_of(plan_of(query, 'ANALYZE, VERBOSE, TIMING OFF'), provider) LIMIT 1
$$;

CREATE OR REPLACE FUNCTION plans_node(query text, provider text DEFAULT 'SkewJoin') RETURNS boolean
LANGUAGE sql AS $$ SELECT count(*) > 0 FROM nodes_of(plan_of(query), provider) $$;

-- These two take the result of node_of.
CREATE OR REPLACE FUNCTION ran_in_workers(node jsonb) RETURNS boolean
LANGUAGE sql AS $$ SELECT coalesce(node @? '$.Workers[*] ? (@."Actual Loops" > 0)', false) $$;

CREATE OR REPLACE FUNCTION spilled(node jsonb) RETURNS boolean
LANGUAGE sql AS $$ SELECT coalesce((node ->> 'Disk Usage')::numeric > 0, false) $$;

-- Each row as text.  A materialized CTE is planned just as the bare query is.
CREATE OR REPLACE FUNCTION as_lines(query text) RETURNS text LANGUAGE sql AS $$
  SELECT format(E'(WITH q AS MATERIALIZED (%s\n) SELECT ROW(q.*)::text COLLATE "C" AS line FROM q)',
                rtrim(query, E'; \n'))
$$;

-- A query's multiset of rows as a count and a checksum, or else its error.
CREATE OR REPLACE FUNCTION outcome(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  digest text;
BEGIN
  EXECUTE format($q$SELECT count(*) || ' rows, checksum ' || coalesce(sum(hashtextextended(line, 0)), 0)
                    FROM %s lines$q$, as_lines(query)) INTO digest;
  RETURN digest;
EXCEPTION WHEN OTHERS THEN
  RETURN format('ERROR %s: %s', SQLSTATE, SQLERRM);
END $$;

-- Alone and in memory, which is the quickest on small tables.
CREATE OR REPLACE FUNCTION stock_outcome(query text) RETURNS text LANGUAGE plpgsql
SET skewjoin.enabled = off SET max_parallel_workers_per_gather = 0 SET work_mem = '256MB'
AS $$ BEGIN RETURN outcome(query); END $$;

CREATE OR REPLACE FUNCTION lines_of(query text, enabled boolean) RETURNS SETOF text
LANGUAGE plpgsql SET skewjoin.enabled = on AS $$
BEGIN
  PERFORM set_config('skewjoin.enabled', enabled::text, true);
  RETURN QUERY EXECUTE format('SELECT line COLLATE "default" FROM %s lines', as_lines(query));
END $$;

-- A few of the rows that only one side returns, to explain a failure.
CREATE OR REPLACE FUNCTION differences(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT string_agg(format('%s: %s in stock, %s here', left(line, 200), stock, ours), E'\n')
          FROM (SELECT line, count(*) FILTER (WHERE NOT enabled) AS stock,
                       count(*) FILTER (WHERE enabled) AS ours
                FROM unnest(ARRAY[false, true]) enabled, lines_of(query, enabled) line
                GROUP BY line HAVING sum(enabled::int * 2 - 1) <> 0 ORDER BY line LIMIT 5) few);
EXCEPTION WHEN OTHERS THEN
  RETURN SQLERRM;
END $$;

-- pgTAP: the plan has the node (unless provider is NULL) and gives stock's rows, not an error.
-- Pass "want", a stock_outcome, to run stock once for several tests.
CREATE OR REPLACE FUNCTION same_rows(query text, description text, provider text DEFAULT 'SkewJoin',
                                     want text DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  have text := outcome(query);
BEGIN
  want := coalesce(want, stock_outcome(query));
  IF have <> want OR want LIKE 'ERROR%' THEN
    RETURN fail(description) || E'\n'
           || diag(concat_ws(E'\n', query, 'have: ' || have, 'want: ' || want, differences(query)));
  ELSIF provider IS NOT NULL AND NOT plans_node(query, provider) THEN
    RETURN fail(description) || E'\n' || diag(format(E'%s\nthe plan has no %s', query, provider));
  END IF;
  RETURN pass(description);
END $$;

-- pgTAP: stock raises an error, and a plan with the node (unless provider is NULL) raises the same.
CREATE OR REPLACE FUNCTION same_error(query text, description text, provider text DEFAULT 'SkewJoin')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  want text := stock_outcome(query);
BEGIN
  IF want NOT LIKE 'ERROR%' THEN
    RETURN fail(description) || E'\n' || diag(format(E'%s\nstock raises no error', query));
  ELSIF provider IS NOT NULL AND NOT plans_node(query, provider) THEN
    RETURN fail(description) || E'\n' || diag(format(E'%s\nthe plan has no %s', query, provider));
  END IF;
  RETURN is(outcome(query), want, description);
END $$;

CREATE OR REPLACE FUNCTION strategies() RETURNS text[] LANGUAGE sql
AS $$ SELECT enumvals FROM pg_settings WHERE name = 'skewjoin.strategy' $$;

-- "english" does not sort by bytes, and "anycase" is not deterministic.  Without ICU both are plain.
CREATE OR REPLACE PROCEDURE create_collations() LANGUAGE plpgsql AS $$
BEGIN
  CREATE COLLATION english (provider = icu, locale = 'en');
  CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
EXCEPTION WHEN feature_not_supported THEN
  CREATE COLLATION english FROM "C";
  CREATE COLLATION anycase FROM "C";
END $$;
