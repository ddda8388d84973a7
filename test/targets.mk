# The long tests.  docs/contributing.md says what each one shows.

LONG_TESTS = differential test-memory test-postgres test-sqlsmith
TASKS += $(LONG_TESTS) sanitize
.PHONY: $(LONG_TESTS) sanitize

run_long_test = PYTHONPATH=test/tap PROVE_FLAGS=-v scripts/sandbox scripts/test

differential:
	@scripts/provide server pgtap python
	@COUNT=$(or $(COUNT),20000) $(run_long_test) test/tap/differential.t

test-memory:
	@scripts/provide server pgtap python
	@ROWS=$(or $(ROWS),1500000) TIMES=10000 $(run_long_test) test/tap/resident_memory.t test/tap/growth.t

test-postgres:
	@scripts/provide server pgtap python dpkg-dev
	@$(run_long_test) test/external/regression.t

test-sqlsmith:
	@scripts/provide server pgtap python sqlsmith
	@COUNT=$(or $(COUNT),100000) $(run_long_test) test/external/sqlsmith.t

# Runs the targets in GOALS on a server with assertions, AddressSanitizer and UBSan.
sanitize:
	@scripts/provide server dpkg-dev bison flex libicu-dev pkg-config
	@checked=$$(test/external/checked-server) && \
	ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1 \
	UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 \
	$(MAKE) --no-print-directory $(or $(GOALS),test) PG_CONFIG="$$checked" BUILD=build/checked
