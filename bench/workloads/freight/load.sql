-- psql variables: n (scans), seed.
\ir ../random.sql
SELECT :n / 5 AS shipments, :n / 50 AS customers, :n / 500 AS couriers \gset

-- Depots 0..479: eight countries with sixty each.
CREATE FUNCTION pg_temp.country(d bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (ARRAY['DE', 'FR', 'NL', 'PL', 'ES', 'IT', 'BE', 'AT'])[1 + d % 8];

-- What shipments and scans must agree on, by shipment number or its hash.
CREATE FUNCTION pg_temp.tracking(s bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'PX' || (10000000000 + s * 2654435761 % 10000000000)::text;
CREATE FUNCTION pg_temp.bits(s bigint, seed bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashint8extended(s, seed) & 9223372036854775807;
CREATE FUNCTION pg_temp.origin(h bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (h & 1023) * (h & 1023) * 480 >> 20;
CREATE FUNCTION pg_temp.dest(h bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (h >> 10) % 480;
CREATE FUNCTION pg_temp.grams(h bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN 100 + (h >> 20) % 251 * ((h >> 28) % 97);

INSERT INTO depots
SELECT 'Depot ' || pg_temp.country(i) || '-' || 1 + i / 8,
       CASE WHEN i % 9 > 0 THEN 1 + i % 120 || ' Industrial Park ' || left(md5(i::text), 6) END,
       (ARRAY['north', 'south', 'east', 'west', 'central'])[1 + i % 5],
       CASE WHEN i < 16 THEN 'hub' WHEN i < 120 THEN 'regional' ELSE 'local' END,
       i < 16 OR i % 7 = 0,
       38 + 16 * pg_temp.u(i, :seed + 1), -6 + 28 * pg_temp.u(i, :seed + 2),
       date '2005-01-01' + i * 13,
       pg_temp.country(i), 1 + i / 8
FROM generate_series(0, 479) i;

INSERT INTO couriers
SELECT 'Courier ' || left(md5(i::text), 6 + i % 10),
       CASE WHEN i % 6 > 0 THEN '+49 170 ' || 1000000 + i END,
       CASE WHEN i % 5 < 2 THEN 'Partner ' || i % 37 END,
       (ARRAY['van', 'electric van', 'truck', 'cargo bike'])[1 + floor(4 * pg_temp.u(i, :seed + 3) ^ 2)::int],
       14 + i % 40 * 0.25,
       i % 19 > 0,
       date '2015-01-01' + floor(3280 * pg_temp.u(i, :seed + 4))::int,
       pg_temp.country(i % 480), 1 + i % 480 / 8,
       1 + i
FROM generate_series(0, :couriers - 1) i;

INSERT INTO customers
SELECT initcap(left(md5(i::text), 6 + i % 12)) || (ARRAY[' GmbH', ' SARL', ' BV', ''])[1 + i % 4],
       'shipping' || i || '@mail' || i % 70 || '.example',
       CASE WHEN i % 4 < 3 THEN 'EU' || 100000000 + i END,
       CASE WHEN i % 11 > 0 THEN (ARRAY['retail fashion', 'retail home', 'electronics', 'pharma',
                                        'auto parts', 'books', 'food'])[1 + i % 7] END,
       (ARRAY['small business', 'individual', 'mid-market', 'enterprise'])
           [1 + floor(4 * pg_temp.u(i, :seed + 5) ^ 2)::int],
       CASE WHEN i % 3 > 0 THEN 500 * (1 + i % 100) END,
       i % 5 * 15,
       timestamptz '2018-01-01 UTC' + pg_temp.u(i, :seed + 6) * interval '52000 hours',
       100000 + i * 7
FROM generate_series(0, :customers - 1) i;

-- One web shop books an eighth of the shipments.
INSERT INTO shipments
SELECT 'Recipient ' || to_hex(h >> 36),
       CASE WHEN i % 12 = 0 THEN (ARRAY['Leave with neighbour', 'Fragile, keep upright', 'Call before delivery'])
           [1 + i / 12 % 3] END,
       (10000 + pg_temp.dest(h) * 180 + (h >> 40) % 20)::text,
       (ARRAY['standard', 'standard', 'standard', 'standard', 'economy', 'express', 'express 12:00'])[1 + (h >> 44) % 7],
       CASE WHEN fate < 2 THEN 'cancelled' WHEN fate < 5 THEN 'in transit'
            WHEN fate < 8 THEN 'returned' ELSE 'delivered' END,
       (390 + pg_temp.grams(h) / 12 + (h >> 44) % 7 * 85) * 0.01,
       CASE WHEN i % 9 = 0 THEN 50 + i % 1901 END,
       (h >> 48) % 5 = 0,
       pg_temp.grams(h)::float8 / 1000,
       CASE WHEN i % 7 > 0 THEN (pg_temp.grams(h) * (2 + i % 6))::float8 / 1000 END,
       to_timestamp(1704067200 + secs),
       CASE WHEN fate >= 8 THEN to_timestamp(1704067200 + secs + 5 * 3600 * (4 + (h >> 52) % 16)) END,
       date '2024-01-01' + (secs / 86400 + CASE WHEN (h >> 44) % 7 > 4 THEN 3 ELSE 4 END)::int,
       pg_temp.country(pg_temp.origin(h)), 1 + pg_temp.origin(h) / 8,
       pg_temp.country(pg_temp.dest(h)), 1 + pg_temp.dest(h) / 8,
       CASE WHEN sender < 0.08 THEN NULL WHEN sender < 0.2 THEN 100007
            ELSE 100000 + pg_temp.zipf(pg_temp.u(i, :seed + 7), :customers) * 7 END,
       pg_temp.tracking(i)
FROM (SELECT i, pg_temp.bits(i, :seed) AS h, pg_temp.bits(i, :seed) % 101 AS fate,
             i * 63072000 / :shipments AS secs, pg_temp.u(i, :seed + 8) AS sender
      FROM generate_series(0::bigint, :shipments - 1) i OFFSET 0) s;

-- Five scans a parcel, interleaved with other parcels'. Cancelled shipments are never scanned.
INSERT INTO scans
SELECT CASE WHEN r % 53 = 0 THEN 'Label reprinted at belt ' || (r >> 8) % 30 END,
       CASE WHEN step = 4 AND h % 101 < 8 OR r % 67 = 0
            THEN (ARRAY['address_unknown', 'address_incomplete', 'not_at_home', 'damaged', 'missorted'])
                [1 + (r >> 12) % 5] END,
       CASE WHEN step IN (1, 2) THEN 'sorter' WHEN r % 5 = 0 THEN 'phone' ELSE 'handheld' END,
       CASE WHEN step = 4 AND h % 101 < 8 THEN 'delivery failed'
            ELSE (ARRAY['picked up', 'sorted', 'hub transfer', 'out for delivery', 'delivered'])[1 + step] END,
       r % 29 = 0,
       CASE WHEN step IN (1, 2)
            THEN (pg_temp.grams(h) + (r >> 16) % 60 + CASE WHEN h % 23 = 0 THEN 1500 ELSE -30 END)::float8 / 1000 END,
       CASE WHEN step > 0 THEN ((r >> 24) % 127 * ((r >> 32) % 113))::float8 / 16 END,
       to_timestamp(1704067200 + s * 63072000 / :shipments + (step + 1) * 3600 * (4 + (h >> 52) % 16)),
       CASE WHEN step NOT IN (1, 2) THEN 1 + (depot + 480 * ((h >> 38) % 41)) % :couriers END,
       pg_temp.country(depot), 1 + depot / 8,
       pg_temp.tracking(CASE WHEN h % 101 < 2 THEN :shipments + i ELSE s END)
FROM (SELECT i, step, s, h, pg_temp.bits(i, :seed + 9) AS r,
             CASE WHEN step < 2 THEN pg_temp.origin(h) WHEN step = 2 THEN pg_temp.dest(h) % 16
                  ELSE pg_temp.dest(h) END AS depot
      FROM (SELECT generate_series(0::bigint, :n - 1) AS i) g,
           LATERAL (SELECT i % 5 AS step, (i / 5 + (4 - i % 5) * (:shipments / 2000)) % :shipments AS s) a,
           LATERAL (SELECT pg_temp.bits(s, :seed) AS h) b OFFSET 0) x;

ALTER TABLE depots ADD PRIMARY KEY (country, depot_no);
ALTER TABLE couriers ADD PRIMARY KEY (courier_id);
ALTER TABLE customers ADD PRIMARY KEY (customer_id);
ALTER TABLE shipments ADD PRIMARY KEY (tracking_no);
VACUUM;

-- Writes since the last vacuum.
UPDATE scans SET remark = 'Claim opened'
WHERE scanned_at >= timestamptz '2025-10-01 UTC' AND exception_code = 'damaged';
UPDATE shipments SET status = 'lost' WHERE status = 'in transit' AND needs_signature;
UPDATE customers SET payment_days = 30 WHERE customer_id % 43 = 0;
ANALYZE;
