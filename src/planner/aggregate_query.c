/*
 * aggregate_query.c
 *		A GROUP BY, plain aggregate or SELECT DISTINCT, in SkewAggregate's terms.
 *
 * Besides keys and aggregates, a query may read columns of any one row of the
 * group: those that depend on a primary key, or make up a key that the planner
 * dropped as redundant.  They become results too.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "aggregate/results.h"
#include "batch/team.h"
#include "planner/aggregate_query.h"

#define MEMORY_PER_DISTINCT ((Size) 800 * 1024)
#define ALWAYS_ALLOWED_DISTINCTS 4

/* Stops, returning true, at something that the node cannot compute. */
static bool
find_results(Node *node, void *scan_row)
{
	List **found = scan_row;

	if (node == NULL || list_member(*found, node))
		return false;
	if (IsA(node, GroupingFunc) ||
		(IsA(node, Aggref) && aggregate_support((Aggref *) node) == AGGREGATE_UNSUPPORTED))
		return true;
	if (IsA(node, Aggref) || IsA(node, Var) || IsA(node, PlaceHolderVar))
	{
		*found = lappend(*found, node);
		return false;
	}
	return expression_tree_walker(node, find_results, scan_row);
}

/* Each has a grouping of its own, and they share one memory limit. */
static bool
has_too_many_distincts(const List *scan_row)
{
	Size count = 0;
	ListCell *cell;

	foreach(cell, scan_row)
		count += IsA(lfirst(cell), Aggref) && aggregate_needs_distinct(lfirst(cell));
	return count > Max(memory_budget() / MEMORY_PER_DISTINCT, ALWAYS_ALLOWED_DISTINCTS);
}

static bool
describe(AggregateQuery *query, List *clauses, List *tlist)
{
	ListCell *cell;

	if (!grouping_is_hashable(clauses))
		return false;
	query->scan_row = get_sortgrouplist_exprs(clauses, tlist);
	query->nkeys = list_length(clauses);
	foreach(cell, clauses)
		query->operators = lappend_oid(query->operators, lfirst_node(SortGroupClause, cell)->eqop);
	return !find_results((Node *) list_make2(query->target->exprs, query->having),
						 &query->scan_row) &&
		   query->scan_row != NIL && !has_too_many_distincts(query->scan_row) &&
		   !contain_volatile_functions((Node *) query->scan_row);
}

bool
aggregate_query_for_grouping(PlannerInfo *root, RelOptInfo *grouped_rel,
							 const GroupPathExtraData *extra, AggregateQuery *query)
{
	*query = (AggregateQuery){grouped_rel->reltarget, (List *) extra->havingQual,
							  .has_total = root->parse->groupClause == NIL};
	return root->parse->groupingSets == NIL &&
		   describe(query, planned_group_clause(root), extra->targetList);
}

bool
aggregate_query_for_distinct(PlannerInfo *root, RelOptInfo *input_rel, AggregateQuery *query)
{
	*query = (AggregateQuery){input_rel->cheapest_total_path->pathtarget};
	return !root->parse->hasDistinctOn && !root->parse->hasTargetSRFs &&
		   planned_distinct_clause(root) != NIL &&
		   describe(query, planned_distinct_clause(root), root->processed_tlist);
}

PathTarget *
aggregate_query_columns(PlannerInfo *root, const AggregateQuery *query)
{
	PathTarget *target = create_empty_pathtarget();

	add_new_columns_to_pathtarget(
		target, pull_var_clause((Node *) query->scan_row,
								PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS));
	return set_pathtarget_cost_width(root, target);
}

typedef struct Binding
{
	List *columns;
	bool failed;
} Binding;

static Node *
bind_columns(Node *node, void *context)
{
	Binding *binding = context;
	ListCell *cell;

	if (node == NULL || IsA(node, Const))
		return node;
	foreach(cell, binding->columns)
	{
		if (equal(node, lfirst(cell)))
			return (Node *) makeVar(OUTER_VAR, foreach_current_index(cell) + 1, exprType(node),
									exprTypmod(node), exprCollation(node), 0);
	}
	if (IsA(node, Var) || IsA(node, PlaceHolderVar))
	{
		binding->failed = true;
		return node;
	}
	return expression_tree_mutator(node, bind_columns, binding);
}

bool
aggregate_query_bind(const AggregateQuery *query, List *columns, AggregationSpec *spec)
{
	Binding binding = {columns};
	List *exprs = (List *) bind_columns((Node *) query->scan_row, &binding);

	fix_opfuncids((Node *) exprs);
	*spec = (AggregationSpec){.results = list_copy_tail(exprs, query->nkeys),
							  .operators = query->operators,
							  .has_total = query->has_total};
	spec->keys = list_truncate(exprs, query->nkeys);
	return !binding.failed && batch_expr_is_supported((Node *) aggregate_row_exprs(spec));
}
