-- name: primary_key
SELECT * FROM users WHERE user_id = 4242;

-- name: primary_key_join
SELECT o.placed_at, u.name FROM orders o JOIN users u USING (user_id) WHERE o.order_id = 4242;

-- name: one_user_totals
SELECT o.order_id, sum(i.quantity)
FROM orders o JOIN items i USING (order_id) WHERE o.user_id = 4242 GROUP BY 1;

-- name: limit_10
SELECT count(*) FROM (SELECT o.order_id, u.name FROM orders o JOIN users u USING (user_id) LIMIT 10) s;

-- name: order_by_limit_10
SELECT o.order_id, u.name FROM orders o JOIN users u USING (user_id) ORDER BY o.placed_at DESC LIMIT 10;

-- name: tiny_join
SELECT c.name, t.name FROM countries c JOIN tiers t ON t.tier_id = c.country_id;

-- name: tiny_group
SELECT t.name, count(*) FROM countries c JOIN tiers t ON t.tier_id = c.country_id % 4 GROUP BY 1;

-- name: six_way
SELECT u.name, c.name, t.name, p.name, i.quantity
FROM orders o
JOIN users u USING (user_id)
JOIN countries c USING (country_id)
JOIN tiers t USING (tier_id)
JOIN items i USING (order_id)
JOIN products p USING (product_id)
WHERE o.order_id = 4242;
