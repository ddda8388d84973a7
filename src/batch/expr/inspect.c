/*
 * inspect.c
 *		What can be told of an expression without compiling it.
 *
 * All of this works on the planner's expressions as well as the executor's.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"

#include "batch/expr/kernel.h"

/* What stands for the size of an IN list in its cost: a search takes a few steps. */
#define IN_LIST_STEPS 3
#define SET_LOOKUP_STEPS 6

bool
batch_expr_is_supported(Node *expr)
{
	return !contain_volatile_functions(expr) && !contain_subplans(expr) &&
		   !expression_returns_set(expr);
}

/* fallback_term cannot run a subplan, so one may stand only where that is never resorted to. */
static bool
clauses_are_supported(List *clauses, const PlannedStmt *statement, int depth)
{
	ListCell *cell;

	foreach(cell, clauses)
	{
		Node *clause = lfirst(cell);
		bool is_supported;

		if (IsA(clause, SubPlan))
			is_supported = subplan_is_supported((SubPlan *) clause, statement);
		else if (IsA(clause, BoolExpr) && depth < MAX_TERM_DEPTH)
			is_supported = clauses_are_supported(((BoolExpr *) clause)->args, statement, depth + 1);
		else
			is_supported = batch_expr_is_supported(clause);
		if (!is_supported)
			return false;
	}
	return true;
}

bool
batch_scan_qual_is_supported(List *clauses, const PlannedStmt *statement)
{
	return clauses_are_supported(clauses, statement, 1);
}

static Cost
kernel_steps(double steps)
{
	return steps * 0.08 * cpu_operator_cost;
}

static Cost
call_cost(Oid function, Node *call)
{
	const Kernel *kernel = kernel_find(function);
	QualCost cost = {0};

	if (kernel != NULL)
		return kernel_steps(kernel->steps);
	add_function_cost(NULL, function, call, &cost);
	return cost.per_tuple;
}

static bool
is_searched_list(ScalarArrayOpExpr *expr)
{
	set_sa_opfuncid(expr);
	return kernel_suits_set(kernel_find(expr->opfuncid), expr->useOr) &&
		   !contain_var_clause(lsecond(expr->args));
}

static bool
add_cost(Node *node, Cost *total)
{
	QualCost fallback;

	/* Columns cost nothing, and a scalar is evaluated once for a whole batch. */
	if (node == NULL || IsA(node, Var) || IsA(node, PlaceHolderVar) || !contain_var_clause(node))
		return false;

	switch (nodeTag(node))
	{
		case T_List:
		case T_TargetEntry:
		case T_RelabelType:
			break;
		case T_FuncExpr:
			*total += call_cost(((FuncExpr *) node)->funcid, node);
			break;
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			set_opfuncid((OpExpr *) node);
			*total += call_cost(((OpExpr *) node)->opfuncid, node);
			break;
		case T_SubPlan:
			*total += kernel_steps(SET_LOOKUP_STEPS);
			return false;
		case T_CaseExpr:
			*total += kernel_steps(2 * list_length(((CaseExpr *) node)->args));
			break;
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_CoalesceExpr:
		case T_MinMaxExpr:
			*total += kernel_steps(1);
			break;
		default:
			if (IsA(node, ScalarArrayOpExpr) && is_searched_list((ScalarArrayOpExpr *) node))
			{
				*total += IN_LIST_STEPS * call_cost(((ScalarArrayOpExpr *) node)->opfuncid, node);
				break;
			}
			cost_qual_eval_node(&fallback, node, NULL);
			*total += fallback.per_tuple;
			return false;
	}
	return expression_tree_walker(node, add_cost, total);
}

Cost
batch_expr_cost(Node *expr)
{
	Cost total = 0;

	add_cost(expr, &total);
	return total;
}

bool
batch_expr_reads_only_columns(Node *expr)
{
	ListCell *cell;

	foreach(cell, pull_var_clause(expr, PVC_RECURSE_PLACEHOLDERS))
	{
		if (lfirst_node(Var, cell)->varattno <= 0)
			return false;
	}
	return true;
}

static bool
add_columns(Node *node, Bitmapset **columns)
{
	if (node != NULL && IsA(node, Var))
		*columns = bms_add_member(*columns, ((Var *) node)->varattno - 1);
	return expression_tree_walker(node, add_columns, (void *) columns);
}

Bitmapset *
batch_expr_columns(Node *expr)
{
	Bitmapset *columns = NULL;

	add_columns(expr, &columns);
	return columns;
}
