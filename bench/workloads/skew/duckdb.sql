-- The queries that DuckDB spells differently.

-- name: join/small_dimension
SELECT count(*), sum(t.trip_id % (c.city_id + strlen(c.city_name)))
FROM trips t JOIN cities c USING (city_id);

-- name: join/zipf_spill
SELECT count(*), sum(xor(t.txn_id, c.region))
FROM transactions t JOIN customers c USING (customer_id);

-- name: join/uniform_spill
SELECT count(*), sum(xor(t.txn_id, c.region))
FROM transactions t JOIN customers c ON c.customer_id = t.payee_id;

-- name: join/text_key
SELECT count(*), sum(xor(l.login_id, c.region)) FROM logins l JOIN customers c USING (email);

-- name: join/uuid_key
SELECT count(*), sum(xor(l.login_id, c.region)) FROM logins l JOIN customers c USING (account);

-- name: join/placeholder_left
SELECT count(*), sum(xor(t.txn_id, strlen(k.note)))
FROM transactions t LEFT JOIN tickets k USING (txn_id);

-- name: join/nulls_full
SELECT count(*), sum(xor(coalesce(t.txn_id, 0), coalesce(strlen(k.note), 0)))
FROM transactions t FULL JOIN tickets k ON k.refund_txn_id = t.txn_id;

-- name: join/anti
SELECT count(*), sum(c.region) FROM customers c
WHERE NOT EXISTS (SELECT 1 FROM transactions t WHERE t.customer_id = c.customer_id);
