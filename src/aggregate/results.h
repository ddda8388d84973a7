/*
 * results.h
 *		Which accumulators an aggregate needs, and how its value follows from them.
 */
#ifndef SKEWJOIN_RESULTS_H
#define SKEWJOIN_RESULTS_H

#include "access/htup.h"

#include "aggregate/states.h"

typedef struct AggregateResult AggregateResult;

typedef enum AggregateSupport
{
	AGGREGATE_UNSUPPORTED,
	AGGREGATE_GENERIC, /* through its own functions */
	AGGREGATE_NATIVE
} AggregateSupport;

/* Whether its arguments and filter can be evaluated is another question. */
extern AggregateSupport aggregate_support(const Aggref *aggref);

/* Must repeated arguments be removed before it sees them?  For min(DISTINCT x) they need not. */
extern bool aggregate_needs_distinct(const Aggref *aggref);

/*
 * Add what an Aggref needs to the layout.  The result of any other expression
 * is its value in the group's first row.
 */
extern AggregateResult *result_create(Expr *expr, int source, Layout *layout, PlanState *parent);

/* The values for consecutive groups; what they point to is in the current context or the states. */
extern Vector result_compute(const AggregateResult *result, States *states, uint32 first, int count,
							 VectorBuffer *into);

/* The caller releases the row. */
extern HeapTuple aggregate_catalog_row(Oid aggregate);
extern void check_may_execute(Oid function, Oid user, ObjectType type);

#endif /* SKEWJOIN_RESULTS_H */
