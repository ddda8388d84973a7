/*
 * aggregate_path.h
 *		Paths and plans for Custom Scan (SkewAggregate).
 */
#ifndef SKEWJOIN_AGGREGATE_PATH_H
#define SKEWJOIN_AGGREGATE_PATH_H

#include "nodes/pathnodes.h"

/* For create_upper_paths_hook. */
extern void aggregate_paths_add(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input_rel,
								RelOptInfo *output_rel, void *extra);

/* For set_join_pathlist_hook: keep the node's rows where a nested loop would run it again. */
extern void aggregate_paths_materialize(RelOptInfo *joinrel, const RelOptInfo *inner);

#endif /* SKEWJOIN_AGGREGATE_PATH_H */
