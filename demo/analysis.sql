SELECT count(*) FROM trips JOIN cities USING (city_id);
