/*
 * node_path.c
 *		What the paths and plans of SkewJoin and SkewAggregate have in common.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "compat.h"
#include "planner/node_path.h"

/*
 * On the scale of our other costs, a row passes through Gather for this share
 * of parallel_tuple_cost.  At the full price it would outweigh any join.
 */
#define GATHER_SHARE 0.15

/* Of starting and ending one worker, as a multiple of parallel_setup_cost */
#define WORKER_SETUPS 1.5

/* Costs within this factor of each other are equal to add_path. */
#define COST_FUZZ 1.01

CustomPath *
node_path_create(RelOptInfo *rel, PathTarget *target, const CustomPathMethods *methods,
				 const InputPath *inputs, int ninputs, int workers)
{
	CustomPath *node = makeNode(CustomPath);
	Path *path = &node->path;
	List *is_partial = NIL;

	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = target;
	path->parallel_aware = workers > 0;
	path->parallel_safe = rel->consider_parallel;
	path->parallel_workers = workers;
	for (int i = 0; i < ninputs; i++)
	{
		path->parallel_safe &= inputs[i].path->parallel_safe;
		path_add_disabled_nodes(path, inputs[i].path);
		node->custom_paths = lappend(node->custom_paths, inputs[i].path);
		is_partial = lappend_int(is_partial, inputs[i].is_partial);
	}
	node->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	node->custom_private = list_make1(is_partial);
	node->methods = methods;
	return node;
}

void
node_path_charge_workers(Path *path)
{
	Cost cost = WORKER_SETUPS * parallel_setup_cost * path->parallel_workers;

	/* The paths of partitions share their workers. */
	if (IS_OTHER_REL(path->parent))
		return;
	path->startup_cost += cost;
	path->total_cost += cost;
}

Path *
node_gather_path(PlannerInfo *root, Path *partial, double rows)
{
	Path *gather = (Path *) create_gather_path(root, partial->parent, partial, partial->pathtarget,
											   NULL, &rows);

	gather->total_cost -= (1 - GATHER_SHARE) * parallel_tuple_cost * rows;
	return gather;
}

static bool
is_stock_path(const Path *path)
{
	if (IsA(path, GatherPath))
		path = ((const GatherPath *) path)->subpath;
	return !IsA(path, CustomPath) && !IsA(path, ForeignPath);
}

static bool
is_tie(const Path *ours, const Path *rival)
{
	return rival->param_info == NULL && path_disabled_nodes(rival) == path_disabled_nodes(ours) &&
		   Max(rival->total_cost, ours->total_cost) <=
			   Min(rival->total_cost, ours->total_cost) * COST_FUZZ &&
		   (!ours->parent->consider_startup ||
			rival->startup_cost * COST_FUZZ >= ours->startup_cost);
}

void
node_path_add(Path *path)
{
	RelOptInfo *rel = path->parent;
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		if (is_stock_path(lfirst(cell)) && is_tie(path, lfirst(cell)))
			rel->pathlist = foreach_delete_current(rel->pathlist, cell);
	}
	add_path(rel, path);
}

CustomScan *
node_plan_create(CustomPath *path, const CustomScanMethods *methods, List *tlist, List *child_plans)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->flags = path->flags;
	plan->custom_plans = child_plans;
	plan->custom_private = list_make1(linitial(path->custom_private));
	plan->methods = methods;
	return plan;
}
