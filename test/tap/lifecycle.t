#!/usr/bin/env bash
# Dump, restore and removal of a database with views over the join functions.
source test/tap.sh

PGHOST=$(scripts/cluster start session_preload_libraries=)
trap 'scripts/cluster stop "$PGHOST"' EXIT
export PGHOST PGDATABASE=shop
createdb shop
create_join_views -d shop
query "ALTER DATABASE shop SET session_preload_libraries = 'skewjoin';
	CREATE MATERIALIZED VIEW snapshot AS TABLE salted"

createdb plain
pg_dump shop | psql -Xq -v ON_ERROR_STOP=1 -d plain >/dev/null
check_join_views 'after a plain restore' -d plain
is "$(query 'SELECT preloaded FROM skewjoin.status()' -d plain)" f 'it does not preload the library'

pg_dump --format=custom --file="$PGHOST/dump" shop
dropdb --maintenance-db=postgres shop
pg_restore --create --exit-on-error --dbname=postgres "$PGHOST/dump"
check_join_views 'after pg_restore --create'
is "$(query 'SELECT preloaded FROM skewjoin.status()')" t 'which restores the preloading too'
is "$(query 'SELECT count(*) FROM snapshot')" "$(query 'SELECT count(*) FROM stock')" \
	'and refreshes a materialized view'

like "$(query 'DROP EXTENSION skewjoin' 2>&1)" 'view salted depends on function' \
	'DROP EXTENSION names the views that need it'
query 'SET client_min_messages = warning; DROP EXTENSION skewjoin CASCADE; DROP SCHEMA skewjoin'
is "$(query "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
	WHERE relnamespace = 'public'::regnamespace")" 'cities stock trips' 'CASCADE drops only them'

join='SELECT count(name) FROM trips JOIN cities USING (city_id)'
like "$(query "SET skewjoin.force = on; EXPLAIN $join")" SkewJoin 'the library needs no extension'
is "$(query "SET skewjoin.force = on; $join")" "$(query 'SELECT count(*) FROM stock')" \
	"and still gives stock's answer"

query 'ALTER DATABASE shop RESET session_preload_libraries'
is "$(query "SELECT count(*) FROM pg_settings WHERE name LIKE 'skewjoin.%'")" 0 \
	'after the reset, a new connection does not load it'
done_testing
