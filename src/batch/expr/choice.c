/*
 * choice.c
 *		Expressions that pick one of their arguments: CASE, COALESCE, NULLIF,
 *		GREATEST and LEAST.
 *
 * An argument is evaluated only for the rows that PostgreSQL would evaluate it for.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "batch/expr/kernel.h"

/* Make an evaluated argument's results the term's, for these rows. */
static void
adopt(Term *term, const Term *arg, const RowIndex *rows, int nrows)
{
	const Term from = *arg;
	Datum *values = term->values;

	if (nrows == 0)
		return;
	if (term_is_scalar(arg))
		term_fill(term, term_value(arg, 0), rows, nrows);
	else if (rows_are_dense(rows, nrows))
		memcpy(values, from.result.values, sizeof(Datum) * nrows);
	else
	{
		for (int i = 0; i < nrows; i++)
			values[rows[i]] = from.result.values[rows[i]];
	}

	if (from.result.nulls != NULL || term->result.nulls != NULL)
	{
		bool *nulls = term_result_nulls(term);

		if (from.result.nulls != NULL && !term_is_scalar(arg) && rows_are_dense(rows, nrows))
			memcpy(nulls, from.result.nulls, nrows);
		else
		{
			for (int i = 0; i < nrows; i++)
				nulls[rows[i]] = term_is_null(&from, rows[i]);
		}
	}
}

static bool
evaluate_and_adopt(Term *term, Term *arg, const RowIndex *rows, int nrows)
{
	if (!term_evaluate(arg, rows, nrows))
		return false;
	adopt(term, arg, rows, nrows);
	return true;
}

/* The arguments are the tested value if "variant" is 1, then WHEN and THEN in turn, then ELSE. */
static void
evaluate_case(Term *term, const RowIndex *rows, int nrows)
{
	int otherwise = term->nargs - 1;
	RowIndex unmatched[BATCH_ROWS];

	/* Starting from the ELSE values saves finding the rows that the last WHEN leaves. */
	bool else_first = term_is_leaf(term->args[otherwise]);

	term_begin_result(term);
	if (term->variant == 1)
		term_evaluate(term->args[0], rows, nrows);
	if (else_first)
		evaluate_and_adopt(term, term->args[otherwise], rows, nrows);
	for (int i = term->variant; i < otherwise && nrows > 0; i += 2)
	{
		RowIndex matched[BATCH_ROWS];
		int nmatched = term_select(term->args[i], rows, nrows, matched);

		if (!evaluate_and_adopt(term, term->args[i + 1], matched, nmatched) ||
			(else_first && i + 2 == otherwise))
			return;
		nrows = rows_except(rows, nrows, matched, nmatched, unmatched);
		rows = unmatched;
	}
	if (!else_first)
		evaluate_and_adopt(term, term->args[otherwise], rows, nrows);
}

Term *
case_term(Scope scope, CaseExpr *expr)
{
	Scope when_scope = scope;
	List *args = NIL;
	ListCell *cell;
	Term *term;

	if (expr->arg != NULL)
	{
		when_scope.case_value = term_compile(scope, expr->arg);
		args = list_make1(when_scope.case_value);
	}
	foreach(cell, expr->args)
	{
		CaseWhen *when = lfirst_node(CaseWhen, cell);

		args = lappend(args, term_compile(when_scope, when->expr));
		args = lappend(args, term_compile(scope, when->result));
	}
	args = lappend(args, term_compile(scope, expr->defresult));
	term = term_create(scope.owner, expr->casetype, args, evaluate_case);
	term->variant = expr->arg != NULL;
	return term;
}

static void
evaluate_coalesce(Term *term, const RowIndex *rows, int nrows)
{
	RowIndex null_rows[BATCH_ROWS];

	term_begin_result(term);
	for (int i = 0; i < term->nargs && nrows > 0; i++)
	{
		if (!evaluate_and_adopt(term, term->args[i], rows, nrows))
			return;
		nrows = term_select_nulls(term->args[i], true, rows, nrows, null_rows);
		rows = null_rows;
	}
	if (nrows == 0)
		term->result.nulls = NULL;
}

Term *
coalesce_term(Scope scope, CoalesceExpr *expr)
{
	return term_create(scope.owner, expr->coalescetype, term_compile_list(scope, expr->args),
					   evaluate_coalesce);
}

static void
evaluate_nullif(Term *term, const RowIndex *rows, int nrows)
{
	Term *equal = term->args[0];
	RowIndex matched[BATCH_ROWS];
	int nmatched = term_select(equal, rows, nrows, matched);

	if (term_halted(term))
		return;
	term_begin_result(term);
	adopt(term, equal->args[0], rows, nrows);
	if (nmatched > 0)
	{
		bool *nulls = term_result_nulls(term);

		for (int i = 0; i < nmatched; i++)
			nulls[matched[i]] = true;
	}
}

Term *
nullif_term(Scope scope, NullIfExpr *expr)
{
	Term *equal = operator_term(scope, expr);
	Term *term;

	if (!equal->call->flinfo->fn_strict)
		return NULL;
	term = term_create(scope.owner, expr->opresulttype, list_make1(equal), evaluate_nullif);
	term->may_be_unboxed = equal->args[0]->may_be_unboxed;
	return term;
}

/* The state lists, for each argument after the first, a test that it beats the best so far. */
static void
evaluate_min_max(Term *term, const RowIndex *rows, int nrows)
{
	if (!term_evaluate_args(term, rows, nrows))
		return;
	term_begin_result(term);
	adopt(term, term->args[0], rows, nrows);
	for (int i = 1; i < term->nargs; i++)
	{
		RowIndex better[BATCH_ROWS];

		adopt(term, term->args[i], better,
			  term_select(list_nth(term->state, i - 1), rows, nrows, better));
		adopt(term, term->args[i], better, term_select_nulls(term, true, rows, nrows, better));
	}
}

Term *
min_max_term(Scope scope, MinMaxExpr *expr)
{
	TypeCacheEntry *type = lookup_type_cache(expr->minmaxtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid beats = get_opcode(expr->op == IS_LEAST ? type->lt_opr : type->gt_opr);
	Term *term;

	if (kernel_find(beats) == NULL)
		return NULL;
	term = term_create(scope.owner, expr->minmaxtype, term_compile_list(scope, expr->args),
					   evaluate_min_max);
	for (int i = 1; i < term->nargs; i++)
	{
		List *pair = list_make2(alias_term(term->args[i]), alias_term(term));

		term->state = lappend(
			term->state, call_term(scope.owner, NULL, beats, expr->inputcollid, BOOLOID, pair));
	}
	return term;
}
