/*
 * repeats.c
 *		Run PostgreSQL's code once for the rows of a batch that have the same arguments.
 *
 * Skewed columns and the build side of a join repeat their values, and no
 * expression here is volatile.  Arguments are the same if they are identical,
 * not merely equal.  A repeat that goes unnoticed only costs a call.
 */
#include "postgres.h"

#include "batch/decimal.h"
#include "batch/expr/text.h"

#define SLOT_BITS 11
#define NO_ROW PG_UINT16_MAX

/* Fewer rows than this are not worth a search. */
#define MIN_ROWS 16

/* Is the argument a varlena that can be told by its bytes?  Anything else is told by its Datum. */
static pg_attribute_always_inline bool
read_contents(const Term *arg, Datum value, Bytes *bytes)
{
	return arg->type.length == -1 && decimal_is_stored(value) &&
		   bytes_read(value, EQUALITY_BYTES, bytes) && bytes->size <= MAX_SHORT_TEXT;
}

static void
add_to_hashes(Term arg, const RowIndex *rows, int nrows, uint64 *hashes)
{
	for (int i = 0; i < nrows; i++)
	{
		uint64 word = term_value(&arg, rows[i]);
		Bytes bytes;

		if (term_is_null(&arg, rows[i]))
			word = 0;
		else if (read_contents(&arg, word, &bytes))
			word = sketch_hash(bytes_sketch(bytes));
		hashes[i] = (hashes[i] + word) * HASH_MULTIPLIER;
	}
}

/* Make a row its own model if this argument is not that of its supposed model. */
static void
check_models(Term arg, const RowIndex *rows, int nrows, RowIndex *models)
{
	for (int i = 0; i < nrows; i++)
	{
		Datum a = term_value(&arg, rows[i]);
		Datum b = term_value(&arg, models[i]);
		bool a_is_null = term_is_null(&arg, rows[i]);
		bool b_is_null = term_is_null(&arg, models[i]);
		bool is_same = a == b;
		Bytes x;
		Bytes y;

		if (a_is_null || b_is_null)
			is_same = a_is_null == b_is_null;
		else if (read_contents(&arg, a, &x) && read_contents(&arg, b, &y))
			is_same = bytes_equal(x, y);
		models[i] = is_same ? models[i] : rows[i];
	}
}

/* Give each row a model: the first row found with the same arguments, which may be itself. */
static void
find_models(const Term *term, const RowIndex *rows, int nrows, RowIndex *models)
{
	uint64 hashes[BATCH_ROWS];
	RowIndex slots[1 << SLOT_BITS];

	memset(hashes, 0, sizeof(uint64) * nrows);
	for (int i = 0; i < term->nargs; i++)
	{
		if (!term_is_scalar(term->args[i]))
			add_to_hashes(*term->args[i], rows, nrows, hashes);
	}

	for (Size i = 0; i < lengthof(slots); i++)
		slots[i] = NO_ROW;
	for (int i = 0; i < nrows; i++)
	{
		RowIndex *slot = &slots[hashes[i] >> (64 - SLOT_BITS)];

		models[i] = *slot = Min(*slot, rows[i]);
	}

	for (int i = 0; i < term->nargs; i++)
	{
		if (!term_is_scalar(term->args[i]))
			check_models(*term->args[i], rows, nrows, models);
	}
}

/* The term's arguments are evaluated and its result is begun; "compute" fills in that result. */
void
compute_without_repeats(Term *term, const RowIndex *rows, int nrows, TermEvaluate compute)
{
	RowIndex models[BATCH_ROWS];
	RowIndex originals[BATCH_ROWS];
	int noriginals = 0;

	if (nrows < MIN_ROWS || backoff_is_resting(&term->repeat_search))
	{
		compute(term, rows, nrows);
		return;
	}

	find_models(term, rows, nrows, models);
	for (int i = 0; i < nrows; i++)
	{
		originals[noriginals] = rows[i];
		noriginals += models[i] == rows[i];
	}
	backoff_note(&term->repeat_search, noriginals <= nrows / 2);

	compute(term, originals, noriginals);
	for (int i = 0; i < nrows; i++)
		term->values[rows[i]] = term->values[models[i]];
	for (int i = 0; i < nrows && term->result.nulls != NULL; i++)
		term->nulls[rows[i]] = term->nulls[models[i]];
}
