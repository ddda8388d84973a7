/*
 * row_estimates.h
 *		Better estimates for filters that the planner can only guess at.
 */
#ifndef SKEWJOIN_ROW_ESTIMATES_H
#define SKEWJOIN_ROW_ESTIMATES_H

#include "nodes/pathnodes.h"

/* For a base relation or one of its members, once it has its paths. */
extern void row_estimates_revise(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry);

/* What makes an estimate a guess */
extern bool expr_has_parameter(Node *expr);
extern bool expr_lacks_statistics(PlannerInfo *root, Node *expr);

#endif /* SKEWJOIN_ROW_ESTIMATES_H */
