#!/usr/bin/env bash
# A server that does not preload the library: the first call works, and status() gives the cure.
source test/tap.sh

PGHOST=$(scripts/cluster start session_preload_libraries=)
trap 'scripts/cluster stop "$PGHOST"' EXIT
export PGHOST PGDATABASE='My Shop'
createdb --maintenance-db=postgres "$PGDATABASE"
create_join_views -d "$PGDATABASE"

# Every query below is the first of its connection.
check_join_views 'in a new connection'
query 'CREATE ROLE ann LOGIN; GRANT SELECT ON trips, cities TO ann'
for pair in salted_join:salt isolated_join:isolate broadcast_join:broadcast; do
	like "$(query "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		SET min_parallel_table_scan_size = 0;
		EXPLAIN ANALYZE SELECT * FROM skewjoin.${pair%:*}(NULL::trips, NULL::cities, 'city_id')" -U ann)" \
		"Workers Launched: [1-9].*SkewJoin.*Strategy: ${pair#*:}" "an ordinary user's first ${pair%:*}"
done
is "$(query "SELECT same, used_skewjoin
	FROM skewjoin.verify('SELECT * FROM trips JOIN cities USING (city_id)')" -U ann)" 't|t' 'and verify'

# hint [PSQL_OPTION...]
hint() {
	query "SELECT coalesce(hint, 'none'), preloaded FROM skewjoin.status()" "$@"
}

is "$(hint)" "ALTER DATABASE \"My Shop\" SET session_preload_libraries = 'skewjoin';|f" \
	'status gives the command'
query 'ALTER DATABASE "My Shop" SET session_preload_libraries = plpgsql'
like "$(hint)" "= 'plpgsql', 'skewjoin';" 'which keeps the other libraries'
is "$(query 'SELECT hint FROM skewjoin.status() \gexec
	SELECT preloaded FROM skewjoin.status()')" t 'it sees the change without reconnecting'
is "$(query 'SHOW skewjoin.enabled')" on 'and a new connection has the library'

query 'ALTER ROLE ann SET session_preload_libraries = plpgsql'
like "$(hint -U ann)" '^ALTER ROLE ann IN DATABASE "My Shop" SET .*\|f' "a role's setting prevails"
is "$(query 'ALTER DATABASE "My Shop" RESET ALL; SELECT preloaded FROM skewjoin.status()')" f \
	'a removed setting no longer counts'
scripts/cluster restart "$PGHOST" shared_preload_libraries=skewjoin
is "$(hint -U ann)" 'none|t' 'shared_preload_libraries counts for everyone'
done_testing
