/*
 * join_scan.h
 *		Making the plan node for a SkewJoin path that has won.
 */
#ifndef SKEWJOIN_JOIN_SCAN_H
#define SKEWJOIN_JOIN_SCAN_H

#include "nodes/extensible.h"

#include "planner/join_recipe.h"

extern Plan *join_scan_create(PlannerInfo *root, CustomPath *path, const JoinRecipe *recipe,
							  List *tlist, List *child_plans);

#endif /* SKEWJOIN_JOIN_SCAN_H */
