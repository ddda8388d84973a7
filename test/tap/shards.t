#!/usr/bin/env bash
# Tables sharded over two servers through postgres_fdw, with this server as the coordinator.
source test/tap.sh

# A shard logs the plan and the rows of everything that the coordinator runs on it.
shard_settings=("session_preload_libraries=skewjoin,auto_explain" auto_explain.log_min_duration=0
	auto_explain.log_analyze=on auto_explain.log_timing=off)
shards=("$(scripts/cluster start "${shard_settings[@]}")" "$(scripts/cluster start "${shard_settings[@]}")")
trap 'for shard in "${shards[@]}"; do scripts/cluster stop "$shard"; done' EXIT

query "
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE local_trips AS
	SELECT i AS trip_id, CASE WHEN i % 10 < 6 THEN 7 ELSE i % 100 END AS city_id, nullif('k' || i % 9, 'k0') AS kind
	FROM generate_series(1, 60000) i;
	CREATE TABLE local_cities AS SELECT i AS city_id, 'k' || i % 5 AS kind FROM generate_series(0, 1999) i;
	CREATE TABLE trips (LIKE local_trips) PARTITION BY HASH (city_id);
	CREATE TABLE cities (LIKE local_cities) PARTITION BY HASH (city_id);"
for i in 0 1; do
	query "CREATE TABLE trips (trip_id int, city_id int, kind text); CREATE TABLE cities (city_id int, kind text);" \
		-h "${shards[i]}" -d postgres
	# The partitions' columns are in another order than their parents'.
	query "
		CREATE SERVER shard$i FOREIGN DATA WRAPPER postgres_fdw
		OPTIONS (host :'host', dbname 'postgres', batch_size '1000', fetch_size '10000');
		CREATE USER MAPPING FOR PUBLIC SERVER shard$i OPTIONS (user 'postgres', password_required 'false');
		CREATE FOREIGN TABLE trips$i (kind text, city_id int, trip_id int) SERVER shard$i OPTIONS (table_name 'trips');
		CREATE FOREIGN TABLE cities$i (city_id int, kind text) SERVER shard$i OPTIONS (table_name 'cities');
		ALTER TABLE trips ATTACH PARTITION trips$i FOR VALUES WITH (MODULUS 2, REMAINDER $i);
		ALTER TABLE cities ATTACH PARTITION cities$i FOR VALUES WITH (MODULUS 2, REMAINDER $i);" \
		-v host="${shards[i]}"
done
query "INSERT INTO trips TABLE local_trips; INSERT INTO cities TABLE local_cities;
	CREATE VIEW late_trips AS SELECT kind FROM trips WHERE trip_id > 500;
	CREATE VIEW local_late_trips AS SELECT kind FROM local_trips WHERE trip_id > 500;"
for shard in "${shards[@]}"; do query ANALYZE -h "$shard" -d postgres; done

forget_plans() {
	for shard in "${shards[@]}"; do : >"$shard/log"; done
}

# The rows of each logged plan's top node, which is the first line to have any.
rows_moved() {
	awk '/duration:/ { top = 1 }
		top && match($0, /actual rows=[0-9]+/) { rows += substr($0, RSTART + 12, RLENGTH - 12); top = 0 }
		END { print rows + 0 }' "${shards[@]/%//log}"
}

# counts_on_shards SQL MAX_ROWS DESCRIPTION. An @ in the SQL stands before each table's name.
counts_on_shards() {
	local moved
	forget_plans
	is "$(query "${1//@/}")" "$(query "${1//@/local_}")" "$3 matches one server"
	moved=$(rows_moved)
	is "$((moved > 0 && moved <= $2))" 1 "$3 moves $moved rows"
}

for statistics in without with; do
	counts_on_shards "SELECT * FROM skewjoin.key_distribution('@trips', 'city_id')" 40 \
		"$statistics statistics, key_distribution by the shard key"
	counts_on_shards "SELECT * FROM skewjoin.key_distribution('@trips', 'kind')" 18 \
		"$statistics statistics, key_distribution by another key"
	counts_on_shards "SELECT left_rows, right_rows, output_rows, is_exact, verdict
		FROM skewjoin.predict('SELECT FROM @trips t JOIN @cities c USING (kind) WHERE t.trip_id > 9')" 28 \
		"$statistics statistics, predict"
	query "ANALYZE trips, cities"
done
counts_on_shards "SELECT * FROM skewjoin.partition_ratio('@late_trips', 'kind', 2)" 18 "partition_ratio of a view"
counts_on_shards "SELECT * FROM skewjoin.key_distribution('TABLE @trips', 'trip_id % 3, kind')" 18 \
	"key_distribution of a query by an expression"
counts_on_shards "SET skewjoin.force = on;
	SELECT * FROM skewjoin.hot_keys('SELECT FROM @trips JOIN @cities USING (city_id)')" 2040 "hot_keys, forced,"

query "CREATE ROLE ${role:=reader_$$}; GRANT SELECT ON trips, trips0, trips1 TO $role;
	ALTER TABLE trips ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON trips USING (trip_id <= 10);"
count="SET ROLE $role; SELECT sum(rows) FROM skewjoin.key_distribution('trips', 'kind')"
is "$(query "$count")" 10 "the parent's row security applies"
query "ALTER TABLE trips DISABLE ROW LEVEL SECURITY; REVOKE SELECT ON trips0 FROM $role"
is "$(query "$count")" 60000 "a privilege on the parent is enough"
query "GRANT SELECT ON trips0 TO $role; REVOKE SELECT ON trips FROM $role"
like "$(query "$count" 2>&1)" "permission denied for table trips" "privileges on the partitions are not"
query "DROP OWNED BY $role; DROP ROLE $role"

query "ALTER SERVER shard0 OPTIONS (use_remote_estimate 'on'); ALTER SERVER shard1 OPTIONS (use_remote_estimate 'on')"
partitionwise="SET enable_partitionwise_join = on; SET enable_partitionwise_aggregate = on;"
join="SELECT city_id, count(*), sum(trip_id) FROM @trips JOIN @cities c USING (city_id) WHERE c.kind <> 'k1' GROUP BY 1"
forget_plans
is "$(query "$partitionwise ${join//@/} ORDER BY 1")" "$(query "${join//@/local_} ORDER BY 1")" \
	"a pushed-down join gives one server's rows"
for i in 0 1; do
	like "$(<"${shards[i]}/log")" "Custom Scan \(SkewJoin\)[^"$'\n'"]*actual rows" "shard $i runs it as a SkewJoin"
done

# pushed_down SETTING STATEMENT: the joins and aggregates that its plan sends to the shards
pushed_down() {
	query "$partitionwise $1; EXPLAIN $2" | sed -nE 's/ [a-z]+(_[0-9]+)?\)/)/g; s/.*Relations: //p'
}

for statement in "${join//@/}" "SELECT trip_id FROM trips JOIN cities USING (city_id, kind)" \
	"SELECT max(trip_id) FROM trips JOIN cities USING (city_id, kind) GROUP BY trip_id % 9" \
	"SELECT count(*) FROM trips0 GROUP BY trip_id % 9"; do
	stock=$(pushed_down "SET skewjoin.enabled = off" "$statement")
	for force in off on; do
		is "$(pushed_down "SET skewjoin.force = $force" "$statement")" "$stock" \
			"with force $force, stock's push-down stays: $statement"
	done
done

done_testing
