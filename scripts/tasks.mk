# Targets that set up what they need and leave an installed server alone.

TASKS = test demo psql bench bench-docs
.PHONY: $(TASKS)

test:
	@scripts/provide server pgtap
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
