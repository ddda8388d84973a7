#!/usr/bin/env perl
# The test servers run this tree's library, take settings, and can have a standby.
use strict;
use warnings;
use Test::More;

sub run { my $output = qx(@_); die "failed: @_" if $?; chomp $output; return $output }
sub query { my ($host, $sql) = @_; return run(qq(psql -XAt -h $host -d postgres -c "$sql")) }

my $primary = run('scripts/cluster start work_mem=5MB');
is(query($primary, 'SHOW work_mem'), '5MB', 'a server takes its settings');
like(query($primary, "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'"),
	qr/^\Q$ENV{SANDBOX}/, 'it loads libraries from the sandbox');

my $standby = run("scripts/cluster standby $primary");
is(query($standby, 'SELECT pg_is_in_recovery()'), 't', 'a standby follows it');
run("scripts/cluster restart $standby work_mem=6MB");
is(query($standby, 'SHOW work_mem'), '6MB', 'a restart adds settings');
is(query($standby, 'SHOW skewjoin.enabled'), 'on', 'sessions preload the library');

run("scripts/cluster stop $_") for $standby, $primary;
done_testing();
