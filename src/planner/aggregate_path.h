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

#endif /* SKEWJOIN_AGGREGATE_PATH_H */
