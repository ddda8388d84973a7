-- One key column for each degree of skew. Every key has exactly one match, so every join has
-- the same inputs and the same number of output rows. psql variables: n, seed.
\ir ../random.sql
SELECT :n / 5 AS keys \gset

CREATE TABLE dimension AS
SELECT i * 7919 AS key, (i % 997)::int AS region FROM generate_series(0::bigint, :keys - 1) i;

CREATE TABLE facts AS
SELECT i AS id,
       cold AS uniform,
       pg_temp.zipf(u, :keys) * 7919 AS zipf,
       CASE WHEN u < 0.01 THEN 7919 ELSE cold END AS hot_1,
       CASE WHEN u < 0.10 THEN 7919 ELSE cold END AS hot_10,
       CASE WHEN u < 0.50 THEN 7919 ELSE cold END AS hot_50,
       CASE WHEN u < 0.90 THEN 7919 ELSE cold END AS hot_90,
       7919::bigint AS one_key
FROM generate_series(0::bigint, :n - 1) i,
     LATERAL (SELECT pg_temp.u(i, :seed) AS u,
                     floor(pg_temp.u(i, :seed + 1) * :keys)::bigint * 7919 AS cold) r;

VACUUM ANALYZE;
