-- The batch evaluator gives stock's values and stock's errors.  It runs the keys of a GROUP BY
-- and the filter of the scan below.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET LOCAL skewjoin.force = on;
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL jit = off;
SET LOCAL timezone = 'America/Sao_Paulo'; -- its clocks used to change at midnight

CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE samples (type regtype, literals text[]);
INSERT INTO samples VALUES
  ('int2', '{0,1,-1,7,-200,16,32767,-32768}'),
  ('int4', '{0,1,-1,2,-7,19,32,46341,2147483647,-2147483648}'),
  ('int8', '{0,1,-1,10,-3,4294967296,144115188075855872,9223372036854775807,-9223372036854775808}'),
  ('float4', '{0,-0,2.5,-0.1,1e-45,3e38,32767.5,2147483648,Infinity,NaN}'),
  ('float8', '{0,-0,0.5,-3.7,5e-324,1e308,2147483647.5,9223372036854775808,-Infinity,NaN}'),
  ('numeric', '{0,0.00,1,-2.50,9999.995,10000,0.000000000000000007,-123456789.0123,144115188075855871,
                -144115188075855872,0.33333333333333333333,83076749736557242056487941267521535,1e70,
                Infinity,NaN}'),
  ('date', '{2024-01-31,2018-11-04,1999-12-31,0001-12-31 BC,4714-11-24 BC,294277-01-01,5874897-12-31,
             infinity}'),
  ('timestamp', '{2024-02-29 13:14:15.678,2018-11-04 00:30,2018-02-17 23:30,1900-03-01,0005-06-07 BC,
                  4714-11-24 BC,294276-12-31 23:59:59,-infinity}'),
  ('timestamptz', '{2024-01-31 02:59:59.9+00,2018-11-04 03:00+00,2018-11-03 03:30+00,2018-02-18 02:30+00,
                    1914-01-01 03:06:27+00,0005-06-07 BC,4714-11-25 BC,294276-12-30,infinity}'),
  ('interval', '{0,1 day,-36 hours,1 month,30 days,-1 year +2 days -00:00:00.5,9000 years,
                 2147483647 days,2562047788 hours}'),
  ('time', '{00:00,12:30,24:00}'),
  ('bool', '{t,f}'),
  ('money', '{0,-1,92233720368547758.07}'),
  ('oid', '{0,7,4294967295}'),
  ('"char"', '{a,z,"\\377"}'),
  ('uuid', '{00000000-0000-0000-0000-000000000001,00000000-0000-0000-0000-000000000100,
             80000000-0000-0000-0000-000000000001}'),
  ('bytea', '{"",a,"\\x6100",abcdefghijklmnopq}'),
  ('bpchar', '{""," ",ab,"ab  "," ab",a%,é}'),
  ('mood', '{low,high}'),
  ('text', '{"",a,ab,Ab,abc,aXc,abcdefg,abcXefg,abcdefghijklmno,abcdefgXijklmno,abcdefgh-1-lmnopqrs,
             abcdefgh-2-lmnopqrs,@AZ[`az.ÉéK,%,a%,%c,%b%d%,a_c,"a\\%","a%\\"}');
UPDATE samples SET literals = literals || repeat('abc', 50) || repeat('abc', 200) WHERE type = 'text'::regtype;

-- A table (id, a, b) of every pair of the two types' samples and NULL.
CREATE FUNCTION pairs_of(a regtype, b regtype) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  name text := format('pairs_%s_%s', a::oid, b::oid);
BEGIN
  IF to_regclass(name) IS NULL THEN
    EXECUTE format('CREATE TEMP TABLE %s AS SELECT row_number() OVER () AS id, a, b
                    FROM unnest($1::%s[]) a, unnest($2::%s[]) b', name, a, b)
    USING (SELECT array_append(literals, NULL) FROM samples WHERE type = a),
          (SELECT array_append(literals, NULL) FROM samples WHERE type = b);
  END IF;
  RETURN name;
END $$;

CREATE FUNCTION evaluation(expr text, source text) RETURNS text LANGUAGE sql AS $$
  SELECT format('SELECT id, (%s)::text FROM %s GROUP BY id, %1$s', expr, source)
$$;

-- The query's rows, or its error.  This is cheaper than "outcome", and runs thousands of times.
CREATE FUNCTION answer(query text, enabled boolean) RETURNS text
LANGUAGE plpgsql SET skewjoin.enabled = on AS $$
DECLARE
  lines text;
BEGIN
  PERFORM set_config('skewjoin.enabled', enabled::text, true);
  EXECUTE format('SELECT array(SELECT q FROM (%s) q ORDER BY id)', query) INTO lines;
  RETURN lines;
EXCEPTION WHEN OTHERS THEN
  RETURN format('ERROR %s: %s', SQLSTATE, SQLERRM);
END $$;

-- The queries that answer unlike stock.  An error hides other rows, so those that fail go singly.
CREATE FUNCTION mismatches(expr text, source text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  query text := evaluation(expr, source);
  want text := answer(query, false);
  id bigint;
  sound bigint[] := '{}';
BEGIN
  IF want LIKE 'ERROR 42%' OR NOT plans_node(query, 'SkewAggregate') THEN
    RETURN NEXT 'not run: ' || query;
  ELSIF want LIKE 'ERROR%' THEN
    EXECUTE format('CREATE OR REPLACE FUNCTION pg_temp.error_of(r %s) RETURNS text LANGUAGE plpgsql AS %L',
                   source, format($f$BEGIN PERFORM %s FROM (SELECT r.*) s; RETURN NULL;
                                     EXCEPTION WHEN OTHERS THEN
                                       RETURN 'ERROR ' || SQLSTATE || ': ' || SQLERRM; END$f$, expr));
    FOR id, want IN EXECUTE format('SELECT id, pg_temp.error_of(r) FROM %s r', source) LOOP
      query := evaluation(expr, format('%s WHERE id = %s', source, id));
      IF want IS NULL THEN
        sound := sound || id;
      ELSIF answer(query, true) <> want THEN
        RETURN NEXT query;
      END IF;
    END LOOP;
    query := evaluation(format('CASE WHEN id = ANY (%L) THEN %s END', sound, expr), source);
    want := answer(query, false);
  END IF;
  RETURN QUERY SELECT query WHERE answer(query, true) <> want;
END $$;

-- pgTAP: each expression over a and b, for every pair of their samples.
CREATE FUNCTION agree(a regtype, b regtype, exprs text[], description text) RETURNS text LANGUAGE sql AS $$
  SELECT is(array(SELECT mismatches(expr, pairs_of(a, b)) FROM unnest(exprs) expr), '{}', description)
$$;

-- Taken from the catalog, so that a new kernel is covered at once.
SELECT agree(oprleft, oprright, array_agg('a ' || oprname || ' b'),
             format('operators on %s and %s', oprleft::regtype, oprright::regtype))
FROM pg_operator
WHERE oprleft IN (SELECT type FROM samples) AND oprright IN (SELECT type FROM samples)
  AND oprname = ANY ('{+,-,*,/,%,&,|,#,<<,>>,=,<>,<,<=,>,>=,||,~~,!~~,~~*,!~~*,^@}')
  AND oprresult <> 'money'::regtype -- which cannot be hashed
GROUP BY oprleft, oprright;

SELECT agree(castsource, 'mood', array_agg(format('a::%s', casttarget::regtype)),
             format('casts from %s', castsource::regtype))
FROM pg_cast
WHERE castsource IN (SELECT type FROM samples) AND castsource <> casttarget
  AND casttarget IN (SELECT type FROM samples WHERE type <> 'money'::regtype)
GROUP BY castsource;

-- A constant takes other loops than a column, and so does a filter.
SELECT agree(type, 'mood', array_agg(format('a %s %L::%s', operator, literal, type)),
             format('%s against constants', type))
FROM (VALUES ('int4'::regtype, '{/,%,<=}'::text[]), ('int8', '{/,%}'), ('float8', '{*,>}'),
             ('numeric', '{-,>=}'), ('text', '{=,<>,LIKE,NOT ILIKE}'), ('bpchar', '{=}')) v(type, operators)
JOIN samples USING (type), unnest(operators) operator, unnest(literals) literal
WHERE operator NOT IN ('/', '%') OR literal <> '0'
GROUP BY type;

SELECT agree(time_type, 'mood', array_agg(format('a %s %L::interval', operator, literal)),
             format('%s and constant intervals', time_type))
FROM unnest('{date,timestamp,timestamptz}'::regtype[]) time_type, unnest('{+,-}'::text[]) operator,
     samples, unnest(literals[:6]) literal
WHERE type = 'interval'::regtype
GROUP BY time_type;

SELECT agree(type, 'mood', '{-a,@a,abs(a)}', format('signs of %s', type))
FROM unnest('{int2,int4,int8,float4,float8,numeric}'::regtype[]) type;
SELECT agree(type, type, '{~a,"mod(a, b)"}', format('functions of %s', type))
FROM unnest('{int2,int4,int8}'::regtype[]) type;
SELECT agree(type, 'mood', '{floor(a),ceil(a),ceiling(a),round(a),trunc(a),sqrt(a)}', format('rounding %s', type))
FROM unnest('{float8,numeric}'::regtype[]) type;
SELECT agree('numeric', 'int2', ARRAY['round(a, b % 20)', 'trunc(a, b % 20)', 'a::numeric(6, 2)',
                                      'a::numeric(2, 5)', 'a::numeric(20, -2)', 'a::numeric(38, 18)'],
             'numerics take a scale');
SELECT agree('numeric', 'numeric',
             ARRAY['a / 7 + b', 'a / 7 * b', 'b / (a / 7)', 'a / 7 < b / 3', 'round(a / 7 - b, 2)',
                   '(a / 7)::numeric(9, 3)', 'coalesce(a / 7, b)::text', 'greatest(a / 7, b)'],
             'quotients go on in 128 bits');

SELECT agree(type, 'mood', array_agg(format(call, unit)), format('fields of %s', type))
FROM unnest('{date,timestamp,timestamptz,interval}'::regtype[]) type,
     unnest(ARRAY['extract(%L FROM a)', 'date_part(%L, a)', 'date_trunc(%L, a)']) call,
     unnest('{YEAR,quarter,mon,week,day,hour,minute,second,dow,isodow,doy,epoch}'::text[]) unit
GROUP BY type;
SELECT agree(type, 'mood', array_agg(format('to_char(a, %L)', form)), format('%s as text', type))
FROM unnest('{date,timestamp,timestamptz}'::regtype[]) type,
     unnest(ARRAY['YYYY-MM', 'yyyymmdd', 'FMDay, DD Mon YYYY', 'IYYY-"W"IW', 'YYYY "Q"Q', '', '-',
                  'Day Month Day Month YYYY']) form
GROUP BY type;
SELECT agree(type, 'mood', array_agg(format('a AT TIME ZONE %L', zone)), format('time zones of %s', type))
FROM unnest('{timestamp,timestamptz}'::regtype[]) type,
     unnest('{UTC,america/sao_paulo,Etc/GMT+5,MSK,No/Where}'::text[]) zone
GROUP BY type;

SELECT agree(type, 'mood', '{length(a),char_length(a),character_length(a),octet_length(a),lower(a),upper(a)}',
             format('lengths and case of %s', type))
FROM unnest('{text,bpchar}'::regtype[]) type;
SELECT agree('bytea', 'mood', '{length(a),octet_length(a)}', 'lengths of bytea');
SELECT agree('text', 'int2', ARRAY['left(a, b)', 'substr(a, 2, abs(b / 2))', 'substring(a FROM 0 FOR 3)'],
             'parts of strings');
SELECT agree('text', 'text', ARRAY['a < b COLLATE "C"', 'a >= b COLLATE "C"', $$lower(a) = 'ab'$$,
                                   'least(a COLLATE "C", b)'], 'strings in byte order');

SELECT agree(type, type,
             ARRAY['coalesce(a, b)', 'nullif(a, b)', 'greatest(a, b)', format('least(a, b, %L)', literals[2]),
                   'a IS DISTINCT FROM b', 'a IS NULL OR b IS NOT NULL', 'CASE a WHEN b THEN a END',
                   'CASE WHEN a < b THEN a WHEN a > b THEN b ELSE coalesce(b, a) END', 'a = ANY (ARRAY[b])',
                   format('a = ANY (%L)', literals[2:]), format('a <> ALL (%L)', literals[:2]),
                   format('a <> ALL (%L)', array_append(literals[:2], NULL)),
                   format('a > ANY (%L)', array_append(literals[:2], NULL)), $$a <> ALL ('{}')$$],
             format('choices and lists of %s', type))
FROM samples WHERE type <> 'money'::regtype;

SELECT is(array(SELECT mismatches(expr, source)
                UNION ALL
                SELECT query FROM format('SELECT id FROM %s WHERE %s GROUP BY id', source, expr) query
                WHERE answer(query, true) <> answer(query, false)),
          '{}', expr)
FROM pairs_of('int4', 'int4') source, unnest(ARRAY[
  'a > 0 AND b > 0', 'a > 0 OR b > 0 OR a = b', 'NOT (a > 0 AND b > 0 OR a = b)', '(a > b) IS TRUE',
  '(a > b) IS NOT TRUE', '(a > b) IS FALSE', '(a > b) IS NOT FALSE', '(a > b) IS UNKNOWN', '(a > b) IS NOT UNKNOWN',
  'a IN (1, 2, NULL)', 'a NOT IN (1, 2)', 'a NOT IN (1, NULL)', $$a = ANY ('{1,4294967295}'::int8[])$$,
  $$a <> ALL ('{}')$$, 'a = ANY ((SELECT ARRAY[1, -7])::int[])', 'a <> ALL ((SELECT NULL::int[])::int[])',
  'a BETWEEN (SELECT -1) AND b', '(a, b) < (2, 2)', 'ROW(a, b) IS NULL',
  $$CASE a::text WHEN '1' THEN true WHEN (ARRAY['2', b::text])[2] THEN b > 0 END$$,
  'b = 0 OR 100 / b > 1', 'CASE WHEN b <> 0 THEN 100 / b > 1 END', 'coalesce(id, 1 / (id - id)) > 5',
  'CASE WHEN id < 0 THEN 1 / (SELECT 0) > 0 ELSE a > 0 END']) expr;

-- Several batches of ordinary values, which take the tight loops and repeat their arguments.
SELECT setseed(0.25);
CREATE DOMAIN amount AS numeric CHECK (VALUE IS NULL OR VALUE <> 'NaN');
CREATE TABLE usual AS
SELECT id, (random() * 2e6 - 1e6)::int AS i, (random() * 9e18)::int8 AS big, nullif(id % 9, 0) AS few,
       random() AS f, round((random() - 0.3)::numeric * 10 ^ (id % 13 - 3)::numeric, id % 7) AS n,
       (1 + random() * 90)::numeric(8, 2)::amount AS price, (ARRAY[1.0, 1.00, 2])[id % 4] AS one,
       'k' || id % 20 || '/' || id % 3 AS path,
       timestamptz '1880-01-01' + random() * interval '60000 days' AS stamp,
       timestamp '2017-10-01' + id * interval '1 hour' AS hour
FROM generate_series(1, 4000) id;
SELECT same_rows(evaluation(expr, 'usual'), expr, 'SkewAggregate') FROM unnest(ARRAY[
  'i * 3 - id', 'big % 1000003 + big / 7 - i % 8', 'big / id', 'i < id', 'f * i / (f + 1) - f', 'n', 'n + price',
  'n * price', 'n / price', 'price * (1 - n / 100)', 'round(n / 3, 4)', 'n::float8', 'n > price', 'price',
  'coalesce(few, n)', 'one::text', 'scale(one) + few', 'concat(few, one)', $$split_part(path, '/', 2)$$,
  $$substring(path FROM 'k1.')$$, 'ARRAY[few, id % 2]', 'stamp::date', $$date_trunc('month', stamp)$$,
  $$date_trunc('day', stamp)$$, 'extract(year FROM stamp) * 400 + extract(doy FROM stamp)',
  $$stamp + interval '1 month 1 day'$$, 'hour::timestamptz', $$hour::timestamptz - interval '1 day'$$,
  $$to_char(stamp, 'YYYY-MM-DD')$$, $$to_char(hour::timestamptz, 'Dy DDD')$$, $$to_char(hour, 'YYYY-MM HH24')$$,
  $$to_char(hour, 'DD AM')$$, $$to_char(hour::timestamptz, 'DD TZ')$$,
  'extract(epoch FROM stamp - hour)', 'stamp < now()', 'abs(' || repeat('1 + (', 100) || 'i' || repeat(')', 101)]) expr;
SELECT same_rows('SELECT few, sum(n / price), avg(price * (1 - n / 100)), min(n / 7), max(price / 3)
                  FROM usual GROUP BY 1', 'aggregates take 128-bit numerics', 'SkewAggregate');

-- Numerics of 0 to 6 stored digits, with the point in every place.
CREATE TABLE decimals AS
SELECT row_number() OVER () AS id, scale, n, round(n, scale + 2) AS finer
FROM unnest('{0, 1, 9999, 10001, 99999999, 123456789012, 1000000000001, 9999999999999999, 144115188075855871,
              12345678901234567891, 999999999999999999999999}'::numeric[]) digits,
     generate_series(-20, 17) exponent, unnest('{0, 1, 2, 3, 4, 7, 12, 17, 18, 19}'::int[]) scale,
     round(digits * ('1e' || exponent)::numeric * (1 - 2 * ((exponent + scale) & 1)), scale) n
WHERE scale >= -exponent - 1;
INSERT INTO decimals VALUES (0, 0, NULL, NULL), (-1, 0, 'NaN', 'Infinity'), (-2, 2, 100000000.00, 1e8);
SELECT same_rows(evaluation(expr, 'decimals'), 'stored digits: ' || expr, 'SkewAggregate') FROM unnest(ARRAY[
  'n + 0', 'n - finer', 'n * 1.5', 'n + 0.0000000000000001', 'n >= 100000000.00', 'n = finer',
  'CASE WHEN id % 3 = 0 THEN -n END', 'CASE WHEN abs(n) < 1e6 AND scale < 5 THEN n * n + finer END']) expr;
SELECT same_rows('SELECT scale, sum(n), min(n), max(finer), count(DISTINCT n) FROM decimals WHERE id > 0 AND n <> 0
                  GROUP BY 1', 'stored digits are aggregated', 'SkewAggregate');
SELECT same_rows('SELECT a.id, b.id FROM decimals a JOIN decimals b ON a.n = b.finer WHERE a.n <> 0',
                 'stored digits are keys');

-- One row that is not ordinary makes a tight loop give up, so each table has just one.
CREATE FUNCTION among_usual(type regtype, a text, b text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  name text := quote_ident(left(md5(concat_ws(' ', type, a, b)), 12));
BEGIN
  EXECUTE format('CREATE TEMP TABLE %s AS
                  SELECT id, CASE id WHEN 21 THEN %L ELSE (id * 7 - 100)::%4$s END AS a,
                         CASE id WHEN 21 THEN %3$L ELSE (id %% 5 + 1)::%4$s END AS b
                  FROM generate_series(1, 40) id', name, a, b, type);
  RETURN name;
END $$;
SELECT is(array(SELECT query
                FROM unnest(ARRAY['a + b', 'a - b', 'a * b', 'a / b', 'abs(a)', 'a < b', 'a / 3', 'a * 2', '7 / b',
                                  CASE type WHEN 'float8' THEN 'a + 1' ELSE 'a % b' END, 'a::int4',
                                  'CASE WHEN b <> 0 THEN a / b END', 'CASE WHEN id <> 21 THEN a * b + a / b - a END']) expr,
                     evaluation(expr, source) query
                WHERE answer(query, true) <> answer(query, false) OR NOT plans_node(query, 'SkewAggregate')),
          '{}', format('%s %s and %s among ordinary rows', type, a, coalesce(b, 'NULL')))
FROM (VALUES
  ('int8', '4503599627370495', '2'), ('int8', '4503599627370495', '4503599627370496'),
  ('int8', '-4503599627370496', '3'), ('int8', '4503599627370497', '3'), ('int8', '9007199254740993', '1'),
  ('int8', '4503599627370495', '9223372036854775807'), ('int8', '-7', '-2'), ('int8', '7', '0'), ('int8', '7', NULL),
  ('int8', '-9223372036854775808', '-1'), ('int8', '9223372036854775807', '1'), ('int8', '3037000500', '3037000500'),
  ('int8', '3037000499', '-3037000499'), ('int8', '4294967296', '4294967296'), ('int8', '-4294967296', '2147483648'),
  ('int4', '-2147483648', '-1'), ('int4', '2147483647', '1'), ('int4', '46341', '46341'), ('int4', '7', '0'),
  ('int2', '-32768', '-1'), ('int2', '32767', '1'), ('int2', '182', '182'),
  ('float8', '1e308', '1e308'), ('float8', '1e-300', '1e-300'), ('float8', '7', '0'), ('float8', 'NaN', '0'),
  ('numeric', '144115188075855871', '1'), ('numeric', '-144115188075855871', '0.1'), ('numeric', '7', '0.00'),
  ('numeric', '1000', '0.0000000000000001'), ('numeric', '4294967296', '4294967296'), ('numeric', 'NaN', '1e70'),
  ('numeric', '0.0000000001', '0.000000001')) edges (type, a, b), among_usual(type::regtype, a, b) source;

-- A batch of results from these would be too large, so it is evaluated in slices.
CREATE TABLE toasted (id int, packed text, moved text);
ALTER TABLE toasted ALTER moved SET STORAGE EXTERNAL;
INSERT INTO toasted SELECT id, repeat(id::text, 30000), repeat('k', 3000 * (id % 3)) FROM generate_series(1, 40) id;
SELECT same_rows(evaluation(expr, 'toasted'), expr, 'SkewAggregate') FROM unnest(ARRAY[
  'length(packed || moved)', 'packed || id', 'length(packed || id) / 7.0 / 3', $$packed LIKE '%22%'$$,
  $$moved = repeat('k', 3000)$$, $$moved IN ('', repeat('k', 6000))$$]) expr;
SELECT same_rows('SELECT a.id, b.id FROM toasted a JOIN toasted b ON a.packed || 1 = b.packed || b.id % 2',
                 'join keys in portions');

-- The function sees how much memory the batch's earlier results take; all would take 40 MB.
CREATE FUNCTION within_memory(value text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
  ASSERT (SELECT sum(total_bytes) FROM pg_backend_memory_contexts) - current_setting('test.memory')::bigint < 1e7;
  RETURN value || value;
END $$;
CREATE TABLE large AS SELECT repeat(lpad(id::text, 1000), 1000) AS value FROM generate_series(1, 20) id;
SELECT count(set_config('test.memory', total::text, true)) AS noted
FROM (SELECT sum(total_bytes) AS total FROM pg_backend_memory_contexts) memory \gset
SELECT same_rows('SELECT count(within_memory(value)), sum(length(within_memory(value))) FROM large',
                 'results from toasted values are not all kept at once', 'SkewAggregate');
CREATE TABLE small AS SELECT id FROM generate_series(1, 800) id;
SELECT same_rows('SELECT count(within_memory(repeat(id::text, 10000))) FROM small',
                 'nor are large results from small values', 'SkewAggregate');
SELECT same_rows($$SELECT count(*), sum(id) FROM toasted WHERE id > 2 AND packed || 'x' LIKE '%1x'$$,
                 'a filter in slices', 'SkewAggregate');

CREATE ROLE regress_expressions;
GRANT SELECT ON usual TO regress_expressions;
REVOKE EXECUTE ON FUNCTION int4mul FROM PUBLIC;
SET LOCAL ROLE regress_expressions;
SELECT is(outcome('SELECT sum(i * few) FROM usual'), 'ERROR 42501: permission denied for function int4mul',
          'a kernel needs the privilege that its function does');
RESET ROLE;

SELECT * FROM finish();
ROLLBACK;
