/*
 * logic.c
 *		AND, OR, NOT, and the tests that begin with IS.
 *
 * An operand of AND or OR sees only the rows that those before it left open.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

#include "batch/expr/term.h"

/* The variant of a truth test is the set of inputs that pass it. */
#define IF_FALSE 1
#define IF_TRUE 2
#define IF_UNKNOWN 4

/*
 * Fold an evaluated operand into the result of AND ("decisive" is false) or OR
 * (true), which starts as !decisive.  Selects the rows that are still open.
 */
int
logic_absorb(Term *term, const Term *operand, bool decisive, const RowIndex *rows, int nrows,
			 RowIndex *undecided)
{
	const Term input = *operand;
	Datum *values = term->values;
	bool may_be_null = input.result.nulls != NULL || term->result.nulls != NULL;
	bool *nulls = may_be_null ? term_result_nulls(term) : NULL;
	int nundecided = 0;

	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		bool is_null = term_is_null(&input, row);
		bool decides = !is_null & ((term_value(&input, row) != 0) == decisive);

		values[row] = decides == decisive;
		if (may_be_null)
			nulls[row] = (nulls[row] | is_null) & !decides;
		undecided[nundecided] = row;
		nundecided += !decides;
	}
	return nundecided;
}

static void
evaluate_and_or(Term *term, const RowIndex *rows, int nrows)
{
	RowIndex undecided[BATCH_ROWS];
	bool decisive = term->variant == OR_EXPR;

	term_begin_result(term);
	term_fill(term, !decisive, rows, nrows);
	for (int i = 0; i < term->nargs && nrows > 0 && term_evaluate(term->args[i], rows, nrows); i++)
	{
		nrows = logic_absorb(term, term->args[i], decisive, rows, nrows, undecided);
		rows = undecided;
	}
}

static int
select_and(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	for (int i = 0; i < term->nargs; i++)
		nrows = term_select(term->args[i], i == 0 ? rows : passed, nrows, passed);
	return nrows;
}

static int
select_or(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	bool is_true[BATCH_ROWS] = {0};
	RowIndex failed[BATCH_ROWS];
	int nfailed = nrows;

	for (int i = 0; i < term->nargs && nfailed > 0; i++)
	{
		const RowIndex *open = i == 0 ? rows : failed;
		RowIndex matched[BATCH_ROWS];
		int nmatched = term_select(term->args[i], open, nfailed, matched);

		for (int j = 0; j < nmatched; j++)
			is_true[matched[j]] = true;
		if (i + 1 < term->nargs)
			nfailed = select_flagged(is_true, false, open, nfailed, failed);
	}
	return select_flagged(is_true, true, rows, nrows, passed);
}

static int
select_truth(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	int accepted = term->variant;
	int npassed = 0;
	Term input;

	if (!term_evaluate_args(term, rows, nrows))
		return 0;
	input = *term->args[0];
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		int truth = term_value(&input, row) ? IF_TRUE : IF_FALSE;

		passed[npassed] = row;
		npassed += (accepted & (term_is_null(&input, row) ? IF_UNKNOWN : truth)) != 0;
	}
	return npassed;
}

static void
evaluate_not(Term *term, const RowIndex *rows, int nrows)
{
	term_evaluate_by_selecting(term, rows, nrows);
	term->result.nulls = term->args[0]->result.nulls;
}

static Term *
predicate_term(Scope scope, List *args, TermEvaluate evaluate, TermSelect select, int variant)
{
	Term *term = term_create(scope.owner, BOOLOID, term_compile_list(scope, args), evaluate);

	for (int i = 0; i < term->nargs; i++)
		term->args[i] = term_as_stored(term->args[i]);
	term->select = select;
	term->variant = variant;
	return term;
}

Term *
bool_term(Scope scope, BoolExprType kind, List *args)
{
	if (kind == NOT_EXPR)
		return predicate_term(scope, args, evaluate_not, select_truth, IF_FALSE);
	return predicate_term(scope, args, evaluate_and_or, kind == OR_EXPR ? select_or : select_and,
						  kind);
}

Term *
boolean_test_term(Scope scope, BooleanTest *test)
{
	static const int accepted[] = {
		[IS_TRUE] = IF_TRUE,	   [IS_NOT_TRUE] = IF_FALSE | IF_UNKNOWN,
		[IS_FALSE] = IF_FALSE,	   [IS_NOT_FALSE] = IF_TRUE | IF_UNKNOWN,
		[IS_UNKNOWN] = IF_UNKNOWN, [IS_NOT_UNKNOWN] = IF_FALSE | IF_TRUE,
	};

	return predicate_term(scope, list_make1(test->arg), term_evaluate_by_selecting, select_truth,
						  accepted[test->booltesttype]);
}

static int
select_null_test(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	if (!term_evaluate_args(term, rows, nrows))
		return 0;
	return term_select_nulls(term->args[0], term->variant == IS_NULL, rows, nrows, passed);
}

Term *
null_test_term(Scope scope, NullTest *test)
{
	if (test->argisrow)
		return NULL;
	return predicate_term(scope, list_make1(test->arg), term_evaluate_by_selecting,
						  select_null_test, test->nulltesttype);
}

static void
evaluate_distinct(Term *term, const RowIndex *rows, int nrows)
{
	const Term *equal = term->args[0];
	Datum *values = term_begin_result(term);

	if (!term_evaluate_args(term, rows, nrows))
		return;
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		bool left_is_null = term_is_null(equal->args[0], row);
		bool right_is_null = term_is_null(equal->args[1], row);

		if (likely(!term_is_null(equal, row)))
			values[row] = !term_value(equal, row);
		else if (left_is_null || right_is_null)
			values[row] = left_is_null != right_is_null;
		else
			term_result_nulls(term)[row] = true;
	}
}

Term *
distinct_term(Scope scope, DistinctExpr *distinct)
{
	Term *equal = operator_term(scope, distinct);

	if (!equal->call->flinfo->fn_strict)
		return NULL;
	return term_create(scope.owner, BOOLOID, list_make1(equal), evaluate_distinct);
}
