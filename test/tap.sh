# shellcheck shell=bash
# What the tests that are written in bash share. They run from the repository root.
source scripts/common.sh

tests_run=0

# report PASSED DESCRIPTION GOT EXPECTED
report() {
	if $1; then
		echo "ok $((++tests_run)) - $2"
	else
		echo "not ok $((++tests_run)) - $2"
		printf '     got: %s\nexpected: %s\n' "$3" "$4" | sed 's/^/# /' >&2
	fi
}

# is GOT EXPECTED DESCRIPTION. An empty result is what a failed command leaves, so it never passes.
is() {
	local passed=false
	[[ -z $1 || $1 != "$2" ]] || passed=true
	report $passed "$3" "$1" "$2"
}

# like GOT REGEX DESCRIPTION
like() {
	local passed=false
	[[ ! $1 =~ $2 ]] || passed=true
	report $passed "$3" "$1" "$2"
}

done_testing() {
	echo "1..$tests_run"
}

# query SQL [PSQL_OPTION...]
query() {
	psql -XAtq -v ON_ERROR_STOP=1 "${@:2}" <<<"$1"
}

# A view over each join function, and a table that holds what stock PostgreSQL returns for them.
create_join_views() {
	query "
		CREATE EXTENSION IF NOT EXISTS skewjoin;
		CREATE TABLE trips AS
		SELECT i AS trip_id, CASE WHEN i % 10 < 8 THEN 7 ELSE i % 50 END AS city_id
		FROM generate_series(1, 20000) i;
		CREATE TABLE cities AS SELECT i AS city_id, 'city-' || i AS name FROM generate_series(1, 40) i;
		ANALYZE;
		SELECT format('CREATE VIEW %I AS SELECT (l).trip_id, (r).name
		               FROM skewjoin.%I(NULL::trips, NULL::cities, ''city_id'')', kind, kind || '_join')
		FROM unnest('{salted,isolated,broadcast}'::text[]) kind \\gexec
		SET skewjoin.enabled = off;
		CREATE TABLE stock AS SELECT trip_id, name FROM trips JOIN cities USING (city_id);" "$@"
}

# check_join_views WHEN [PSQL_OPTION...]
check_join_views() {
	local view digest="count(*), md5(string_agg(trip_id || name, ',' ORDER BY trip_id))"
	local in_workers="SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		SET min_parallel_table_scan_size = 0;"
	for view in salted isolated broadcast; do
		is "$(query "$in_workers SELECT $digest FROM $view" "${@:2}")" \
			"$(query "SELECT $digest FROM stock" "${@:2}")" "$1, $view has stock's rows"
	done
	like "$(query "$in_workers EXPLAIN ANALYZE SELECT count(name) FROM salted" "${@:2}")" \
		'Workers Launched: [1-9].*SkewJoin.*Strategy: salt' "$1, the salted join runs in workers"
}
