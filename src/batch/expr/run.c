/*
 * run.c
 *		Run a compiled expression over a batch.
 *
 * A batch of toasted values is small, but a batch of values computed from them
 * need not be.  When those outgrow a limit, the evaluation halts and starts
 * again with fewer rows at a time.  Expressions are not volatile, so repeating
 * some of the work changes nothing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "batch/decimal.h"
#include "batch/expr/term.h"

#define MAX_COMPUTED_SIZE ((Size) 1024 * 1024)

#define CONVERSION_BITS 7

typedef struct Conversion
{
	Datum from;
	Datum to;
} Conversion;

typedef enum NumericForm
{
	NUMERICS_BOXED,
	NUMERICS_PACKED, /* boxed with a short header, which stores and keys are quickest at */
	NUMERICS_UNBOXED
} NumericForm;

/* Returns how many of the remaining rows to evaluate next. */
static int
begin_slice(BatchExpr *expr, int remaining)
{
	int count = Min(remaining, expr->slice_rows);

	CHECK_FOR_INTERRUPTS();
	if (expr->computed_size > 0)
		arena_reset(&expr->computed);
	expr->computed_size = 0;
	expr->computed_limit = count > 1 ? MAX_COMPUTED_SIZE : SIZE_MAX;
	expr->halt = HALT_NONE;
	return count;
}

/* Choose the size of the next slice; returns false if this one must be repeated. */
static bool
end_slice(BatchExpr *expr, int count)
{
	if (expr->halt == HALT_TOO_BIG)
	{
		expr->slice_rows = Max(count / 4, 1);
		return false;
	}
	if (count == expr->slice_rows && expr->computed_size < MAX_COMPUTED_SIZE / 4)
		expr->slice_rows = Min(count * 2, BATCH_ROWS);
	return true;
}

static Datum
box_numeric(BatchExpr *expr, Scaled number, NumericForm form)
{
	char *room = arena_alloc(&expr->output_values, DECIMAL_NUMERIC_SIZE);
	char *packed = room + VARHDRSZ - VARHDRSZ_SHORT;
	Size packed_size = VARATT_CONVERTED_SHORT_SIZE(decimal_write(number.value, number.scale, room));

	if (form != NUMERICS_PACKED)
		return PointerGetDatum(room);
	SET_VARSIZE_1B(packed, packed_size);
	return PointerGetDatum(packed);
}

static void
begin_output(BatchExpr *expr)
{
	if (expr->output == NULL)
		expr->output = MemoryContextAlloc(expr->context, sizeof(VectorBuffer));
	arena_reset(&expr->output_values);
}

/* A result as the caller wants it; "must_copy" if the next slice will overwrite it. */
static Datum
output_value(BatchExpr *expr, const Term *root, Datum value, NumericForm form, bool must_copy)
{
	if (root->type.byval)
		return value;
	if (decimal_is_stored(value))
		return must_copy ? arena_copy(&expr->output_values, value, root->type.length) : value;
	return form == NUMERICS_UNBOXED && !must_copy ? value
												  : box_numeric(expr, decimal_scaled(value), form);
}

/* Copy a slice's results to the output; returns whether any of them is NULL. */
static bool
output_slice(BatchExpr *expr, const Term *root, const RowIndex *rows, int nrows, NumericForm form,
			 bool is_last)
{
	VectorBuffer *output = expr->output;
	bool must_copy = !is_last && expr->computed_size > 0;
	bool any_null = false;
	Conversion known[1 << CONVERSION_BITS] = {0};

	/* A value that repeats is converted once, and so gives one pointer, which is quick to group. */
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		bool is_null = term_is_null(root, row);
		Datum value = is_null ? 0 : term_value(root, row);
		Conversion *conversion = &known[value * HASH_MULTIPLIER >> (64 - CONVERSION_BITS)];

		if (conversion->from != value && !is_null)
			*conversion = (Conversion){value, output_value(expr, root, value, form, must_copy)};
		output->values[row] = conversion->to;
		output->nulls[row] = is_null;
		any_null |= is_null;
	}
	return any_null;
}

/* Can the caller be handed the root's own result? */
static bool
result_is_final(const Term *root, NumericForm form)
{
	return !term_is_scalar(root) && (form == NUMERICS_UNBOXED || !root->may_be_unboxed);
}

static bool
run(BatchExpr *expr, const RowIndex *rows, int nrows, NumericForm form, Vector *result)
{
	Term *root = form == NUMERICS_UNBOXED ? expr->decimal_root : expr->root;
	bool any_null = false;
	int done = 0;

	do
	{
		int count = begin_slice(expr, nrows - done);

		term_evaluate(root, rows + done, count);
		if (expr->halt == HALT_UNSAFE)
			return false;
		if (!end_slice(expr, count))
			continue;
		if (count == nrows && nrows > 0 && result_is_final(root, form))
		{
			*result = root->result;
			return true;
		}
		if (done == 0)
			begin_output(expr);
		any_null |= output_slice(expr, root, rows + done, count, form, done + count == nrows);
		done += count;
	} while (done < nrows);

	*result = (Vector){expr->output->values, any_null ? expr->output->nulls : NULL};
	return true;
}

static Vector
run_to_completion(BatchExpr *expr, const Batch *batch, const RowIndex *rows, int nrows,
				  NumericForm form)
{
	Vector result = {0};

	expr->batch = batch;
	expr->is_trying = false;
	run(expr, rows, nrows, form, &result);
	return result;
}

Vector
batch_expr_eval(BatchExpr *expr, const Batch *batch, const RowIndex *rows, int nrows)
{
	return run_to_completion(expr, batch, rows, nrows, NUMERICS_PACKED);
}

Vector
batch_expr_eval_decimal(BatchExpr *expr, const Batch *batch, const RowIndex *rows, int nrows)
{
	return run_to_completion(expr, batch, rows, nrows, NUMERICS_UNBOXED);
}

bool
batch_expr_try(BatchExpr *expr, const Batch *batch, const RowIndex *rows, int nrows, Vector *result)
{
	expr->batch = batch;
	expr->is_trying = true;
	return run(expr, rows, nrows, NUMERICS_BOXED, result);
}

int
batch_qual_select(BatchExpr *qual, const Batch *batch, const RowIndex *rows, int nrows,
				  RowIndex *passed)
{
	int npassed = 0;

	qual->batch = batch;
	qual->is_trying = false;
	for (int done = 0; done < nrows;)
	{
		RowIndex selected[BATCH_ROWS]; /* "rows" must survive a slice that is repeated */
		int count = begin_slice(qual, nrows - done);
		int nselected = term_select(qual->root, rows + done, count, selected);

		if (!end_slice(qual, count))
			continue;
		memcpy(passed + npassed, selected, sizeof(RowIndex) * nselected);
		npassed += nselected;
		done += count;
	}
	return npassed;
}
