/*
 * suitability.h
 *		Which joins the node leaves alone, whatever their clauses.
 */
#ifndef SKEWJOIN_SUITABILITY_H
#define SKEWJOIN_SUITABILITY_H

#include "nodes/pathnodes.h"

/* Is a stock plan so cheap that costing ours would take longer than it could save? */
extern bool join_is_cheap_already(PlannerInfo *root, const RelOptInfo *joinrel);

/*
 * EXPLAIN names a field of an anonymous record by following the record down
 * the plan.  It cannot do so through a custom scan, and fails an assertion.
 */
extern bool may_select_record_field(const PlannerInfo *root);

/* Can a nested loop reach this table by an index for less than a stock scan of it costs? */
extern bool table_is_looked_up(PlannerInfo *root, const RelOptInfo *rel);

/* NULL, or why the node cannot run the join or (unless forced) should not; see verdict.h. */
extern const char *join_unsuitable_reason(PlannerInfo *root, const RelOptInfo *joinrel,
										  bool is_forced);

/* Stock nodes keep a hash table from one execution of a subquery to the next; ours do not. */
extern bool is_run_repeatedly(const PlannerInfo *root);

#endif /* SKEWJOIN_SUITABILITY_H */
