/*
 * compile.c
 *		Turn an expression into a tree of terms.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "batch/expr/term.h"

List *
term_compile_list(Scope scope, List *exprs)
{
	List *terms = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		terms = lappend(terms, term_compile(scope, lfirst(cell)));
	return terms;
}

/* Also makes the equality test within IS DISTINCT FROM and NULLIF. */
Term *
operator_term(Scope scope, OpExpr *expr)
{
	set_opfuncid(expr);
	return call_term(scope.owner, (Expr *) expr, expr->opfuncid, expr->inputcollid,
					 IsA(expr, OpExpr) ? expr->opresulttype : BOOLOID,
					 term_compile_list(scope, expr->args));
}

static Term *
ready_for_kernels(Term *term, const Expr *expr)
{
	return exprType((const Node *) expr) == NUMERICOID ? unboxing_term(term) : term;
}

static Term *
compile_node(Scope scope, Expr *expr)
{
	switch (nodeTag(expr))
	{
		case T_Var:
			return ready_for_kernels(column_term(scope.owner, (Var *) expr), expr);
		case T_Const:
		{
			Const *constant = (Const *) expr;

			return constant_term(scope.owner, constant->consttype, constant->constvalue,
								 constant->constisnull);
		}
		case T_FuncExpr:
		{
			FuncExpr *call = (FuncExpr *) expr;

			return call_term(scope.owner, expr, call->funcid, call->inputcollid,
							 call->funcresulttype, term_compile_list(scope, call->args));
		}
		case T_OpExpr:
			return operator_term(scope, (OpExpr *) expr);
		case T_RelabelType:
			return ready_for_kernels(term_compile(scope, ((RelabelType *) expr)->arg), expr);
		case T_BoolExpr:
			return bool_term(scope, ((BoolExpr *) expr)->boolop, ((BoolExpr *) expr)->args);
		case T_NullTest:
			return null_test_term(scope, (NullTest *) expr);
		case T_BooleanTest:
			return boolean_test_term(scope, (BooleanTest *) expr);
		case T_DistinctExpr:
			return distinct_term(scope, (DistinctExpr *) expr);
		case T_CaseExpr:
			return case_term(scope, (CaseExpr *) expr);
		case T_CaseTestExpr:
			return alias_term(scope.case_value);
		case T_CoalesceExpr:
			return coalesce_term(scope, (CoalesceExpr *) expr);
		case T_NullIfExpr:
			return nullif_term(scope, (NullIfExpr *) expr);
		case T_MinMaxExpr:
			return min_max_term(scope, (MinMaxExpr *) expr);
		case T_ScalarArrayOpExpr:
			return in_list_term(scope, (ScalarArrayOpExpr *) expr);
		case T_SubPlan:
			return subplan_term(scope, (SubPlan *) expr);
		default:
			return NULL;
	}
}

Term *
term_compile(Scope scope, Expr *expr)
{
	Term *term = NULL;

	check_stack_depth();
	if (++scope.depth <= MAX_TERM_DEPTH)
		term = compile_node(scope, expr);
	return term != NULL ? term : fallback_term(scope, expr);
}

static Scope
begin_expression(PlanState *parent)
{
	BatchExpr *expr = palloc0(sizeof(BatchExpr));

	expr->estate = parent->state;
	expr->context = CurrentMemoryContext;
	expr->slice_rows = BATCH_ROWS;
	arena_init(&expr->computed);
	arena_init(&expr->output_values);
	return (Scope){.owner = expr};
}

BatchExpr *
batch_expr_compile(Expr *expr, PlanState *parent)
{
	Scope scope = begin_expression(parent);

	scope.owner->decimal_root = term_compile(scope, expr);
	scope.owner->root = term_as_stored(scope.owner->decimal_root);
	return scope.owner;
}

BatchExpr *
batch_qual_compile(List *clauses, PlanState *parent)
{
	Scope scope = begin_expression(parent);

	scope.owner->root = bool_term(scope, AND_EXPR, clauses);
	return scope.owner;
}
