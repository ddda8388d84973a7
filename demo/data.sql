-- 400,000 trips, of which city 7 holds 80%, and 400 cities.
CREATE EXTENSION skewjoin;

CREATE TABLE trips AS
SELECT i AS trip_id,
       CASE WHEN i % 100 < 80 THEN 7 ELSE i % 400 END AS city_id,
       (i % 4000 / 100.0)::float8 AS fare
FROM generate_series(0::bigint, 399999) i;

CREATE TABLE cities AS
SELECT i AS city_id, 'city-' || i AS city_name FROM generate_series(0::bigint, 399) i;

VACUUM ANALYZE trips, cities;
