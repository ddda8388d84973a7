#!/usr/bin/env bash
# usage: packages.t RELEASE
#
# Installs into the system's PostgreSQL from the package, the archive and a clone, runs a salted
# join on a throw-away cluster each time, and uninstalls again. Needs root.
source test/tap.sh

unset MAKEFLAGS MAKELEVEL
bindir=$("$PG_CONFIG" --bindir)
package=postgresql-$("$PG_CONFIG" --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')-skewjoin

installed_files() {
	find "$("$PG_CONFIG" --pkglibdir)" "$("$PG_CONFIG" --sharedir)" -name 'skewjoin*' | wc -l
}

((EUID == 0)) || die "this test installs into the system, so it needs root"
(($(installed_files) == 0)) || die "skewjoin is installed in $bindir, and this test would remove it"

SANDBOX=$(mktemp -d)
chmod 711 "$SANDBOX"
export SANDBOX SANDBOX_BIN=$bindir PATH=$bindir:$PATH PGPORT=5432 PGUSER=postgres
unset PGHOSTADDR PGSERVICE
undo=(true)
trap '"${undo[@]}" >&2; scripts/cluster stop "$PGHOST"; rm -rf "$SANDBOX"' EXIT

# The server starts first, to show that installing needs no restart.
PGHOST=$(scripts/cluster start session_preload_libraries=)
export PGHOST

# use_and_remove NAME
use_and_remove() {
	createdb --maintenance-db=postgres "$1"
	create_join_views -d "$1"
	check_join_views "from the $1" -d "$1"
	"${undo[@]}" >&2
	undo=(true)
	is "$(installed_files)" 0 "removing the $1 leaves no file"
}

# install_from_source NAME FOLDER
install_from_source() {
	undo=(make -s -C "$2" uninstall)
	make -s -j"$(cores)" -C "$2" install >&2
	use_and_remove "$1"
}

undo=(dpkg --purge "$package")
dpkg --install build/deb/"$package"_*.deb >&2
use_and_remove package

unzip -q "build/$1.zip" -d "$SANDBOX"
install_from_source archive "$SANDBOX/$1"

git clone -q "file://$PWD" "$SANDBOX/clone"
install_from_source clone "$SANDBOX/clone"
done_testing
