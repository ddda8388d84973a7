-- Reports and exports. rows/ queries send many rows to the client.

-- name: report/revenue_by_category
SELECT p.category, count(*), sum(l.quantity * l.unit_price * (1 - coalesce(l.discount, 0)))
FROM order_lines l JOIN products p USING (product_id) GROUP BY 1;

-- name: report/margin_by_brand
SELECT p.brand, sum(l.quantity * (l.unit_price - p.cost)), max(l.unit_price)
FROM order_lines l JOIN products p USING (sku) WHERE p.category LIKE 'home/%' GROUP BY 1;

-- name: report/monthly_by_country
SELECT date_trunc('month', o.placed_at), a.country, count(*), sum(o.total), avg(o.total)
FROM orders o LEFT JOIN accounts a USING (account_id) WHERE o.status <> 9 GROUP BY 1, 2;

-- name: report/basket_by_channel
SELECT o.channel, count(*), sum(l.quantity), count(*) FILTER (WHERE l.discount > 0)
FROM order_lines l JOIN orders o USING (order_id) GROUP BY 1;

-- name: report/five_tables
SELECT w.region, a.tier, p.category, sum(l.quantity * l.unit_price)
FROM order_lines l
JOIN orders o USING (order_id)
JOIN accounts a USING (account_id)
JOIN products p USING (product_id)
JOIN warehouses w USING (warehouse_id)
WHERE o.placed_at >= timestamptz '2025-01-01 00:00:00+00' AND a.country IN ('DE', 'FR', 'NL')
GROUP BY 1, 2, 3;

-- name: report/top_spenders
SELECT a.account_id, a.email, count(*), sum(o.total) AS spent, max(o.placed_at)
FROM orders o JOIN accounts a USING (account_id)
GROUP BY 1, 2 ORDER BY spent DESC, 1 LIMIT 100;

-- name: report/distinct_visitors
SELECT p.category, count(DISTINCT v.account_id), avg(v.duration_ms)
FROM page_views v JOIN products p USING (product_id) WHERE v.device = 'phone' GROUP BY 1;

-- name: report/views_before_order
SELECT o.channel, v.device, count(*), sum(v.duration_ms)
FROM orders o
JOIN page_views v ON v.account_id = o.account_id
                 AND v.viewed_at BETWEEN o.placed_at - interval '48 hours' AND o.placed_at
GROUP BY 1, 2;

-- name: report/lapsed_accounts
SELECT a.country, a.tier, count(*) FROM accounts a
WHERE NOT EXISTS (SELECT 1 FROM orders o
                  WHERE o.account_id = a.account_id
                    AND o.placed_at >= timestamptz '2025-07-01 00:00:00+00')
GROUP BY 1, 2;

-- name: report/orders_with_gifts
SELECT o.coupon, count(*), sum(o.total) FROM orders o
WHERE EXISTS (SELECT 1 FROM order_lines l WHERE l.order_id = o.order_id AND l.gift_note IS NOT NULL)
GROUP BY 1;

-- name: rows/invoice_lines
SELECT o.reference, o.placed_at, l.sku, l.quantity, l.unit_price
FROM order_lines l JOIN orders o USING (order_id)
WHERE o.channel = 'phone' AND o.shipped_at IS NOT NULL;

-- name: rows/account_activity
SELECT a.email, count(v.viewed_at), max(v.viewed_at)
FROM accounts a LEFT JOIN page_views v USING (account_id) WHERE a.status = 1 GROUP BY 1;
