-- A join's table ranks close integer keys, narrows its columns and codes repeated strings.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET skewjoin.force = on;
SET enable_mergejoin = off;
SET enable_nestloop = off;
CALL use_workers(0);

-- pgTAP: stock's rows, from a join whose table holds the relation called b.
CREATE FUNCTION same_from_table(query text, description text) RETURNS text LANGUAGE sql AS $$
  SELECT CASE WHEN (SELECT nodes_of(plan_of(query)) LIMIT 1) #>> '{Plans, 1, Alias}' = 'b'
              THEN same_rows(query, description)
              ELSE fail(description) || E'\n' || diag(query || E'\nb is not the build side') END
$$;

-- Keys

CREATE TABLE key_sets (name text, type regtype, probe_type regtype, keys int8[]);
INSERT INTO key_sets
SELECT format('%s %s keys from %s, probed by %s', shape, type, start, probe_type), type, probe_type,
       array(SELECT start + n FROM unnest(offsets) n)
FROM (VALUES ('int2'::regtype, 'int8'::regtype, -32768::int8), ('int2', 'int2', 32767 - 127),
             ('int4', 'int2', -64), ('int8', 'int2', 32700), ('int4', 'int8', -2147483648),
             ('int8', 'int4', 2147483600), ('int8', 'int8', -9223372036854775808),
             ('int8', 'int8', 9223372036854775807 - 127)) starts (type, probe_type, start),
     (VALUES ('dense', array(SELECT generate_series(0, 127))),
             ('gappy, repeated', '{0, 0, 1, 62, 63, 63, 63, 64, 65, 126, 127, NULL}')) shapes (shape, offsets);
INSERT INTO key_sets VALUES
  ('one key', 'int4', 'int4', '{-1}'),
  ('only NULLs', 'int4', 'int4', '{NULL, NULL}'),
  ('a span that ends inside a word', 'int4', 'int8', '{5, 6, 70}'),
  ('all of int2', 'int2', 'int4', array(SELECT generate_series(-32768, 32767, 85))),
  ('both ends of int4', 'int4', 'int8', '{-2147483648, 0, 2147483647}'),
  ('a span of 2^64', 'int8', 'int8', '{-9223372036854775808, 0, 9223372036854775807}'),
  ('a span of 2^64 - 1', 'int8', 'int8', '{-9223372036854775807, 0, 9223372036854775807}');

-- The probe keys are the build keys' neighbours, and what they would be if cut to fewer bits.
CREATE FUNCTION join_keys(s key_sets) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TEMP TABLE b AS SELECT k::%s, n FROM unnest($1) WITH ORDINALITY u (k, n)', s.type)
  USING s.keys;
  EXECUTE format('CREATE TEMP TABLE p AS SELECT k::%s FROM (
                    SELECT DISTINCT k + d AS k FROM unnest($1::numeric[] || 0.0) k,
                      unnest(''{0, 1, -1, 64, -64, 65536, -65536, 4294967296, -4294967296}''::numeric[]) d
                    UNION ALL VALUES (NULL), (-$2), ($2 - 1)) near
                  WHERE k IS NULL OR k >= -$2 AND k < $2', s.probe_type)
  USING s.keys, (SELECT 2::numeric ^ (8 * typlen - 1) FROM pg_type WHERE oid = s.probe_type);
  ANALYZE b;
  RETURN QUERY SELECT same_from_table(query, s.name || ': ' || kind) FROM (VALUES
    ('full', 'SELECT p.k, b.k, n FROM p FULL JOIN b ON p.k = b.k'),
    ('semi', 'SELECT k FROM p WHERE EXISTS (SELECT FROM b WHERE b.k = p.k)'),
    ('anti', 'SELECT k FROM p WHERE NOT EXISTS (SELECT FROM b WHERE b.k = p.k)')) q (kind, query);
  DROP TABLE b, p;
END $$;
SELECT join_keys(s) FROM key_sets s;

-- Columns

-- Each column holds both ends of its range, which is the most that a width holds or one more.
SELECT format('CREATE TABLE ranges AS SELECT g AS k, %s FROM generate_series(1, 60) g',
              string_agg(format('(%s + (ARRAY[0, %s, 1, %2$s - 1, %s]::numeric[])[1 + g %% 5])::%s AS %I',
                                least_value, span, filler, type, concat_ws(' ', type, least_value, span, filler)), ', '))
FROM (VALUES ('int2', 32768), ('int4', 2147483648), ('int8', 9223372036854775808)) types (type, half),
     unnest('{255, 256, 65535, 65536, 4294967295, 4294967296, 18446744073709551615}'::numeric[]) span,
     LATERAL (SELECT DISTINCT unnest(ARRAY[-half, -div(span + 1, 2), half - 1 - span])) l (least_value),
     unnest('{0, "NULL"}'::text[]) filler
WHERE span < 2 * half \gexec
ALTER TABLE ranges ADD no_value int, ADD one_value int DEFAULT -7, ADD flag boolean, ADD f4 real, ADD f8 float8,
                   ADD ref oid, ADD letter "char";
UPDATE ranges SET flag = nullif(k % 3, 0) = 1, f4 = (ARRAY['-0', '0', '-1e-45'])[1 + k % 3]::real,
                  f8 = (ARRAY['0', '5e-324', '-0', 'NaN'])[1 + k % 4]::float8, ref = 2147483620::int8 + k,
                  letter = (k * 4 - 124)::"char";
ANALYZE ranges;
CREATE TABLE few_probes AS SELECT g % 70 AS k FROM generate_series(1, 300) g;
SELECT same_from_table('SELECT b.* FROM few_probes p LEFT JOIN ranges b USING (k)', 'ranges at the limits of each width');
SELECT same_from_table('SELECT b.* FROM few_probes p JOIN ranges b ON p.k = b.k / 3', 'the same, with repeated keys');

-- Every column starts with a few short values, and all but the first change after some batches.
CREATE TABLE notes (k int, steady text, many text, tiny text, long text, packed text, moved text, plain text,
                    late text, amount numeric);
ALTER TABLE notes ALTER moved SET STORAGE EXTERNAL, ALTER plain SET STORAGE PLAIN;
INSERT INTO notes
SELECT g, few, CASE WHEN g < 2500 THEN few ELSE 'value number ' || g END,
       CASE WHEN g < 1500 THEN left(few, 1) WHEN g < 5000 THEN g::text ELSE few END,
       CASE WHEN g > 3000 AND g % 20 = 0 THEN repeat('l', g / 20) ELSE few END,
       CASE WHEN g IN (3333, 5999) THEN repeat('p', 9000) ELSE few END,
       CASE WHEN g = 4444 THEN repeat('m', 9000) ELSE few END,
       CASE WHEN g < 4000 THEN few ELSE few || g % 900 END,
       CASE WHEN g > 3500 THEN few END, CASE WHEN g < 2000 THEN round(1, g % 3) ELSE g / 8.0 END
FROM generate_series(1, 6000) g,
     LATERAL (SELECT (ARRAY['', 'a', 'a ', 'seven 7', 'eight 88', 'the same 1 both ends', 'the same 2 both ends',
                            'fifteen 1 bytes', 'fifteen 2 bytes'])[g % 10]) f (few);
CREATE TABLE probes AS SELECT g AS id, nullif(g % 6100, 7) AS k FROM generate_series(1, 13000) g;
ANALYZE notes, probes;
UPDATE pg_class SET reltuples = 1e7 WHERE oid = 'probes'::regclass; -- so that the wide rows are the build side

CREATE TABLE note_queries (name text, query text, want text);
INSERT INTO note_queries VALUES
  ('strings of the build side', 'SELECT id, b.* FROM probes p FULL JOIN notes b USING (k)'),
  ('strings of both sides', 'SELECT a.*, b.many, b.tiny, b.steady FROM notes a JOIN notes b ON a.k = b.k / 2'),
  ('strings as keys', 'SELECT a.k, b.k, b.many FROM notes a JOIN notes b ON a.many = b.many AND a.k / 10 = b.k / 10'),
  ('groups of strings', 'SELECT steady, late, long, packed, moved, count(*), sum(id), max(tiny), max(amount::text)
                         FROM probes JOIN notes USING (k) GROUP BY 1, 2, 3, 4, 5');
UPDATE note_queries SET want = stock_outcome(query);
CREATE FUNCTION join_notes(mode text) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT same_rows(query, format('%s, %s', name, mode), 'SkewJoin', want) FROM note_queries
$$;
SELECT query AS notes FROM note_queries WHERE name = 'strings of both sides' \gset

-- Dictionaries get a small share of the memory.
CALL use_memory('64MB');
SELECT join_notes('alone');
SET skewjoin.preaggregate = off;
SELECT same_rows(query, name || ', after the join', 'SkewAggregate', want) FROM note_queries WHERE name ~ 'groups';
RESET skewjoin.preaggregate;
CALL use_memory('3MB');
SELECT join_notes('staged on disk');
SELECT ok(spilled(node) AND node @> '{"Strategy": "broadcast"}' AND node #>> '{Plans, 1, Alias}' = 'b',
          'a broadcast table is loaded from disk')
FROM note_queries, node_of(query) node WHERE name = 'strings of the build side';
CALL use_memory('64MB');
CALL use_workers(2);
SET parallel_leader_participation = off;
SELECT join_notes('in workers');
SET skewjoin.strategy = shuffle;
SELECT join_notes('shuffled in workers');
SELECT ok(ran_in_workers(node_of(:'notes')), 'workers join the strings');
CALL use_memory('3MB');
SELECT join_notes('spilling with a few dictionaries');
SELECT ok(spilled(node) AND ran_in_workers(node), 'the strings spill at 3 MB') FROM node_of(:'notes') node;
RESET skewjoin.strategy;
CALL use_memory('64kB');
SELECT join_notes('spilling with no dictionary');
SELECT ok(spilled(node) AND ran_in_workers(node), 'the strings spill at 64 kB') FROM node_of(:'notes') node;

SELECT * FROM finish();
ROLLBACK;
