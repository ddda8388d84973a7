-- Indexed tables, for the queries that skewjoin must leave alone.

CREATE TABLE countries AS SELECT i AS country_id, 'country-' || i AS name FROM generate_series(0, 19) i;
CREATE TABLE tiers AS SELECT i AS tier_id, 'tier-' || i AS name FROM generate_series(0, 3) i;
CREATE TABLE users AS
SELECT i AS user_id, i % 20 AS country_id, i % 4 AS tier_id, 'user-' || i AS name
FROM generate_series(0, 49999) i;
CREATE TABLE products AS SELECT i AS product_id, 'product-' || i AS name FROM generate_series(0, 9999) i;
CREATE TABLE orders AS
SELECT i AS order_id, i * 31 % 50000 AS user_id,
       timestamptz '2024-01-01 UTC' + i * interval '1 minute' AS placed_at
FROM generate_series(0, 199999) i;
CREATE TABLE items AS
SELECT i / 2 AS order_id, i * 17 % 10000 AS product_id, 1 + i % 5 AS quantity
FROM generate_series(0, 399999) i;

ALTER TABLE countries ADD PRIMARY KEY (country_id);
ALTER TABLE tiers ADD PRIMARY KEY (tier_id);
ALTER TABLE users ADD PRIMARY KEY (user_id);
ALTER TABLE products ADD PRIMARY KEY (product_id);
ALTER TABLE orders ADD PRIMARY KEY (order_id);
CREATE INDEX ON orders (user_id);
CREATE INDEX ON orders (placed_at);
CREATE INDEX ON items (order_id);
VACUUM ANALYZE;
