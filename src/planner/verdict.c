/*
 * verdict.c
 *		Why the planner did or did not offer a SkewJoin, for skewjoin.advise().
 */
#include "postgres.h"

#include "tcop/tcopprot.h"

#include "planner/verdict.h"

typedef struct Listener
{
	MemoryContext context; /* the planner's own may not last */
	List **reasons;
} Listener;

static const Listener *listener;

void
verdict_record(const char *reason)
{
	MemoryContext caller_context;

	if (listener == NULL)
		return;
	caller_context = MemoryContextSwitchTo(listener->context);
	*listener->reasons = list_append_unique_ptr(*listener->reasons, unconstify(char *, reason));
	MemoryContextSwitchTo(caller_context);
}

PlannedStmt *
plan_with_verdicts(Query *query, const char *query_string, List **reasons)
{
	const Listener *previous = listener;
	Listener current = {CurrentMemoryContext, reasons};
	PlannedStmt *plan;

	*reasons = NIL;
	listener = &current;
	PG_TRY();
	{
		plan = pg_plan_query(query, query_string, CURSOR_OPT_PARALLEL_OK, NULL);
	}
	PG_FINALLY();
	{
		listener = previous;
	}
	PG_END_TRY();
	return plan;
}
