/*
 * suitability.c
 *		Which joins the node leaves alone, whatever their clauses.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "planner/cost.h"
#include "planner/lookups.h"
#include "planner/memo.h"
#include "planner/pushdown.h"
#include "planner/suitability.h"

/* A LIMIT is early if it wants no more rows than this, and no more than this share of them. */
#define EARLY_LIMIT_ROWS (4 * BATCH_ROWS)
#define EARLY_LIMIT_SHARE 0.1

/* What holds for every join of one query level. */
typedef struct QueryMemo
{
	bool is_known;
	Lookups lookups;
	const char *obstacle;
} QueryMemo;

/* The query's own outputs do not count: they are computed for each row that is fetched. */
static bool
has_volatile_input(const Query *query)
{
	Query inputs = *query;

	inputs.targetList = NIL;
	return contain_volatile_functions((Node *) &inputs);
}

static bool
finds_record_field(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, finds_record_field, context, 0);
	if (IsA(node, FieldSelect))
	{
		Node *record = (Node *) ((FieldSelect *) node)->arg;

		if (!IsA(record, FuncExpr) && exprType(record) == RECORDOID)
			return true;
	}
	if (IsA(node, SubPlan))
	{
		ListCell *cell;

		/* What it does with its arguments is out of sight. */
		foreach(cell, ((SubPlan *) node)->args)
		{
			if (exprType(lfirst(cell)) == RECORDOID)
				return true;
		}
	}
	return expression_tree_walker(node, finds_record_field, context);
}

bool
may_select_record_field(const PlannerInfo *root)
{
	for (; root != NULL; root = root->parent_root)
	{
		if (finds_record_field((Node *) list_make2(root->parse, root->append_rel_list), NULL))
			return true;
	}
	return false;
}

static const char *
query_obstacle(const PlannerInfo *root)
{
	CmdType command = root->parse->commandType;

	/* These recheck a join row by row after a concurrent update. */
	if (root->rowMarks != NIL || (command != CMD_SELECT && command != CMD_INSERT))
		return "the statement locks, updates or deletes the joined rows";
	if (root->tuple_fraction > 0 && has_volatile_input(root->parse))
		return "reading ahead of a LIMIT or cursor could call a volatile function too often";
	if (may_select_record_field(root))
		return "the query selects a field of an anonymous record";
	return NULL;
}

static const QueryMemo *
query_memo(PlannerInfo *root)
{
	QueryMemo *memo = memo_get(root, sizeof(QueryMemo));

	if (!memo->is_known)
		*memo = (QueryMemo){true, lookups_find(root), query_obstacle(root)};
	return memo;
}

static Cost
cheapest_complete_cost(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		const Path *path = lfirst(cell);

		if (path->param_info == NULL)
			return path->total_cost;
	}
	return disable_cost;
}

bool
join_is_cheap_already(PlannerInfo *root, const RelOptInfo *joinrel)
{
	const Lookups *lookups;

	if (cheapest_complete_cost(joinrel) <= cost_worth_improving())
		return true;

	/*
	 * The planner finds a cheap chain of lookups only after weighing joins of
	 * whole tables.  A join that multiplies rows may be no lookup, though.
	 */
	lookups = &query_memo(root)->lookups;
	return lookups->cost <= cost_worth_improving() && joinrel->rows <= lookups->largest_table;
}

bool
table_is_looked_up(PlannerInfo *root, const RelOptInfo *rel)
{
	return bms_overlap(query_memo(root)->lookups.tables,
					   IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids);
}

bool
is_run_repeatedly(const PlannerInfo *root)
{
	for (const PlannerInfo *above = root->parent_root; above != NULL; above = above->parent_root)
	{
		if (above->plan_params != NIL || above->hasRecursion)
			return true;
	}
	return false;
}

static bool
has_early_limit(const PlannerInfo *root, const RelOptInfo *joinrel)
{
	const Query *query = root->parse;

	if (query->hasAggs || query->hasWindowFuncs || query->groupClause != NIL ||
		query->distinctClause != NIL || query->sortClause != NIL)
		return false;
	return root->tuple_fraction >= 1 &&
		   root->tuple_fraction <= Min(EARLY_LIMIT_ROWS, joinrel->rows * EARLY_LIMIT_SHARE);
}

const char *
join_unsuitable_reason(PlannerInfo *root, const RelOptInfo *joinrel, bool is_forced)
{
	const char *obstacle = query_memo(root)->obstacle;

	if (obstacle != NULL)
		return obstacle;

	/* A query must not depend on skewjoin to be accepted. */
	if (joinrel->pathlist == NIL)
		return "PostgreSQL itself has no plan for the join";
	if (rel_is_pushed_down(joinrel) || join_has_foreign_pairs(root, joinrel))
		return "a foreign server can run the join";
	if (is_forced)
		return NULL;
	if (!enable_hashjoin)
		return "enable_hashjoin is off";
	if (is_run_repeatedly(root))
		return "the join is in a correlated or recursive subquery";
	if (has_early_limit(root, joinrel))
		return "a LIMIT needs only the join's first rows";
	return NULL;
}
