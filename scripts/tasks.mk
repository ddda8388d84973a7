# Targets that set up what they need and leave an installed server alone.

TASKS = test demo psql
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
