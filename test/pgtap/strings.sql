-- Short strings are compared and hashed a batch at a time, and others row by row.  The two must agree.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();
SET skewjoin.force = on;
CALL use_workers(0);

-- For each length, a string and those that differ from it in one byte.
CREATE TABLE words AS
SELECT row_number() OVER (ORDER BY size, place) AS id, size, place,
       CASE WHEN place = 0 THEN word ELSE overlay(word PLACING '#' FROM place) END AS word
FROM generate_series(0, 40) size, generate_series(0, size) place,
     left('abcdefghijklmnopqrstuvwxyz0123456789ABCD', size) word;

-- "blank" ends in blanks, "fixed" mostly does, and "bare" never.  "plain" has 4-byte headers.
CREATE TABLE strings (id int, size int, t text, bytes bytea, bare bpchar, blank bpchar, fixed char(15), plain text);
ALTER TABLE strings ALTER plain SET STORAGE PLAIN;
INSERT INTO strings
SELECT id, size, word, replace(word, '#', '\000')::bytea, word, word || repeat(' ', id::int % 3), left(word, 15),
       word || ''
FROM words;
INSERT INTO strings (id, size) VALUES (0, 0);
ANALYZE strings;

CREATE FUNCTION literal(size int) RETURNS text LANGUAGE sql
AS $$ SELECT quote_literal(word) FROM words w WHERE w.size = $1 AND place = 0 $$;
CREATE FUNCTION literals(sizes int[]) RETURNS text LANGUAGE sql
AS $$ SELECT string_agg(literal(size), ', ') FROM unnest(sizes) size $$;

-- The sum tells which rows pass each test.
CREATE FUNCTION passing(tests text[], filter text) RETURNS text LANGUAGE sql AS $$
  SELECT format('SELECT %s FROM strings WHERE %s',
                string_agg(format('sum(id * id + 1) FILTER (WHERE %s)', test), ', '), filter)
  FROM unnest(tests) test
$$;

SELECT same_rows(passing(array(SELECT format('%s %s %s', name, operator, literal(size))
                               FROM generate_series(0, 40) size), 'true'),
                 format('%s %s a constant of each length', name, operator), 'SkewAggregate')
FROM unnest('{t, bytes, bare, blank, fixed, plain}'::text[]) name, unnest('{=, <>}'::text[]) operator;

SELECT same_rows(passing(array(SELECT format('%s %s (%s)', name, operator, list)
                               FROM unnest('{IN, NOT IN}'::text[]) operator, unnest(ARRAY[
                                 literals('{0, 1, 6, 7}'), literals('{0, 7, 8}'), literals('{3, 14, 15}'),
                                 literals('{3, 15, 16}'), literals('{2, 33, 40}'), literals('{2, 9}') || ', NULL',
                                 $$'ab ', 'abcdefgh  ', ' '$$, $$'a\000', 'abcdefg\000'$$,
                                 literals(array(SELECT generate_series(0, 15))),
                                 literals(array(SELECT generate_series(0, 15))) || $$, '#'$$]) list), filter),
                 format('%s in lists, where %s', name, filter), 'SkewAggregate')
FROM unnest('{t, bytes, bare, blank, fixed, plain}'::text[]) name,
     unnest(ARRAY['true', 'id % 3 = 0', 'size >= 15']) filter;

SELECT same_rows(format('SELECT id FROM strings WHERE id %% 4 > 0 AND %s GROUP BY id', test), test, 'SkewAggregate')
FROM unnest(ARRAY[$$'abcdefgh' = t$$, $$bare = 'abc  '$$, $$blank <> ''$$, $$t || '' = 'abc'$$,
                  $$t = (SELECT 'abcdefghi')$$, $$(t IN ('a', 'abcdefghij')) IS NOT FALSE$$]) test;
SELECT same_rows('SELECT (SELECT sum(id) FROM strings WHERE t = word OR t = ANY (ARRAY[word || ''#'', ''a'']))
                  FROM words WHERE place = 0 AND size < 20', 'the strings sought change with each rescan', 'SkewAggregate');

-- Keys.  The longest string of a batch decides how all of it is hashed.
CREATE FUNCTION up_to(name text, size int) RETURNS text LANGUAGE sql
AS $$ SELECT format('SELECT id, %s AS k FROM strings WHERE size <= %s', name, size) $$;

SELECT same_rows(format('SELECT a.id, b.id FROM (%s) a FULL JOIN (%s) b USING (k)', up_to(a, size), up_to(b, 40)),
                 format('%s of up to %s bytes joins %s', a, size, b))
FROM (VALUES ('t', 't'), ('t', 'plain'), ('t', $$t || ''$$), ('bytes', 'bytes'), ('bare', 'blank'),
             ('blank', 'bare')) pairs (a, b),
     unnest('{7, 8, 9, 16, 17, 24, 25, 32, 33}'::int[]) size;

SELECT same_rows(format('SELECT min(id), max(id), count(*) FROM (%s UNION ALL %s) u GROUP BY k',
                        (SELECT string_agg(up_to(a, size), ' UNION ALL ') FROM unnest('{7, 8, 16, 17, 25, 32, 33}'::int[]) size),
                        up_to(b, 40)),
                 format('%s and %s fall into the same groups', a, b), 'SkewAggregate')
FROM (VALUES ('t', 'plain'), ('bytes', 'bytes'), ('bare', 'blank'), ('bare', 'fixed::bpchar')) pairs (a, b);

SELECT * FROM finish();
ROLLBACK;
