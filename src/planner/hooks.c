/*
 * hooks.c
 *		Where skewjoin joins in the planning of a query.
 */
#include "postgres.h"

#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "planner/aggregate_path.h"
#include "planner/citus.h"
#include "planner/hooks.h"
#include "planner/jit.h"
#include "planner/join_path.h"
#include "planner/row_estimates.h"

static planner_hook_type previous_planner;
static set_rel_pathlist_hook_type previous_rel_paths;
static set_join_pathlist_hook_type previous_join_paths;
static create_upper_paths_hook_type previous_upper_paths;

static PlannedStmt *
plan_query(Query *query, const char *query_string, int options, ParamListInfo params)
{
	planner_hook_type plan = previous_planner != NULL ? previous_planner : standard_planner;
	PlannedStmt *statement = plan(query, query_string, options, params);

	jit_reconsider(statement);
	return statement;
}

static void
revise_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	if (previous_rel_paths != NULL)
		previous_rel_paths(root, rel, index, entry);
	row_estimates_revise(root, rel, entry);
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	if (previous_join_paths != NULL)
		previous_join_paths(root, joinrel, outer, inner, type, extra);
	aggregate_paths_materialize(joinrel, inner);
	join_paths_add(root, joinrel, outer, inner, type, extra);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input_rel,
				RelOptInfo *output_rel, void *extra)
{
	if (previous_upper_paths != NULL)
		previous_upper_paths(root, stage, input_rel, output_rel, extra);
	if (input_rel != NULL && !citus_may_own(input_rel))
		aggregate_paths_add(root, stage, input_rel, output_rel, extra);
}

void
planner_hooks_install(void)
{
	previous_planner = planner_hook;
	planner_hook = plan_query;
	previous_rel_paths = set_rel_pathlist_hook;
	set_rel_pathlist_hook = revise_rel_paths;
	previous_join_paths = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	previous_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
