/*
 * term.c
 *		What all terms share: leaves, result buffers, selections and memory.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "batch/decimal.h"
#include "batch/expr/term.h"

/* The term is a scalar if all its arguments are. */
Term *
term_create(BatchExpr *owner, Oid type, List *args, TermEvaluate evaluate)
{
	Term *term = palloc0(sizeof(Term) + sizeof(Term *) * list_length(args));
	ListCell *cell;

	term->owner = owner;
	term->evaluate = evaluate;
	term->type_id = type;
	term->type = column_type(type);
	term->may_be_unboxed = type == NUMERICOID;
	term->args = (Term **) (term + 1);
	foreach(cell, args)
	{
		Term *arg = lfirst(cell);

		term->args[term->nargs++] = arg;
		term->row_mask |= arg->row_mask;
		term->may_be_unboxed |= arg->may_be_unboxed && !term->type.byval;
	}
	return term;
}

static void
evaluate_column(Term *term, const RowIndex *rows, int nrows)
{
	term->result = term->owner->batch->columns[term->variant];
}

Term *
column_term(BatchExpr *owner, const Var *var)
{
	Term *term = term_create(owner, var->vartype, NIL, evaluate_column);

	Assert(var->varattno >= 1);
	term->variant = var->varattno - 1;
	term->row_mask = PG_UINT32_MAX;
	term->may_be_unboxed = false;
	return term;
}

static void
evaluate_constant(Term *term, const RowIndex *rows, int nrows)
{
}

/* Bring a value from PostgreSQL into the form that terms hold, without copying it. */
static Datum
import_value(const Term *term, Datum value)
{
	if (term->type.byval)
		return datum_sign_extend(value, term->type.length);
	return term->type_id == NUMERICOID ? decimal_unbox(value) : value;
}

void
constant_set(Term *constant, Datum value, bool is_null)
{
	term_begin_result(constant)[0] = is_null ? 0 : import_value(constant, value);
	if (is_null)
		term_result_nulls(constant)[0] = true;
}

Term *
constant_term(BatchExpr *owner, Oid type, Datum value, bool is_null)
{
	Term *term = term_create(owner, type, NIL, evaluate_constant);

	if (!is_null && term->type.length == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
	constant_set(term, value, is_null);
	return term;
}

static void
evaluate_alias(Term *term, const RowIndex *rows, int nrows)
{
	term->result = term->args[0]->result;
}

/* A second reader of a term's latest result. */
Term *
alias_term(Term *original)
{
	return term_create(original->owner, original->type_id, list_make1(original), evaluate_alias);
}

bool
term_is_constant(const Term *term)
{
	return term->evaluate == evaluate_constant;
}

/* Is evaluating the term free, and certain to succeed? */
bool
term_is_leaf(const Term *term)
{
	return term_is_constant(term) || term->evaluate == evaluate_column;
}

/* Returns false if the evaluation was halted. */
bool
term_evaluate(Term *term, const RowIndex *rows, int nrows)
{
	if (nrows > 0 && !term_halted(term))
	{
		check_stack_depth();
		if (term_is_scalar(term))
			term->evaluate(term, all_rows, 1);
		else
			term->evaluate(term, rows, nrows);
	}
	return !term_halted(term);
}

bool
term_evaluate_args(Term *term, const RowIndex *rows, int nrows)
{
	for (int i = 0; i < term->nargs; i++)
		term_evaluate(term->args[i], rows, nrows);
	return !term_halted(term);
}

static int
select_all_or_none(bool all, const RowIndex *rows, int nrows, RowIndex *passed)
{
	if (all && passed != rows)
		memcpy(passed, rows, sizeof(RowIndex) * nrows);
	return all ? nrows : 0;
}

/* Selects nothing if the evaluation was halted. */
int
term_select(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	const Datum *values;
	int npassed = 0;

	if (nrows == 0 || term_halted(term))
		return 0;
	if (term->select != NULL && !term_is_scalar(term))
	{
		npassed = term->select(term, rows, nrows, passed);
		return term_halted(term) ? 0 : npassed;
	}

	if (!term_evaluate(term, rows, nrows))
		return 0;
	values = term->result.values;
	if (term_is_scalar(term))
		return select_all_or_none(!term_is_null(term, 0) && values[0], rows, nrows, passed);
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];

		passed[npassed] = row;
		npassed += values[row] != 0;
	}
	return term_select_nulls(term, false, passed, npassed, passed);
}

/* For predicates that are never NULL. */
void
term_evaluate_by_selecting(Term *term, const RowIndex *rows, int nrows)
{
	RowIndex passed[BATCH_ROWS];
	int npassed = term->select(term, rows, nrows, passed);

	term_begin_result(term);
	term_fill(term, false, rows, nrows);
	term_fill(term, true, passed, npassed);
}

/* Make the term's own buffer its result, with no NULLs so far. */
Datum *
term_begin_result(Term *term)
{
	if (unlikely(term->values == NULL))
		term->values = term_is_scalar(term) ? &term->scalar_value
											: MemoryContextAllocZero(term->owner->context,
																	 sizeof(Datum) * BATCH_ROWS);
	term->result = (Vector){term->values, NULL};
	return term->values;
}

/* The NULL flags of the result that was begun; all are false at first. */
bool *
term_result_nulls(Term *term)
{
	if (term->result.nulls == NULL)
	{
		if (unlikely(term->nulls == NULL))
			term->nulls = term_is_scalar(term)
							  ? &term->scalar_is_null
							  : MemoryContextAlloc(term->owner->context, BATCH_ROWS);
		memset(term->nulls, false, term_is_scalar(term) ? 1 : BATCH_ROWS);
		term->result.nulls = term->nulls;
	}
	return term->nulls;
}

PER_PROCESSOR void
term_fill(Term *term, Datum value, const RowIndex *rows, int nrows)
{
	Datum *values = term->values;

	if (nrows > 0 && rows_are_dense(rows, nrows))
	{
		for (int row = 0; row < nrows; row++)
			values[row] = value;
	}
	else
	{
		for (int i = 0; i < nrows; i++)
			values[rows[i]] = value;
	}
}

/* Select the rows whose latest result is NULL, or those whose result is not. */
int
term_select_nulls(const Term *term, bool wanted, const RowIndex *rows, int nrows, RowIndex *passed)
{
	if (term->result.nulls == NULL || term_is_scalar(term))
		return select_all_or_none(term_is_null(term, 0) == wanted, rows, nrows, passed);
	return select_flagged(term->result.nulls, wanted, rows, nrows, passed);
}

/* Narrow *rows to those whose latest result is not NULL, using "room" if any may be. */
int
term_skip_nulls(const Term *term, const RowIndex **rows, int nrows, RowIndex *room)
{
	if (term->result.nulls != NULL)
	{
		nrows = term_select_nulls(term, false, *rows, nrows, room);
		*rows = room;
	}
	return nrows;
}

/* "rest" may be either of the inputs. */
int
rows_except(const RowIndex *rows, int nrows, const RowIndex *removed, int nremoved, RowIndex *rest)
{
	bool is_removed[BATCH_ROWS];

	if (nremoved == 0 || nremoved == nrows)
		return select_all_or_none(nremoved == 0, rows, nrows, rest);
	memset(is_removed, false, sizeof(is_removed));
	for (int i = 0; i < nremoved; i++)
		is_removed[removed[i]] = true;
	return select_flagged(is_removed, false, rows, nrows, rest);
}

/* Aligned room for a by-reference result.  Halts the evaluation once there is too much of it. */
void *
term_alloc_value(Term *term, Size size)
{
	BatchExpr *owner = term->owner;

	/* Evaluating fewer rows would not make a scalar smaller. */
	owner->computed_size += term_is_scalar(term) ? 1 : size;
	if (unlikely(owner->computed_size > owner->computed_limit))
		owner->halt = HALT_TOO_BIG;
	return arena_alloc(&owner->computed, size);
}

/* Prepare to run PostgreSQL's code for one row; returns the context to go back to. */
MemoryContext
term_enter_row(Term *term)
{
	BatchExpr *owner = term->owner;

	CHECK_FOR_INTERRUPTS();
	if (unlikely(owner->econtext == NULL))
		owner->econtext = CreateExprContext(owner->estate);
	return MemoryContextSwitchTo(owner->econtext->ecxt_per_tuple_memory);
}

static Datum
keep_value(Term *term, Datum datum)
{
	char *value = DatumGetPointer(datum);
	Size size;

	if (term->type.length == -1 && VARATT_IS_EXTERNAL(value) && !VARATT_IS_EXTERNAL_ONDISK(value))
		value = (char *) detoast_external_attr((struct varlena *) value);
	size = value_size(value, term->type.length);
	return PointerGetDatum(memcpy(term_alloc_value(term, size), value, size));
}

/* Free the row's garbage, and return its result in lasting form.  Flags the row if it is NULL. */
Datum
term_leave_row(Term *term, MemoryContext outer, int row, Datum value, bool is_null)
{
	if (is_null)
	{
		term_result_nulls(term)[row] = true;
		value = 0;
	}
	else
	{
		value = import_value(term, value);
		if (!term->type.byval && !decimal_is_unboxed(value))
			value = keep_value(term, value);
	}
	MemoryContextSwitchTo(outer);
	ResetExprContext(term->owner->econtext);
	return value;
}
