/*
 * join_path.c
 *		Paths for Custom Scan (SkewJoin).
 *
 * Each pair of inputs is costed once, with either side hashed, serially and in
 * parallel.  The relation's memo keeps the best so far.  add_path frees what it
 * rejects, so it only ever gets copies.
 *
 * A forced join has its honest cost, and wins because its rivals are removed.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "planner/cost.h"
#include "planner/join_path.h"
#include "planner/join_scan.h"
#include "planner/memo.h"
#include "planner/node_path.h"
#include "planner/suitability.h"
#include "planner/verdict.h"

typedef struct SkewJoinPath
{
	CustomPath path;
	JoinRecipe recipe;
} SkewJoinPath;

typedef struct JoinRequest
{
	PlannerInfo *root;
	RelOptInfo *rel;
	RelOptInfo *outer;
	RelOptInfo *inner;
	JoinType type;
	JoinPin pin;
	bool is_forced;
} JoinRequest;

static Plan *
plan_join(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *child_plans)
{
	return join_scan_create(root, path, &((SkewJoinPath *) path)->recipe, tlist, child_plans);
}

static const CustomPathMethods join_path_methods = {
	.CustomName = "SkewJoin",
	.PlanCustomPath = plan_join,
};

/* What the join outputs when its outer side is the given one. */
static int
join_outputs(JoinType type, JoinSide outer)
{
	int matched = outer == PROBE ? OUTPUT_MATCHED_PROBE : OUTPUT_MATCHED_BUILD;
	int unmatched = outer == PROBE ? OUTPUT_UNMATCHED_PROBE : OUTPUT_UNMATCHED_BUILD;

	switch (type)
	{
		case JOIN_LEFT:
			return OUTPUT_PAIRS | unmatched;
		case JOIN_FULL:
			return OUTPUT_PAIRS | OUTPUT_UNMATCHED_PROBE | OUTPUT_UNMATCHED_BUILD;
		case JOIN_SEMI:
			return matched;
		case JOIN_ANTI:
			return unmatched;
		default:
			return OUTPUT_PAIRS;
	}
}

/* The hook is called several times for a pair; the others are mirror images or de-duplicate. */
static bool
is_call_to_answer(const JoinRequest *request)
{
	if (request->type == JOIN_INNER || request->type == JOIN_FULL)
		return bms_next_member(request->outer->relids, -1) <
			   bms_next_member(request->inner->relids, -1);
	return request->type == JOIN_LEFT || request->type == JOIN_SEMI || request->type == JOIN_ANTI;
}

static int
plan_workers(const JoinRequest *request, const JoinClauses *clauses)
{
	bool makes_pairs = request->type != JOIN_SEMI && request->type != JOIN_ANTI;
	double pages = makes_pairs || clauses->condition != NIL ? join_work_in_pages(clauses) : 0;
	int workers;

	if (!may_use_workers(request->root, request->rel) ||
		(!enable_parallel_hash && !request->is_forced))
		return 0;
	workers = Max(input_workers(request->root, request->outer),
				  input_workers(request->root, request->inner));
	if (pages >= Max(min_parallel_table_scan_size, 1))
		workers = Max(workers, compute_parallel_worker(request->rel, Min(pages, MaxBlockNumber), -1,
													   max_parallel_workers_per_gather));
	return workers_with_processors(workers);
}

/* Keep the recipe in "best" if it is better, and say whether it was. */
static bool
try_recipe(const JoinRequest *request, const JoinRecipe *recipe, int workers, InputPath *best)
{
	RelOptInfo *rel = request->rel;
	InputPath join = {.is_partial = workers > 0, .rows = rel->rows};
	InputPath inputs[2];
	SkewJoinPath *path;

	if (!input_path_choose(request->root, recipe->sides[PROBE], NULL, workers, &inputs[PROBE]) ||
		!input_path_choose(request->root, recipe->sides[BUILD], NULL, workers, &inputs[BUILD]))
		return false;
	cost_join(recipe, inputs, workers, &join);
	if (input_is_cheaper(
			best, path_disabled_nodes(inputs[PROBE].path) + path_disabled_nodes(inputs[BUILD].path),
			join.total_cost))
		return false;

	path = palloc(sizeof(SkewJoinPath));
	path->path = *node_path_create(rel, recipe->target, &join_path_methods, inputs, 2, workers);
	path->recipe = *recipe;
	custom_path_set_restrictions(&path->path, recipe->clauses->all);
	join.path = &path->path.path;
	join.path->rows =
		workers > 0 ? clamp_row_est(rel->rows / parallel_divisor(workers)) : rel->rows;
	join.path->startup_cost = join.startup_cost;
	join.path->total_cost = join.total_cost;
	*best = join;
	return true;
}

/* Says whether the memo has a new best. */
static bool
try_both_sides(const JoinRequest *request, const JoinClauses *clauses)
{
	RelMemo *memo = memo_get(request->rel, sizeof(RelMemo));
	int workers = plan_workers(request, clauses);
	bool improved = false;

	memo->latest_input = request->outer;
	for (JoinSide outer = PROBE; outer <= BUILD; outer++)
	{
		JoinRecipe recipe = {.clauses = clauses,
							 .target = request->rel->reltarget,
							 .outputs = join_outputs(request->type, outer),
							 .pin = request->pin};

		recipe.sides[outer] = request->outer;
		recipe.sides[outer == PROBE ? BUILD : PROBE] = request->inner;
		join_recipe_find_bounds(&recipe);
		improved |= try_recipe(request, &recipe, 0, &memo->joins[false]);
		if (workers > 0)
			improved |= try_recipe(request, &recipe, workers, &memo->joins[true]);
	}
	return improved;
}

static bool
try_join(const JoinRequest *request, List *restrictions)
{
	JoinClauses *clauses = palloc(sizeof(JoinClauses));
	const char *reason = join_unsuitable_reason(request->root, request->rel, request->is_forced);

	if (reason == NULL)
		reason = join_clauses_sort(request->root, request->rel, request->outer, request->inner,
								   request->type, restrictions, clauses);
	if (reason == NULL)
		return try_both_sides(request, clauses);
	verdict_record(reason);
	return false;
}

/* A copy for a stock parent, which reads slots. */
static Path *
copy_for_planner(const InputPath *join)
{
	SkewJoinPath *copy = palloc(sizeof(SkewJoinPath));
	Path *path = &copy->path.path;

	*copy = *(SkewJoinPath *) join->path;
	path->total_cost += cost_to_slots(path->rows, path->pathtarget);
	node_path_charge_workers(path);
	return path;
}

static void
offer_paths(const JoinRequest *request, RelMemo *memo)
{
	RelOptInfo *rel = request->rel;
	const InputPath *parallel = &memo->joins[true];

	if (parallel->path != NULL && !IS_OTHER_REL(rel))
	{
		node_path_add(node_gather_path(request->root, copy_for_planner(parallel), rel->rows));

		/* A strategy is about sharing work out, so a forced join uses the workers that it can. */
		if (request->is_forced)
			memo->joins[false].path = NULL;
	}
	if (memo->joins[false].path != NULL)
		node_path_add(copy_for_planner(&memo->joins[false]));
	if (parallel->path != NULL)
		add_partial_path(rel, copy_for_planner(parallel));
}

static bool
is_either_input(const JoinRequest *request, const RelOptInfo *rel)
{
	return rel == request->outer || rel == request->inner;
}

static bool
joins_this_pair(const JoinRequest *request, const Path *path)
{
	return is_either_input(request, ((const JoinPath *) path)->outerjoinpath->parent);
}

/* A pin concerns one pair of inputs only.  Nothing displaces the work of a foreign server. */
static bool
is_rival(const JoinRequest *request, const Path *path)
{
	if (IsA(path, ForeignPath))
		return false;
	return settings_force_nodes() ||
		   !(IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath)) ||
		   joins_this_pair(request, path);
}

static List *
without_rivals(const JoinRequest *request, List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		if (is_rival(request, lfirst(cell)))
			paths = foreach_delete_current(paths, cell);
	}
	return paths;
}

static void
limit_cost(InputPath *join, Cost limit)
{
	double factor;

	if (join->total_cost <= limit)
		return;
	factor = limit / join->total_cost;
	join->output_cost *= factor;
	join->path->startup_cost = join->startup_cost *= factor;
	join->path->total_cost = join->total_cost = limit;
}

/*
 * Given the same inputs the node is faster than a Hash Join, whatever the two
 * estimates say.  It takes over the lower cost too, or else the paths that lost
 * to the Hash Join would now win.  Says whether there was one to replace.
 */
static bool
replace_hash_joins(const JoinRequest *request, List **paths, InputPath *join)
{
	int npaths = list_length(*paths);
	ListCell *cell;

	if (join->path == NULL)
		return false;
	foreach(cell, *paths)
	{
		const Path *path = lfirst(cell);

		if (!IsA(path, HashPath) || path->param_info != NULL || !joins_this_pair(request, path) ||
			path_disabled_nodes(path) < path_disabled_nodes(join->path) ||
			(request->rel->consider_startup && path->startup_cost < join->startup_cost))
			continue;
		limit_cost(join, path->total_cost);
		*paths = foreach_delete_current(*paths, cell);
	}
	return list_length(*paths) < npaths;
}

void
join_paths_add(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	JoinRequest request = {root, joinrel, outer, inner, type};
	bool improved;
	RelMemo *memo;

	if (!skewjoin_enabled)
		return;
	request.pin = (JoinPin){.strategy = (JoinStrategy) skewjoin_strategy};
	request.is_forced = join_pin_find(root, outer, inner, &request.pin) || settings_force_nodes();
	if (!request.is_forced && join_is_cheap_already(root, joinrel))
		return;

	improved = is_call_to_answer(&request) && try_join(&request, extra->restrictlist);
	memo = memo_find(joinrel);
	if (memo == NULL || (memo->joins[false].path == NULL && memo->joins[true].path == NULL))
		return;

	/* Every call brings new stock paths, which may have pushed ours out. */
	if (request.is_forced)
	{
		joinrel->pathlist = without_rivals(&request, joinrel->pathlist);
		joinrel->partial_pathlist = without_rivals(&request, joinrel->partial_pathlist);
	}
	else if (is_either_input(&request, memo->latest_input))
	{
		improved |= replace_hash_joins(&request, &joinrel->pathlist, &memo->joins[false]);
		improved |= replace_hash_joins(&request, &joinrel->partial_pathlist, &memo->joins[true]);
	}
	if (improved || request.is_forced)
		offer_paths(&request, memo);
}
