-- name: report/depot_throughput
SELECT d.name, d.kind, date_trunc('month', sc.scanned_at AT TIME ZONE 'UTC') AS scan_month, count(*) AS scans,
       count(sc.exception_code) AS exceptions, round(avg(sc.dwell_minutes)::numeric(18, 6), 2) AS avg_dwell
FROM scans sc JOIN depots d USING (country, depot_no)
GROUP BY 1, 2, 3;

-- name: report/on_time_by_service
SELECT s.service, s.dest_country, count(*) AS deliveries,
       count(*) FILTER (WHERE (sc.scanned_at AT TIME ZONE 'UTC')::date <= s.promised_on) AS on_time,
       round(avg(extract(epoch FROM sc.scanned_at - s.booked_at) / 3600)::numeric(18, 6), 1) AS avg_hours
FROM shipments s JOIN scans sc USING (tracking_no)
WHERE sc.event = 'delivered'
GROUP BY 1, 2;

-- name: report/exceptions_by_segment
SELECT coalesce(c.segment, 'walk-in') AS segment, d.region, s.service, count(*) AS scans,
       sum(CASE WHEN sc.exception_code LIKE 'address%' THEN 1 ELSE 0 END) AS bad_address,
       coalesce(sum(s.insured_value) FILTER (WHERE sc.exception_code = 'damaged'), 0) AS exposure
FROM scans sc
JOIN shipments s ON s.tracking_no = sc.tracking_no
JOIN depots d ON d.country = sc.country AND d.depot_no = sc.depot_no
LEFT JOIN customers c ON c.customer_id = s.customer_id
WHERE sc.scanned_at >= timestamptz '2025-01-01 00:00:00+00' AND d.country IN ('DE', 'NL', 'BE', 'AT')
GROUP BY 1, 2, 3;

-- name: report/top_couriers
SELECT k.courier_id, k.full_name, k.vehicle, count(*) FILTER (WHERE sc.event = 'delivered') AS delivered,
       count(*) FILTER (WHERE sc.event = 'delivery failed') AS failed, max(sc.scanned_at) AS last_seen
FROM couriers k JOIN scans sc USING (courier_id)
WHERE k.is_active
GROUP BY 1, 2, 3 ORDER BY delivered DESC, k.courier_id LIMIT 50;

-- name: report/underdeclared_weight
SELECT c.customer_id, c.name, count(*) AS parcels,
       round(sum(sc.weight_kg - s.weight_kg)::numeric(18, 6), 3) AS extra_kg, sum(s.price) AS billed
FROM scans sc
JOIN shipments s USING (tracking_no)
JOIN customers c USING (customer_id)
WHERE sc.event = 'sorted' AND sc.weight_kg > s.weight_kg + 0.5
GROUP BY 1, 2 HAVING count(*) >= 3;

-- name: report/parcels_by_contractor
SELECT coalesce(k.contractor, 'own fleet') AS fleet, extract(year FROM sc.scanned_at AT TIME ZONE 'UTC') AS scan_year,
       count(DISTINCT sc.tracking_no) AS parcels, count(DISTINCT k.courier_id) AS couriers
FROM scans sc JOIN couriers k USING (courier_id)
WHERE k.vehicle LIKE '%van' AND sc.event IN ('out for delivery', 'delivered', 'delivery failed')
GROUP BY 1, 2;

-- name: report/revenue_with_incidents
SELECT c.industry, s.status, count(*) AS shipments, sum(s.price) AS revenue
FROM shipments s JOIN customers c USING (customer_id)
WHERE s.tracking_no IN (SELECT tracking_no FROM scans WHERE exception_code IN ('damaged', 'missorted'))
GROUP BY 1, 2;

-- name: report/missing_proof_of_delivery
SELECT d.name, s.status, count(*) AS shipments, sum(coalesce(s.insured_value, 0)) AS insured,
       min(s.promised_on) AS oldest
FROM shipments s JOIN depots d ON d.country = s.dest_country AND d.depot_no = s.dest_depot_no
WHERE s.status <> 'cancelled'
  AND NOT EXISTS (SELECT 1 FROM scans sc WHERE sc.tracking_no = s.tracking_no AND sc.event = 'delivered')
GROUP BY 1, 2;

-- name: report/pickup_reconciliation
SELECT coalesce(s.origin_country, p.country) AS country,
       CASE WHEN s.tracking_no IS NULL THEN 'unknown label' WHEN p.tracking_no IS NULL THEN 'never collected'
            ELSE 'matched' END AS outcome,
       count(*) AS parcels, sum(s.price) AS revenue
FROM shipments s
FULL JOIN (SELECT tracking_no, country FROM scans WHERE event = 'picked up') p ON p.tracking_no = s.tracking_no
GROUP BY 1, 2;

-- name: report/slow_lanes
WITH journeys AS (
    SELECT tracking_no, sum(dwell_minutes) AS dwell, count(*) FILTER (WHERE is_manual) AS manual_scans
    FROM scans GROUP BY 1
)
SELECT o.country AS from_country, o.region AS from_region, d.country AS to_country, d.region AS to_region,
       count(*) AS parcels, round(avg(j.dwell)::numeric(18, 6), 1) AS avg_dwell, sum(j.manual_scans) AS manual_scans
FROM journeys j
JOIN shipments s USING (tracking_no)
JOIN depots o ON o.country = s.origin_country AND o.depot_no = s.origin_depot_no
JOIN depots d ON d.country = s.dest_country AND d.depot_no = s.dest_depot_no
GROUP BY 1, 2, 3, 4 HAVING avg(j.dwell) > 880;

-- name: report/depot_balance
SELECT d.country, d.kind, f.direction, count(*) AS parcels, round(sum(f.weight_kg)::numeric(18, 3), 1) AS total_kg
FROM (SELECT origin_country AS country, origin_depot_no AS depot_no, 'outbound' AS direction, weight_kg
      FROM shipments WHERE status <> 'cancelled'
      UNION ALL
      SELECT dest_country, dest_depot_no, 'inbound', weight_kg FROM shipments WHERE delivered_at IS NOT NULL
      UNION ALL
      SELECT country, depot_no, 'transit', weight_kg FROM scans WHERE event = 'hub transfer') f
JOIN depots d USING (country, depot_no)
GROUP BY 1, 2, 3;

-- name: report/worst_postcodes
SELECT * FROM (
    SELECT s.dest_country, s.dest_postcode, count(*) AS attempts,
           count(*) FILTER (WHERE sc.event = 'delivery failed') AS failed,
           row_number() OVER (PARTITION BY s.dest_country
                              ORDER BY count(*) FILTER (WHERE sc.event = 'delivery failed') DESC,
                                       s.dest_postcode) AS place
    FROM scans sc JOIN shipments s USING (tracking_no)
    WHERE sc.event LIKE 'deliver%'
    GROUP BY 1, 2
) ranked
WHERE place <= 20;

-- name: rows/tracking_feed
SELECT s.tracking_no, s.service, sc.scanned_at, sc.event, sc.exception_code, d.name AS depot, k.full_name AS courier
FROM shipments s
JOIN scans sc ON sc.tracking_no = s.tracking_no
JOIN depots d ON d.country = sc.country AND d.depot_no = sc.depot_no
LEFT JOIN couriers k ON k.courier_id = sc.courier_id
WHERE s.customer_id = 100007 AND s.booked_at >= timestamptz '2025-01-01 00:00:00+00';

-- name: rows/invoice_lines
SELECT c.customer_id, c.name, c.vat_number, s.tracking_no, s.booked_at, s.service, s.dest_postcode,
       s.weight_kg, s.price, s.price + coalesce(s.insured_value, 0) * 0.01 AS charge
FROM shipments s JOIN customers c USING (customer_id)
WHERE s.status IN ('delivered', 'returned') AND s.booked_at >= timestamptz '2025-07-01 00:00:00+00';
