# Targets that set up what they need and leave an installed server alone.

TASKS = test demo psql bench bench-docs lint format dist deb test-install test-upgrade

test:
	@scripts/provide server pgtap python
	@scripts/sandbox scripts/test $(TESTS)

demo:
	@scripts/provide server
	@scripts/sandbox scripts/demo

psql:
	@scripts/provide server
	@scripts/sandbox scripts/demo --prompt

# $(call option,NAME,VALUE) passes VALUE as one word, if it is set.
option = $(if $(2),--$(1)='$(subst ','\'',$(2))')

bench:
	@scripts/provide server python
	@scripts/sandbox python3 -m bench $(call option,rows,$(ROWS)) $(call option,only,$(value ONLY)) \
		$(call option,keep,$(KEEP)) $(call option,duckdb,$(DUCKDB)) \
		$(call option,timeout,$(TIMEOUT)) $(call option,budget,$(BUDGET)) \
		$(if $(SUITES),--suites $(SUITES)) $(if $(WORKLOADS),--workloads $(WORKLOADS)) \
		$(if $(SETTINGS),--settings $(SETTINGS))

bench-docs:
	@python3 -m bench.publish

lint:
	@scripts/provide server linters
	@scripts/lint

format:
	@scripts/provide linters
	@scripts/lint --fix

RELEASE = $(EXTENSION)-$(EXTVERSION)

dist:
	@scripts/provide git
	@mkdir -p build
	git archive --format=zip --prefix=$(RELEASE)/ --output=build/$(RELEASE).zip HEAD

deb:
	@scripts/provide server build-essential debhelper fakeroot postgresql-server-dev-all
	@scripts/build-deb $(RELEASE)

test-install: dist deb
	@scripts/provide pgtap unzip
	@prove --norc --verbose --exec '' test/install/packages.t :: $(RELEASE)

test-upgrade:
	@scripts/provide server pgtap
	@scripts/sandbox prove --norc --verbose --exec '' test/install/pg_upgrade.t \
		:: $(or $(NEW_PG_CONFIG),$(PG_CONFIG))
