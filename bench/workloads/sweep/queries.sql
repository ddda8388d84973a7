-- The first query is the one that the others are compared with. hot_N: one key holds N%.

-- name: uniform
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.uniform;

-- name: hot_1
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.hot_1;

-- name: hot_10
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.hot_10;

-- name: zipf
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.zipf;

-- name: hot_50
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.hot_50;

-- name: hot_90
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.hot_90;

-- name: one_key
SELECT count(*), sum(f.id # d.region) FROM facts f JOIN dimension d ON d.key = f.one_key;
