/*
 * verdict.h
 *		Why the planner did or did not offer a SkewJoin, for skewjoin.advise().
 */
#ifndef SKEWJOIN_VERDICT_H
#define SKEWJOIN_VERDICT_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

/*
 * Plan a query, and list the distinct reasons for which the node declined any
 * of its joins.  Each is a constant lower-case phrase that can follow "because".
 * A join that has no reason and no SkewJoin in the plan lost on cost.
 */
extern PlannedStmt *plan_with_verdicts(Query *query, const char *query_string, List **reasons);

/* Note such a reason, if anyone is listening. */
extern void verdict_record(const char *reason);

#endif /* SKEWJOIN_VERDICT_H */
