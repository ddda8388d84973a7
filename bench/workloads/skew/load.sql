-- Narrow tables, one for each kind of skew. psql variables: n (rows per fact table), seed.
\ir ../random.sql

-- One city holds 80% of the trips; the dimension is tiny.
CREATE TABLE trips AS
SELECT i AS trip_id,
       CASE WHEN i % 100 < 80 THEN 7 ELSE i % 400 END AS city_id,
       (i % 4000 / 100.0)::float8 AS fare
FROM generate_series(0::bigint, :n - 1) i;
CREATE TABLE cities AS
SELECT i AS city_id, 'city-' || i AS city_name FROM generate_series(0::bigint, 399) i;

-- A few accounts hold most transactions; the dimension exceeds the default work_mem.
-- Customer ids are sparse, so they cannot index an array.
CREATE TABLE customers AS
SELECT i * 7919 AS customer_id, 'segment-' || i % 12 AS segment, (i % 997)::int AS region,
       md5(i::text)::uuid AS account, 'user' || i || '@example.org' AS email
FROM generate_series(0::bigint, :n / 5 - 1) i;
CREATE TABLE transactions AS
SELECT i AS txn_id,
       pg_temp.zipf(pg_temp.u(i, :seed), :n / 5) * 7919 AS customer_id,
       floor(pg_temp.u(i, :seed + 1) * (:n / 5))::bigint * 7919 AS payee_id,  -- uniform
       CASE WHEN pg_temp.u(i, :seed + 2) < 0.6 THEN 7 ELSE i % 400 END AS city_id,
       (pg_temp.u(i, :seed + 3) * 500)::numeric(12, 2) AS amount,
       date '2024-01-01' + (i % 730)::int AS day
FROM generate_series(0::bigint, :n - 1) i;

-- Text and uuid keys, Zipf.
CREATE TABLE logins AS
SELECT i AS login_id, md5(k::text)::uuid AS account, 'user' || k || '@example.org' AS email
FROM generate_series(0::bigint, :n / 2 - 1) i,
     LATERAL (SELECT pg_temp.zipf(pg_temp.u(i, :seed + 4), :n / 5) AS k) z;

-- Placeholders: 60% of the rows hold -1 in one key column, or NULL in the other.
CREATE TABLE tickets AS
SELECT i AS ticket_id,
       CASE WHEN pg_temp.u(i, :seed + 5) < 0.6 THEN -1 ELSE i * 2 END AS txn_id,
       CASE WHEN pg_temp.u(i, :seed + 5) >= 0.6 THEN i * 2 END AS refund_txn_id,
       md5(i::text) AS note
FROM generate_series(0::bigint, :n * 3 / 10 - 1) i;

-- The same product is hot on both sides, and its orders sit together on a few pages.
CREATE TABLE orders AS
SELECT i AS order_id, CASE WHEN i < 500 THEN 1 ELSE i END AS product_id,
       (pg_temp.u(i, :seed + 6) * 86400)::int AS at, (i % 9 + 1)::int AS quantity
FROM generate_series(0::bigint, :n / 200 - 1) i;
CREATE TABLE views AS
SELECT i AS view_id,
       CASE WHEN pg_temp.u(i, :seed + 7) < 0.2 THEN 1 ELSE i % (:n / 200) END AS product_id,
       (pg_temp.u(i, :seed + 8) * 86400)::int AS at, 'channel-' || i % 6 AS channel
FROM generate_series(0::bigint, :n / 10 - 1) i;

VACUUM ANALYZE;
