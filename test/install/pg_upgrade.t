#!/usr/bin/env bash
# usage: sandbox pg_upgrade.t NEW_PG_CONFIG
#
# Views over the join functions survive pg_upgrade. Each server needs a sandbox, so this script
# fills the old one and then calls itself inside the new one's.
source test/tap.sh

# The two sides must agree on checksums, and initdb's default differs between versions.
# stop_with_checksums HOST BINDIR
stop_with_checksums() {
	local enabled
	enabled=$(query 'SHOW data_checksums' -h "$1")
	scripts/cluster stop "$1"
	[[ $enabled == on ]] || as_server "$2/pg_checksums" --enable --no-sync "$1/data" >/dev/null
}

if [[ -z ${OLD_HOST:-} ]]; then
	OLD_HOST=$(scripts/cluster start session_preload_libraries=)
	createdb -h "$OLD_HOST" shop
	create_join_views -h "$OLD_HOST" -d shop
	query "ALTER DATABASE shop SET session_preload_libraries = 'skewjoin'" -h "$OLD_HOST"
	stop_with_checksums "$OLD_HOST" "$SANDBOX_BIN"
	export OLD_HOST OLD_BIN=$SANDBOX_BIN
	PG_CONFIG=$(PATH=${PATH#*:} command -v "$1") exec scripts/sandbox "$0"
fi

host=$(scripts/cluster start session_preload_libraries=)
stop_with_checksums "$host" "$SANDBOX_BIN"
echo "# From $("$OLD_BIN/postgres" --version) to $("$SANDBOX_BIN/postgres" --version)"
as_server env -C "$host" -u PGHOST "$SANDBOX_BIN/pg_upgrade" --no-sync -U postgres \
	-b "$OLD_BIN" -d "$OLD_HOST/data" -B "$SANDBOX_BIN" -D "$host/data" | sed 's/^/# /' ||
	die "$(grep -rh -A3 ERROR "$host/data/pg_upgrade_output.d")"
scripts/cluster restart "$host"

export PGHOST=$host PGDATABASE=shop
query 'SET client_min_messages = warning; ALTER EXTENSION skewjoin UPDATE; ANALYZE'
check_join_views 'after pg_upgrade'
is "$(query 'SELECT preloaded FROM skewjoin.status()')" t 'the library is still preloaded'
done_testing
