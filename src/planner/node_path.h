/*
 * node_path.h
 *		What the paths and plans of SkewJoin and SkewAggregate have in common.
 */
#ifndef SKEWJOIN_NODE_PATH_H
#define SKEWJOIN_NODE_PATH_H

#include "nodes/extensible.h"

#include "planner/input.h"

/*
 * A CustomPath over the inputs, with the parallel fields and disabled_nodes
 * set.  The caller adds rows, costs and, with lappend, its own custom_private.
 */
extern CustomPath *node_path_create(RelOptInfo *rel, PathTarget *target,
									const CustomPathMethods *methods, const InputPath *inputs,
									int ninputs, int workers);

/*
 * For a path that is offered to the planner.  Gather charges the same however
 * many workers it starts, which is near enough only for slower nodes than ours.
 */
extern void node_path_charge_workers(Path *path);

/* A Gather of all "rows" rows of such a path, which must be partial and in no path list. */
extern Path *node_gather_path(PlannerInfo *root, Path *partial, double rows);

/*
 * add_path, except that a tie goes to our node.  Ties come from an estimate of
 * few rows, and if that is wrong a sort or a nested loop suffers far more.
 */
extern void node_path_add(Path *path);

/* The plan for such a path.  The caller adds expressions and, with lappend, custom_private. */
extern CustomScan *node_plan_create(CustomPath *path, const CustomScanMethods *methods, List *tlist,
									List *child_plans);

#endif /* SKEWJOIN_NODE_PATH_H */
