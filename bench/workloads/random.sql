-- Repeatable random numbers for the load scripts.

-- Uniform in [0, 1), the same for a (row, stream) pair.
CREATE FUNCTION pg_temp.u(i bigint, stream bigint) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(i, stream) & 4503599627370495)::float8 / 4503599627370496;

-- Zipf (s = 1) over 1..keys, then scattered so that hot keys are not the small ones.
CREATE FUNCTION pg_temp.zipf(u float8, keys bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN floor(exp(u * ln(keys::float8)))::bigint * 1000003 % keys;
