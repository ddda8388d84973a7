/*
 * fallback.c
 *		Any other expression, row by row through PostgreSQL's own evaluator.
 *
 * The columns that it reads become the term's arguments, and are presented to
 * it as a private outer tuple.  The value of an enclosing CASE, if it may need
 * that, is one more argument.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "batch/decimal.h"
#include "batch/expr/term.h"

typedef struct Fallback
{
	ExprState *program;
	TupleTableSlot *slot;
	List *vars;
	bool has_case_test;
} Fallback;

static Node *
redirect_vars(Node *node, Fallback *fallback)
{
	if (node != NULL && IsA(node, Var))
	{
		Var *var = (Var *) node;
		int position = 0;

		while (position < list_length(fallback->vars) &&
			   list_nth_node(Var, fallback->vars, position)->varattno != var->varattno)
			position++;
		if (position == list_length(fallback->vars))
			fallback->vars = lappend(fallback->vars, var);
		return (Node *) makeVar(OUTER_VAR, (AttrNumber) (position + 1), var->vartype,
								var->vartypmod, var->varcollid, 0);
	}
	if (node != NULL && IsA(node, CaseTestExpr))
		fallback->has_case_test = true;
	return expression_tree_mutator(node, redirect_vars, fallback);
}

/* Reading a parameter cannot fail, unless that would run its subquery. */
static bool
is_harmless(const Term *term, const Expr *expr)
{
	const Param *param = (const Param *) expr;

	if (!IsA(expr, Param))
		return IsA(expr, SQLValueFunction);
	return param->paramkind == PARAM_EXTERN ||
		   term->owner->estate->es_param_exec_vals[param->paramid].execPlan == NULL;
}

static void
present_row(const Term *term, int row, ExprContext *econtext)
{
	const Fallback *fallback = term->state;
	TupleTableSlot *slot = fallback->slot;
	int ncolumns = list_length(fallback->vars);

	for (int i = 0; i < ncolumns; i++)
	{
		slot->tts_values[i] = term_value(term->args[i], row);
		slot->tts_isnull[i] = term_is_null(term->args[i], row);
	}
	econtext->ecxt_outertuple = slot;

	if (term->nargs > ncolumns)
	{
		const Term *case_value = term->args[ncolumns];
		bool is_null = term_is_null(case_value, row);
		Datum value = is_null ? 0 : term_value(case_value, row);

		econtext->caseValue_datum = case_value->may_be_unboxed ? decimal_box(value) : value;
		econtext->caseValue_isNull = is_null;
	}
}

static void
run_program(Term *term, const RowIndex *rows, int nrows)
{
	const Fallback *fallback = term->state;

	for (int i = 0; i < nrows && !term_halted(term); i++)
	{
		MemoryContext outer = term_enter_row(term);
		bool is_null;
		Datum value;

		present_row(term, rows[i], term->owner->econtext);
		value = ExecEvalExpr(fallback->program, term->owner->econtext, &is_null);
		term->values[rows[i]] = term_leave_row(term, outer, rows[i], value, is_null);
	}
}

static void
evaluate_fallback(Term *term, const RowIndex *rows, int nrows)
{
	const Fallback *fallback = term->state;

	if (term->owner->is_trying && !is_harmless(term, fallback->program->expr))
		term->owner->halt = HALT_UNSAFE;
	term_begin_result(term);
	if (term_evaluate_args(term, rows, nrows))
		compute_without_repeats(term, rows, nrows, run_program);
}

Term *
fallback_term(Scope scope, Expr *expr)
{
	Fallback *fallback = palloc0(sizeof(Fallback));
	Expr *redirected = (Expr *) redirect_vars((Node *) expr, fallback);
	List *args = NIL;
	ListCell *cell;
	Term *term;

	/* Without a parent, nothing is assumed about the outer slot, and nothing is compiled by JIT. */
	fallback->program = ExecInitExprWithParams(redirected, scope.owner->estate->es_param_list_info);
	if (fallback->vars != NIL)
		fallback->slot = ExecStoreAllNullTuple(
			MakeSingleTupleTableSlot(ExecTypeFromExprList(fallback->vars), &TTSOpsVirtual));

	foreach(cell, fallback->vars)
		args = lappend(args, column_term(scope.owner, lfirst(cell)));
	if (fallback->has_case_test && scope.case_value != NULL)
		args = lappend(args, alias_term(scope.case_value));
	term = term_create(scope.owner, exprType((Node *) expr), args, evaluate_fallback);
	term->state = fallback;
	return term;
}
