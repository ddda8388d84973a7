#!/usr/bin/env bash
# The test servers run this tree's library, take settings, and can have a standby.
source test/tap.sh
export PGDATABASE=postgres

primary=$(scripts/cluster start work_mem=5MB)
is "$(query 'SHOW work_mem' -h "$primary")" 5MB 'a server takes its settings'
like "$(query "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'" -h "$primary")" \
	"${SANDBOX##*/}/image/" 'it loads libraries from the sandbox'

standby=$(scripts/cluster standby "$primary")
is "$(query 'SELECT pg_is_in_recovery()' -h "$standby")" t 'a standby follows it'
scripts/cluster restart "$standby" work_mem=6MB
is "$(query 'SHOW work_mem' -h "$standby")" 6MB 'a restart adds settings'
is "$(query 'SHOW skewjoin.enabled' -h "$standby")" on 'sessions preload the library'

scripts/cluster stop "$standby"
scripts/cluster stop "$primary"
done_testing
