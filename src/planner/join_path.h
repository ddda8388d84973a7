/*
 * join_path.h
 *		Paths for Custom Scan (SkewJoin).
 */
#ifndef SKEWJOIN_JOIN_PATH_H
#define SKEWJOIN_JOIN_PATH_H

#include "nodes/pathnodes.h"

/* For set_join_pathlist_hook. */
extern void join_paths_add(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
						   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

#endif /* SKEWJOIN_JOIN_PATH_H */
