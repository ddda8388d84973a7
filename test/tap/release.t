#!/usr/bin/env bash
# There is one version number, and every release updates to what a fresh install gives.
source test/tap.sh

# meta PATH
meta() {
	query "SELECT :'meta'::jsonb #>> '{$1}'" -v meta="$(<META.json)"
}

# installed_by SQL: what the extension consists of after SQL has installed it anew.
installed_by() {
	query "
		SET client_min_messages = warning;
		BEGIN;
		DROP EXTENSION skewjoin;
		$1;
		SELECT pg_describe_object(classid, objid, 0), pg_get_functiondef(p.oid), p.proacl,
		       obj_description(objid, classid::regclass::name)
		FROM pg_depend LEFT JOIN pg_proc p ON (classid, objid) = ('pg_proc'::regclass, p.oid)
		WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'skewjoin')
		ORDER BY 1;
		ROLLBACK"
}

version=$(query "SELECT default_version FROM pg_available_extensions WHERE name = 'skewjoin'")
mapfile -t releases < <(sed -n 's/^## //p' CHANGELOG.md)

like "$version" '^[0-9]+\.[0-9]+\.[0-9]+$' 'the control file has a semantic version'
is "$(query 'SELECT version FROM skewjoin.status()')" "$version" 'the library has it'
is "${releases[0]}" "$version" 'CHANGELOG.md has it'
is "$(sed -n '1s/.*(\(.*\)-.*/\1/p' debian/changelog)" "$version" 'debian/changelog has it'
is "$(meta version)" "$version" 'META.json has it'
is "$(meta provides,skewjoin,version)" "$version" 'and provides it'

for field in name abstract maintainer license meta-spec,version; do
	like "$(meta $field)" . "META.json has the $field that PGXN requires"
done
for field in file docfile; do
	is "$(ls "$(meta provides,skewjoin,$field)")" "$(meta provides,skewjoin,$field)" \
		"META.json's $field exists"
done

fresh=$(installed_by 'CREATE EXTENSION skewjoin')
for release in "${releases[@]}"; do
	is "$(installed_by "CREATE EXTENSION skewjoin VERSION '$release'; ALTER EXTENSION skewjoin UPDATE")" \
		"$fresh" "$release updates to the same objects as a fresh install"
done

# A rehearsal of the next release, in the sandbox's image of the server.
script=$(pg_config --sharedir)/extension/skewjoin--$version--next.sql
trap 'rm "$script"' EXIT
echo 'ALTER FUNCTION skewjoin.status() COST 12345' >"$script"
like "$(installed_by "CREATE EXTENSION skewjoin; ALTER EXTENSION skewjoin UPDATE TO 'next'")" \
	'COST 12345' 'the comparison sees what an upgrade script changes'
done_testing
