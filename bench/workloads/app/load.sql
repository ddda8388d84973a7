-- psql variables: n (order lines), seed.
\ir ../random.sql
SELECT :n / 20 AS accounts, :n / 100 AS products, :n / 4 AS orders \gset

INSERT INTO accounts
SELECT 'user' || i || '@mail' || i % 50 || '.example',
       'Customer ' || left(md5(i::text), 6 + (i % 14)::int),
       CASE WHEN i % 3 = 0 THEN '+1 555 ' || i END,
       CASE WHEN i % 11 = 0 THEN 'Company ' || i % 5000 END,
       (ARRAY['US', 'DE', 'GB', 'FR', 'IN', 'BR', 'JP', 'CA', 'ES', 'NL', 'SE', 'AU'])
           [1 + floor(12 * pg_temp.u(i, :seed) ^ 2)::int],
       (ARRAY['free', 'plus', 'business', 'enterprise'])
           [1 + floor(4 * pg_temp.u(i, :seed + 1) ^ 3)::int],
       CASE WHEN i % 17 = 0 THEN 2 ELSE 1 END,
       timestamptz '2019-01-01 UTC' + pg_temp.u(i, :seed + 2) * interval '43800 hours',
       1000 + i * 37
FROM generate_series(0::bigint, :accounts - 1) i;

INSERT INTO products
SELECT 'Product ' || left(md5(i::text), 8 + (i % 20)::int),
       CASE WHEN i % 8 > 0 THEN 'brand-' || i % 300 END,
       CASE WHEN i % 4 > 0 THEN repeat(md5(i::text), 1 + (i % 6)::int) END,
       (ARRAY['home', 'garden', 'toys', 'books', 'sport', 'audio'])[1 + i % 6] || '/' || i % 11,
       1 + i % 9000 / 100.0,
       'SKU-' || 100000 + i,
       i
FROM generate_series(0::bigint, :products - 1) i;

INSERT INTO warehouses
SELECT 'Warehouse ' || i, (ARRAY['americas', 'emea', 'apac'])[1 + i % 3], i
FROM generate_series(0, 39) i;

-- Guests have no account, and one reseller places a fifth of the orders.
INSERT INTO orders
SELECT 'ORD-' || 50000000 + i,
       CASE WHEN pg_temp.u(i, :seed + 3) < 0.15 THEN 'SAVE' || i % 40 END,
       CASE WHEN i % 13 = 0 THEN 'Please leave it at door ' || i % 900 END,
       (ARRAY['web', 'mobile', 'marketplace', 'phone'])
           [1 + floor(4 * pg_temp.u(i, :seed + 4) ^ 2)::int],
       CASE WHEN i % 19 = 0 THEN 9 ELSE 3 END,
       placed_at,
       CASE WHEN i % 19 > 0 THEN placed_at + i % 96 * interval '1 hour' END,
       (5 + 400 * pg_temp.u(i, :seed + 5) ^ 2)::numeric(12, 2),
       CASE WHEN i % 19 > 0 THEN floor(40 * pg_temp.u(i, :seed + 6) ^ 3) END,
       CASE WHEN buyer < 0.15 THEN NULL
            WHEN buyer < 0.35 THEN 1037
            ELSE 1000 + floor(pg_temp.u(i, :seed + 7) ^ 2 * :accounts)::bigint * 37 END,
       7000000 + i * 3
FROM generate_series(0::bigint, :orders - 1) i,
     LATERAL (SELECT pg_temp.u(i, :seed + 8) AS buyer,
                     timestamptz '2024-01-01 UTC' + i * 63072000 / :orders * interval '1 second'
                         AS placed_at) o;

INSERT INTO order_lines
SELECT CASE WHEN i % 41 = 0 THEN 'Happy birthday, number ' || i % 100 END,
       CASE WHEN i % 5 = 0 THEN i % 6 * 0.05 END,
       'SKU-' || 100000 + product,
       1 + i % 7 / 3,
       2 + product % 9000 / 80.0,
       product,
       7000000 + least(i / 4 + floor(pg_temp.u(i, :seed + 9) * 3)::bigint, :orders - 1) * 3
FROM generate_series(0::bigint, :n - 1) i,
     LATERAL (SELECT pg_temp.zipf(pg_temp.u(i, :seed + 10), :products) AS product) p;

-- Half of the visitors are not signed in.
INSERT INTO page_views
SELECT CASE WHEN i % 4 > 0 THEN '/product/' || product ELSE '/search?q=' || i % 7000 END,
       CASE WHEN i % 3 = 0 THEN 'https://site' || i % 200 || '.example/' END,
       (ARRAY['phone', 'desktop', 'tablet'])[1 + floor(3 * pg_temp.u(i, :seed + 11) ^ 2)::int],
       CASE WHEN i % 10 > 0 THEN floor(pg_temp.u(i, :seed + 12) * 60000) END,
       timestamptz '2024-01-01 UTC' + i * 63072000 / (:n / 2) * interval '1 second',
       CASE WHEN i % 4 > 0 THEN product END,
       CASE WHEN pg_temp.u(i, :seed + 13) < 0.5
            THEN 1000 + floor(pg_temp.u(i, :seed + 14) * :accounts)::bigint * 37 END
FROM generate_series(0::bigint, :n / 2 - 1) i,
     LATERAL (SELECT pg_temp.zipf(pg_temp.u(i, :seed + 15), :products) AS product) p;

ALTER TABLE accounts ADD PRIMARY KEY (account_id);
ALTER TABLE products ADD PRIMARY KEY (product_id), ADD UNIQUE (sku);
ALTER TABLE warehouses ADD PRIMARY KEY (warehouse_id);
ALTER TABLE orders ADD PRIMARY KEY (order_id);
VACUUM;

-- Writes since the last vacuum: these tables' pages are no longer all-visible.
UPDATE orders SET status = 4 WHERE order_id % 100 = 1 AND status = 3;
UPDATE accounts SET status = 3 WHERE account_id % 23 = 0;
DELETE FROM order_lines WHERE order_id % 1009 = 0;
ANALYZE;
