-- Keys match by PostgreSQL's own equality, and each row keeps its own spelling of the key.
BEGIN;
\ir ../helpers.sql
SELECT no_plan();

CREATE EXTENSION citext;
CREATE EXTENSION isn;
CALL create_collations();
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TYPE pair AS (a int, b numeric);

-- The first value is the hot one.  A second type, where given, is that of the other side.
CREATE TABLE keys (type text, other_type text, spellings text[]);
INSERT INTO keys VALUES
  ('smallint', 'bigint', '{-1, 0, 32767, -32768}'),
  ('int', 'smallint', '{-1, 0, 32767, -32768}'),
  ('int', 'positive', '{1, 2, 2147483647}'),
  ('bigint', NULL, '{1, 4294967296, 9223372036854775807, -9223372036854775808, 0}'),
  ('oid', NULL, '{4294967295, 0, 1}'),
  ('boolean', NULL, '{t, f}'),
  ('"char"', NULL, '{a, "\\377", ""}'),
  ('float8', NULL, '{0, -0, NaN, -NaN, Infinity, 0.1}'),
  ('real', 'float8', '{0, -0, NaN, Infinity, 0.1, 0.5}'),
  ('numeric', NULL, '{1.0, 1.00, 1, 0, 0.000, NaN, Infinity, 1e100, 10}'),
  ('numeric(9, 2)', 'numeric(12, 4)', '{1.5, 0.005, NaN}'),
  ('text', NULL, '{a, "a ", A, "", é, 12345678, 123456789, 1234567890123456, 12345678901234567}'),
  ('varchar(9)', 'text', '{a, "a ", ""}'),
  ('char(4)', 'char(7)', '{a, "a ", " a", ""}'),
  ('bpchar', NULL, '{a, "a  ", "", " "}'),
  ('name', 'text COLLATE "C"', '{a, b, ""}'),
  ('citext', NULL, '{Key, KEY, key, other}'),
  ('text COLLATE anycase', NULL, '{Key, KEY, key, kéy}'),
  ('bytea', NULL, '{"\\x00", "\\x0000", "\\x", "\\xff"}'),
  ('uuid', NULL, '{00000000000000000000000000000001, 10000000000000000000000000000001, 00000000000000000000000000000000}'),
  ('date', NULL, '{2000-01-01, 1999-12-31, infinity, -infinity}'),
  ('timestamp', NULL, '{2000-01-01, 2000-01-01 00:00:00.000001, infinity, -infinity}'),
  ('timestamptz', NULL, '{2000-01-01 12:00+00, 2000-01-01 13:00+01, infinity}'),
  ('time', NULL, '{00:00, 24:00}'),
  ('timetz', NULL, '{12:00+00, 13:00+01}'),
  ('interval', NULL, '{1 day, 24 hours, 1 month, 30 days, 0}'),
  ('mood', NULL, '{calm, sad, glad}'),
  ('inet', NULL, '{10.0.0.1, 10.0.0.1/8, ::1}'),
  ('macaddr', NULL, '{08:00:2b:01:02:03, 08:00:2b:01:02:04}'),
  ('isbn13', NULL, '{978-0-393-04002-9, 978-0-306-40615-7}'),
  ('isbn13[]', NULL, '{"{978-0-393-04002-9}", "{}"}'),
  ('int4range', NULL, '{"[1,3)", "[1,2]", empty}'),
  ('numeric[]', NULL, '{"{1.0,NULL}", "{1.00,NULL}", "{}", "[2:3]={1,NULL}"}'),
  ('pair', NULL, '{"(1,1.0)", "(1,1.00)", "(,)", "(1,)"}'),
  ('jsonb', NULL, '{"{\"a\": 1.0}", "{\"a\": 1}", "null", "[]"}');

CREATE FUNCTION each_type() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  key record;
  query text := 'SELECT a.k::text, b.k::text FROM a FULL JOIN b ON a.k = b.k';
  label text;
BEGIN
  FOR key IN TABLE keys LOOP
    EXECUTE format('CREATE TABLE a (k %s); CREATE TABLE b (k %s)', key.type, coalesce(key.other_type, key.type));
    -- A subscript past the end adds the NULL key.
    EXECUTE format('INSERT INTO a SELECT $1[CASE WHEN g %% 2 = 0 THEN 1 ELSE g / 2 %% $2 + 1 END]::%s
                    FROM generate_series(1, 1500) g', key.type) USING key.spellings, cardinality(key.spellings) + 1;
    EXECUTE format('INSERT INTO b SELECT unnest($1 || $1[1] || NULL::text)::%s', coalesce(key.other_type, key.type))
      USING key.spellings;
    label := concat_ws(' = ', key.type, key.other_type);

    CALL use_workers(0);
    SET skewjoin.strategy = broadcast;
    RETURN NEXT same_rows(query, label);
    CALL use_workers(1);
    SET skewjoin.strategy = isolate;
    RETURN NEXT same_rows(query, label || ', isolated in workers');
    DROP TABLE a, b;
  END LOOP;
END $$;
SELECT each_type();

-- One value stored in four ways: inline with a short header, plain, compressed and out of line.
CREATE TABLE stored (id int, plain text, packed text, apart text);
ALTER TABLE stored ALTER plain SET STORAGE PLAIN, ALTER apart SET STORAGE EXTERNAL;
INSERT INTO stored SELECT g, v, v, v FROM generate_series(1, 300) g, repeat(md5((g % 100)::text), 1 + g % 100 * 2) v;
CALL use_workers(2);
CALL use_memory('64kB');
RESET skewjoin.strategy;
SET skewjoin.force = on;
SELECT same_rows(format('SELECT a.id, b.id, md5(a.apart), md5(b.packed) FROM stored a JOIN stored b ON %s', condition), condition)
FROM unnest(ARRAY['a.plain = b.packed', 'a.packed = b.apart', 'a.apart = b.plain', 'a.apart = b.apart AND a.id = b.id',
                  'upper(a.apart) = upper(b.packed)', 'a.id % 7 = b.id % 7 AND a.apart = b.packed',
                  'ARRAY[a.apart] = ARRAY[b.plain]']) condition;
SELECT same_rows('SELECT a.id FROM stored a JOIN stored b ON a = b', 'whole rows as the key', NULL);
SELECT same_rows('SELECT a.id FROM stored a JOIN stored b ON a.id::money = b.id::money', 'a type with no hash function', NULL);

-- Every key has the same hash value, so no number of partitions separates them.
CREATE FUNCTION same(a int, b int) RETURNS boolean LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int4eq';
CREATE FUNCTION one_bucket(int) RETURNS int LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN 1;
CREATE OPERATOR === (FUNCTION = same, LEFTARG = int, RIGHTARG = int, COMMUTATOR = ===, HASHES);
CREATE OPERATOR CLASS one_bucket_ops FOR TYPE int USING hash AS OPERATOR 1 ===, FUNCTION 1 one_bucket(int);
CREATE TABLE colliding AS SELECT g AS id, repeat('c', 1500) || g AS note FROM generate_series(1, 1500) g;
SELECT same_rows('SELECT a.id, b.id, a.note < b.note FROM colliding a FULL JOIN colliding b ON a.id === b.id + 500',
                 'distinct keys with one hash value, spilling');

SELECT * FROM finish();
ROLLBACK;
