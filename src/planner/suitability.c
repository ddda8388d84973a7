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
	bool is_lookup;
	double largest_table; /* in rows */
	const char *obstacle;
} QueryMemo;

typedef struct LookupStep
{
	const RelOptInfo *rel;
	Cost cost;
	double rows; /* of the join so far */
} LookupStep;

/* The cheapest way to join one more table to "rows" rows of the tables already reached. */
static LookupStep
next_lookup_step(const PlannerInfo *root, Relids reached, double rows)
{
	LookupStep best = {0};
	int relid = -1;

	while ((relid = bms_next_member(root->all_baserels, relid)) >= 0)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];
		ListCell *cell;

		if (bms_is_member(relid, reached))
			continue;
		foreach(cell, rel->cheapest_parameterized_paths)
		{
			const Path *path = lfirst(cell);
			LookupStep step = {rel, path->total_cost, Max(rows, path->rows)};

			if (path->param_info != NULL)
				step = (LookupStep){rel, path->total_cost * rows, path->rows * rows};
			if (bms_is_subset(PATH_REQ_OUTER(path), reached) &&
				(best.rel == NULL || step.cost < best.cost))
				best = step;
		}
	}
	return best;
}

/*
 * Can a few rows and their index lookups reach every table?  The planner would
 * find that plan only after weighing joins of whole tables that it never uses.
 */
static bool
is_lookup(const PlannerInfo *root)
{
	Relids reached = NULL;
	Cost cost = 0;
	double rows = 1;

	while (!bms_equal(reached, root->all_baserels))
	{
		LookupStep step = next_lookup_step(root, reached, rows);

		cost += step.cost;
		if (step.rel == NULL || cost > cost_worth_improving())
			return false;
		reached = bms_add_member(reached, (int) step.rel->relid);
		rows = step.rows;
	}
	return true;
}

static double
largest_table(const PlannerInfo *root)
{
	double rows = 0;
	int relid = -1;

	while ((relid = bms_next_member(root->all_baserels, relid)) >= 0)
		rows = Max(rows, root->simple_rel_array[relid]->rows);
	return rows;
}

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
		*memo = (QueryMemo){true, is_lookup(root), largest_table(root), query_obstacle(root)};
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
	if (cheapest_complete_cost(joinrel) <= cost_worth_improving())
		return true;

	/* A join that multiplies rows is no lookup, however small its tables. */
	return query_memo(root)->is_lookup && joinrel->rows <= query_memo(root)->largest_table;
}

/* A Hash Join keeps its table from one execution of a subquery to the next; the node does not. */
static bool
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
