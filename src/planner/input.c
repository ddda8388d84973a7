/*
 * input.c
 *		The best way for one of our nodes to read a relation.
 */
#include "postgres.h"

#include <unistd.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "planner/cost.h"
#include "planner/input.h"
#include "planner/memo.h"
#include "planner/scan_path.h"

/* The share of its time that the leader loses to each worker, as the planner has it. */
#define LEADER_LOSS_PER_WORKER 0.3

typedef struct Choice
{
	PlannerInfo *root;
	RelOptInfo *rel;
	PathTarget *target;
	int workers;
	InputPath best;
} Choice;

double
parallel_divisor(int workers)
{
	return workers +
		   (parallel_leader_participation ? Max(1 - LEADER_LOSS_PER_WORKER * workers, 0) : 0);
}

bool
input_is_cheaper(const InputPath *input, int disabled_nodes, Cost total_cost)
{
	if (input->path == NULL)
		return false;
	if (path_disabled_nodes(input->path) != disabled_nodes)
		return path_disabled_nodes(input->path) < disabled_nodes;
	return input->total_cost <= total_cost;
}

/* A projection replaces the one that is already on top of a path. */
static bool
can_project(const Path *path, const PathTarget *target)
{
	const Path *below = IsA(path, ProjectionPath) ? ((const ProjectionPath *) path)->subpath : path;

	return list_difference(pull_var_clause((Node *) target->exprs, PVC_INCLUDE_PLACEHOLDERS),
						   below->pathtarget->exprs) == NIL;
}

static void
consider(Choice *choice, InputPath input)
{
	Path *path = input.path;

	if (path == NULL || path->param_info != NULL || (choice->workers > 0 && !path->parallel_safe) ||
		input_is_cheaper(&choice->best, path_disabled_nodes(path), input.total_cost))
		return;
	if (path->pathtarget != choice->target &&
		!equal(path->pathtarget->exprs, choice->target->exprs))
	{
		if (!can_project(path, choice->target))
			return;
		input.path =
			(Path *) create_projection_path(choice->root, choice->rel, path, choice->target);
	}
	choice->best = input;
}

static void
consider_slots(Choice *choice, Path *path, bool is_partial)
{
	if (path != NULL)
		consider(choice,
				 (InputPath){path, is_partial, choice->rel->rows, path->startup_cost,
							 path->total_cost + cost_from_slots(path->rows, choice->target)});
}

static void
consider_stock_paths(Choice *choice)
{
	RelOptInfo *rel = choice->rel;

	if (choice->workers == 0)
	{
		consider_slots(choice, rel->cheapest_total_path, false);
		return;
	}
	if (rel->partial_pathlist != NIL)
		consider_slots(choice, linitial(rel->partial_pathlist), true);
	consider_slots(choice, get_cheapest_parallel_safe_total_inner(rel->pathlist), false);
}

static void
consider_batch_paths(Choice *choice, const RelMemo *memo)
{
	RelOptInfo *rel = choice->rel;
	Path *scan = scan_path_create(choice->root, rel, choice->target, choice->workers);

	if (scan != NULL)
		consider(choice, (InputPath){scan, choice->workers > 0, rel->rows, scan->startup_cost,
									 scan->total_cost});

	/* As in the planner, a join that can run pair by pair of partitions does. */
	if (IS_PARTITIONED_REL(rel))
		return;
	if (choice->workers > 0)
		consider(choice, memo->joins[true]);
	consider(choice, memo->joins[false]);
}

static Choice *
choose(PlannerInfo *root, RelOptInfo *rel, const RelMemo *memo, PathTarget *target, int workers)
{
	Choice *choice = palloc(sizeof(Choice));

	*choice = (Choice){root, rel, target, workers};
	if (!bms_is_empty(rel->lateral_relids) || (workers > 0 && !rel->consider_parallel))
		return choice;
	if (!root->parse->hasTargetSRFs || !expression_returns_set((Node *) target->exprs))
		consider_batch_paths(choice, memo);
	consider_stock_paths(choice);
	return choice;
}

static InputPath
choose_once(PlannerInfo *root, RelOptInfo *rel, RelMemo *memo, int workers)
{
	MemoryContext caller_context;
	Choice *choice;
	ListCell *cell;

	foreach(cell, memo->inputs)
	{
		choice = lfirst(cell);
		if (choice->workers == workers)
			return choice->best;
	}

	/* The genetic optimiser works in memory that a table's relation outlives. */
	caller_context = MemoryContextSwitchTo(GetMemoryChunkContext(rel));
	choice = choose(root, rel, memo, rel->reltarget, workers);
	memo->inputs = lappend(memo->inputs, choice);
	MemoryContextSwitchTo(caller_context);
	return choice->best;
}

bool
input_path_choose(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers,
				  InputPath *input)
{
	RelMemo *memo = memo_get(rel, sizeof(RelMemo));

	*input = target != NULL ? choose(root, rel, memo, target, workers)->best
							: choose_once(root, rel, memo, workers);
	return input->path != NULL;
}

static bool
is_fixed_for_statement(Node *limit)
{
	limit = strip_implicit_coercions(limit);
	return limit == NULL || IsA(limit, Const) ||
		   (IsA(limit, Param) && ((Param *) limit)->paramkind == PARAM_EXTERN);
}

/* A rescanned Gather holds its workers to the first scan's LIMIT, and so loses rows. */
bool
may_use_workers(const PlannerInfo *root, const RelOptInfo *rel)
{
	for (; root->parent_root != NULL; root = root->parent_root)
	{
		if (!is_fixed_for_statement(root->parse->limitCount) ||
			!is_fixed_for_statement(root->parse->limitOffset))
			return false;
	}
	return rel->consider_parallel;
}

int
workers_with_processors(int workers)
{
	static long nprocessors = 0;

	if (parallel_setup_cost == 0)
		return workers;
	if (nprocessors == 0)
		nprocessors = sysconf(_SC_NPROCESSORS_ONLN);
	return (int) Min(workers, Max(nprocessors - parallel_leader_participation, 1));
}

int
input_workers(PlannerInfo *root, RelOptInfo *rel)
{
	const RelMemo *memo = memo_find(rel);
	int workers = 0;

	if (!rel->consider_parallel)
		return 0;
	if (memo != NULL && memo->joins[true].path != NULL)
		workers = memo->joins[true].path->parallel_workers;
	if (rel->partial_pathlist != NIL)
		workers = Max(workers, ((Path *) linitial(rel->partial_pathlist))->parallel_workers);
	return workers_with_processors(workers);
}
