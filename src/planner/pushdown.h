/*
 * pushdown.h
 *		Work that the planner would give to a foreign server.
 *
 * A foreign data wrapper prices remote work as stock PostgreSQL would do it.
 * Our nodes can undercut that price by more than the planner charges for
 * fetching every row, although the server may well run them too.  So they do
 * not compete with a push-down that stock prefers, not even when forced.
 */
#ifndef SKEWJOIN_PUSHDOWN_H
#define SKEWJOIN_PUSHDOWN_H

#include "nodes/pathnodes.h"

/* Does the cheapest path so far leave a join or grouping, or partitions of it, to such servers? */
extern bool rel_is_pushed_down(const RelOptInfo *rel);

/* Will the join also be planned pair by pair, over foreign partitions, after our hook? */
extern bool join_has_foreign_pairs(const PlannerInfo *root, const RelOptInfo *joinrel);

#endif /* SKEWJOIN_PUSHDOWN_H */
