/*
 * join_scan.c
 *		Making the plan node for a SkewJoin path that has won.
 *
 * From PostgreSQL 16 a column is marked with the outer joins that can make it
 * NULL, so it looks different below and above the join.  The scan row has room
 * for one form.  It takes the output's, and the clauses are rewritten to agree.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "executor/join_node.h"
#include "executor/join_plan.h"
#include "planner/join_scan.h"
#include "planner/node_path.h"

/* The planner lets a leakproof clause overtake security clauses if it costs fewer operators. */
#define CHEAP_CLAUSE_OPERATORS 10

static List *
make_scan_row(const JoinRecipe *recipe, const List *child_plans)
{
	List *row = NIL;
	ListCell *child;
	ListCell *cell;

	foreach(child, child_plans)
	{
		foreach(cell, ((Plan *) lfirst(child))->targetlist)
		{
			Expr *column = lfirst_node(TargetEntry, cell)->expr;
			Expr *output = find_same_column(recipe->target->exprs, column);

			row = lappend(row, copyObjectImpl(output != NULL ? output : column));
		}
	}
	return row;
}

static Node *
use_scan_row(Node *expr, void *scan_row)
{
	Expr *column;

	if (expr == NULL)
		return NULL;
	if (!IsA(expr, Var) && !IsA(expr, PlaceHolderVar))
		return expression_tree_mutator(expr, use_scan_row, scan_row);
	column = find_same_column(scan_row, (Expr *) expr);
	if (column == NULL)
		elog(ERROR, "join clause reads a column that neither input has");
	return copyObjectImpl(column);
}

static bool
runs_before(PlannerInfo *root, RestrictInfo *a, RestrictInfo *b)
{
	RestrictInfo *clauses[] = {a, b};
	QualCost costs[2];
	Index levels[2];

	for (int i = 0; i < 2; i++)
	{
		cost_qual_eval_node(&costs[i], (Node *) clauses[i], root);
		levels[i] =
			clauses[i]->leakproof && costs[i].per_tuple < CHEAP_CLAUSE_OPERATORS * cpu_operator_cost
				? 0
				: clauses[i]->security_level;
	}
	return levels[0] != levels[1] ? levels[0] < levels[1] : costs[0].per_tuple < costs[1].per_tuple;
}

/* Bare clauses in PostgreSQL's order, so that the same ones guard the same others. */
static List *
ordered_clauses(PlannerInfo *root, const List *restrictions)
{
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		int position = list_length(ordered);

		while (position > 0 && runs_before(root, lfirst(cell), list_nth(ordered, position - 1)))
			position--;
		ordered = list_insert_nth(ordered, position, lfirst(cell));
	}
	foreach(cell, ordered)
		lfirst(cell) = lfirst_node(RestrictInfo, cell)->clause;
	return ordered;
}

static List *
keys_with_probe_first(const JoinRecipe *recipe)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, recipe->clauses->keys)
	{
		const RestrictInfo *clause = lfirst(cell);
		OpExpr *key = copyObjectImpl(clause->clause);

		if (operand_of_side(clause, recipe->sides[PROBE]) != 0)
			CommuteOpExpr(key);
		keys = lappend(keys, key);
	}
	return keys;
}

static double
build_rows_per_key(PlannerInfo *root, const List *keys, double rows)
{
	List *operands = NIL;
	ListCell *cell;

	foreach(cell, keys)
		operands = lappend(operands, key_operand(lfirst(cell), BUILD));
	return Max(rows / estimate_num_groups(root, operands, rows, NULL, NULL), 1);
}

/* Hot keys given to a join function */

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* The same value for comparing with the probe key, or NULL if there is no simple way. */
static Const *
as_probe_value(Const *value, const OpExpr *key)
{
	Oid type = exprType(linitial(key->args));
	int64 integer;
	int16 length;

	if (getBaseType(value->consttype) == getBaseType(type) ||
		value->consttype == exprType((Node *) key_operand(key, PROBE)))
		return value;
	if (!is_integer(value->consttype) || !is_integer(type))
		return NULL;
	length = get_typlen(type);
	integer = (int64) datum_sign_extend(value->constvalue, value->constlen);
	if ((int64) datum_sign_extend((Datum) integer, length) != integer)
		return NULL;
	return makeConst(type, -1, InvalidOid, length, (Datum) integer, false, true);
}

static bool
key_compares(const OpExpr *key, Node *expr, List *scan_row)
{
	List *columns = pull_var_clause(expr, PVC_INCLUDE_PLACEHOLDERS);
	ListCell *cell;

	foreach(cell, columns)
	{
		if (find_same_column(scan_row, lfirst(cell)) == NULL)
			return false;
	}
	expr = use_scan_row(expr, scan_row);
	return list_member(key->args, expr) || equal(key_operand(key, PROBE), expr) ||
		   equal(key_operand(key, BUILD), expr);
}

/* One of the pin's hot keys as a value of the join's keys, or NIL. */
static List *
translate_hot_key(const JoinPin *pin, const List *values, const List *keys, List *scan_row)
{
	List *translated = NIL;
	ListCell *key;

	foreach(key, keys)
	{
		Const *found = NULL;
		ListCell *expr;
		ListCell *value;

		forboth(expr, pin->key_vars, value, values)
		{
			if (found == NULL && key_compares(lfirst(key), lfirst(expr), scan_row))
				found = as_probe_value(lfirst(value), lfirst(key));
		}
		if (found == NULL)
			return NIL;
		translated = lappend(translated, copyObjectImpl(found));
	}
	return translated;
}

static List *
translate_hot_keys(const JoinPin *pin, const List *keys, List *scan_row)
{
	List *hot_keys = NIL;
	ListCell *cell;

	foreach(cell, pin->hot_keys)
	{
		List *values = translate_hot_key(pin, lfirst(cell), keys, scan_row);

		if (values != NIL)
			hot_keys = lappend(hot_keys, values);
	}
	return hot_keys;
}

/* Who may see the keys */

static bool
may_be_behind_barrier(const PlannerInfo *root)
{
	for (const PlannerInfo *above = root->parent_root; above != NULL; above = above->parent_root)
	{
		ListCell *cell;

		foreach(cell, above->parse->rtable)
		{
			if (lfirst_node(RangeTblEntry, cell)->security_barrier)
				return true;
		}
	}
	return false;
}

/* Stops at a value that does not come straight from an unguarded table. */
static bool
collect_key_columns(Node *expr, void *context)
{
	const PlannerInfo *root = linitial(context);
	JoinPlan *join = lsecond(context);
	const RangeTblEntry *entry;

	if (expr == NULL)
		return false;
	if (IsA(expr, SubPlan) || (IsA(expr, Param) && ((Param *) expr)->paramkind == PARAM_EXEC))
		return true;
	if (!IsA(expr, Var))
		return expression_tree_walker(expr, collect_key_columns, context);

	entry = root->simple_rte_array[((Var *) expr)->varno];
	join->key_tables = lappend_oid(join->key_tables, entry->relid);
	join->key_attributes = lappend_int(join->key_attributes, ((Var *) expr)->varattno);
	return entry->rtekind != RTE_RELATION || entry->securityQuals != NIL;
}

static void
find_key_columns(PlannerInfo *root, JoinPlan *join)
{
	if (may_be_behind_barrier(root) ||
		collect_key_columns((Node *) join->keys, list_make2(root, join)))
		join->key_tables = join->key_attributes = NIL;
}

Plan *
join_scan_create(PlannerInfo *root, CustomPath *path, const JoinRecipe *recipe, List *tlist,
				 List *child_plans)
{
	CustomScan *plan = node_plan_create(path, &join_scan_methods, tlist, child_plans);
	List *scan_row = make_scan_row(recipe, child_plans);
	List *keys = keys_with_probe_first(recipe);
	JoinPlan join = {
		.keys = (List *) use_scan_row((Node *) keys, scan_row),
		.condition = (List *) use_scan_row(
			(Node *) ordered_clauses(root, recipe->clauses->condition), scan_row),
		.filter = (List *) use_scan_row((Node *) ordered_clauses(root, recipe->clauses->filter),
										scan_row),
		.outputs = recipe->outputs,
		.strategy = recipe->pin.strategy,
		.salt = recipe->pin.salt > 0 ? recipe->pin.salt : skewjoin_salt,
		.rows = {recipe->sides[PROBE]->rows, recipe->sides[BUILD]->rows},
		.build_rows_per_key = build_rows_per_key(root, keys, recipe->sides[BUILD]->rows),
	};

	for (int i = 0; i < recipe->nbounds; i++)
	{
		const RangeBound *bound = &recipe->bounds[i];
		List *exprs = list_make2(bound->exprs[PROBE], bound->exprs[BUILD]);

		join.bounds = lappend(join.bounds, use_scan_row((Node *) exprs, scan_row));
		join.bound_is_upper = lappend_int(join.bound_is_upper, bound->is_upper);
	}
	join.hot_keys = translate_hot_keys(&recipe->pin, join.keys, scan_row);
	find_key_columns(root, &join);

	plan->custom_scan_tlist = make_tlist_from_pathtarget(&(PathTarget){.exprs = scan_row});
	join_plan_store(&join, plan);
	return &plan->scan.plan;
}
