/*
 * kernel.h
 *		Kernels: loops that stand in for strict built-in functions.
 *
 * A kernel handles the ordinary values and declines the rest: overflows,
 * infinities, toasted values.  A declined row goes to the built-in function
 * itself, so a kernel never has an error or a corner case of its own.
 *
 * A kernel is given evaluated arguments and a non-empty selection of rows in
 * which none is NULL.  It is written as a function of one row, which the loops
 * below inline.
 */
#ifndef SKEWJOIN_EXPR_KERNEL_H
#define SKEWJOIN_EXPR_KERNEL_H

#include <math.h>

#include "utils/fmgroids.h"

#include "batch/expr/term.h"

/* What an equality kernel compares, if that is no more than bits. */
typedef enum EqualityForm
{
	EQUALITY_OTHER,
	EQUALITY_WORD,
	EQUALITY_BYTES,
	EQUALITY_PADDED, /* the bytes before any trailing blanks */
	EQUALITY_UUID
} EqualityForm;

/* A kernel of no steps is a cast that leaves the Datum as it is, and has no loop. */
typedef struct Kernel
{
	Oid function;
	int steps;		  /* rough cost of a row, where adding two integers is 1 */
	TermEvaluate map; /* fills term->values; a kernel has either this or "select" */
	TermSelect select;
	bool (*retry)(Term *term, Datum first, Datum last,
				  Datum *result); /* optional, for a declined row */
	bool (*prepare)(Term *term);  /* optional; false if this call is not one for the kernel */
	int variant;				  /* the term's initial variant */
	EqualityForm equality;
} Kernel;

/* The variant of a comparison is the set of outcomes that make it true. */
#define IF_LESS 1
#define IF_EQUAL 2
#define IF_GREATER 4
#define IF_UNEQUAL (IF_LESS | IF_GREATER)

/* The table entries for functions named PREFIX + EQ + SUFFIX, and so on. */
/* clang-format off */
#define EQUALITY_KERNELS(prefix, suffix, ...) \
	{prefix##EQ##suffix, __VA_ARGS__, .variant = IF_EQUAL}, \
	{prefix##NE##suffix, __VA_ARGS__, .variant = IF_UNEQUAL}
#define ORDER_KERNELS(prefix, suffix, ...) \
	{prefix##LT##suffix, __VA_ARGS__, .variant = IF_LESS}, \
	{prefix##LE##suffix, __VA_ARGS__, .variant = IF_LESS | IF_EQUAL}, \
	{prefix##GT##suffix, __VA_ARGS__, .variant = IF_GREATER}, \
	{prefix##GE##suffix, __VA_ARGS__, .variant = IF_GREATER | IF_EQUAL}
#define COMPARISON_KERNELS(...) EQUALITY_KERNELS(__VA_ARGS__), ORDER_KERNELS(__VA_ARGS__)
/* clang-format on */

/* Each table ends with an entry for InvalidOid. */
extern const Kernel integer_kernels[];
extern const Kernel float_kernels[];
extern const Kernel numeric_kernels[];
extern const Kernel string_kernels[];
extern const Kernel pattern_kernels[];
extern const Kernel datetime_kernels[];
extern const Kernel calendar_kernels[];
extern const Kernel date_label_kernels[];

extern const Kernel *kernel_find(Oid function);

/* Is "x op ANY (list)", or else "x op ALL (list)", a search for x's bits?  Accepts NULL. */
extern bool kernel_suits_set(const Kernel *kernel, bool is_any);

/* Compute a row that the kernel declined, in the end by the term's own function. */
extern Datum call_row(Term *term, int row);

/* "first" and "last" are the same argument if there is only one.  Returns false to decline. */
typedef bool (*RowKernel)(const void *state, Datum first, Datum last, Datum *result);

static inline Datum
outcome_passes(int variant, bool is_less, bool is_greater)
{
	return (variant >> (1 + is_greater - is_less)) & 1;
}

/* An overflow check that vectorizes, and that gives up a little early. */
static pg_attribute_always_inline bool
multiply_if_small(int64 a, int64 b, int64 *product)
{
	*product = (int64) ((uint64) a * (uint64) b);
	return fabs((double) a * (double) b) < 0x1p62;
}

/* Selects into "passed" if "selects", and otherwise fills the term's values. */
static pg_attribute_always_inline int
general_loop(Term *term, const RowIndex *rows, int nrows, RowIndex *passed, RowKernel kernel,
			 const void *state, bool selects)
{
	const Term first = *term->args[0];
	const Term last = *term->args[term->nargs - 1];
	Datum *values = term->values;
	Size npassed = 0;

#pragma GCC unroll 2
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		Datum result;

		if (unlikely(!kernel(state, term_value(&first, row), term_value(&last, row), &result)))
			result = call_row(term, row);
		if (selects)
		{
			passed[npassed] = row;
			npassed += result;
		}
		else
			values[row] = result;
	}
	return (int) npassed;
}

/* Sets "flags" if given, and otherwise the term's values.  Fails if any row is declined. */
static pg_attribute_always_inline bool
tight_loop(Term *term, Size nrows, uint8 *restrict flags, RowKernel kernel, const void *state,
		   bool first_is_scalar, bool last_is_scalar)
{
	const Datum *first = term->args[0]->result.values;
	const Datum *last = term->args[term->nargs - 1]->result.values;
	const Datum scalar = first_is_scalar ? first[0] : last[0];
	Datum *restrict values = term->values;
	uint64 ndone = 0;

	for (Size row = 0; row < nrows; row++)
	{
		Datum result = 0;

		ndone += kernel(state, first_is_scalar ? scalar : first[row],
						last_is_scalar ? scalar : last[row], &result);
		if (flags != NULL)
			flags[row] = result;
		else
			values[row] = result;
	}
	return ndone == nrows;
}

/*
 * For a kernel that compilers can vectorize.  Unless few are selected, it is
 * run on all rows, so it must be harmless for any Datums whatever.
 */
static pg_attribute_always_inline bool
try_tightly(Term *term, const RowIndex *rows, int nrows, uint8 *flags, RowKernel kernel,
			const void *state)
{
	int end = rows[nrows - 1] + 1;

	if (term_is_scalar(term) || nrows < end / 4)
		return false;
	if (term_is_scalar(term->args[0]))
		return tight_loop(term, end, flags, kernel, state, true, false);
	if (term_is_scalar(term->args[term->nargs - 1]))
		return tight_loop(term, end, flags, kernel, state, false, true);
	return tight_loop(term, end, flags, kernel, state, false, false);
}

static pg_attribute_always_inline void
map_rows(Term *term, const RowIndex *rows, int nrows, RowKernel kernel, const void *state)
{
	general_loop(term, rows, nrows, NULL, kernel, state, false);
}

static pg_attribute_always_inline void
map_rows_tightly(Term *term, const RowIndex *rows, int nrows, RowKernel kernel, const void *state)
{
	if (!try_tightly(term, rows, nrows, NULL, kernel, state))
		map_rows(term, rows, nrows, kernel, state);
}

static pg_attribute_always_inline int
select_rows(Term *term, const RowIndex *rows, int nrows, RowIndex *passed, RowKernel kernel,
			const void *state)
{
	return general_loop(term, rows, nrows, passed, kernel, state, true);
}

static pg_attribute_always_inline int
select_rows_tightly(Term *term, const RowIndex *rows, int nrows, RowIndex *passed, RowKernel kernel,
					const void *state)
{
	uint8 passes[BATCH_ROWS];

	if (try_tightly(term, rows, nrows, passes, kernel, state))
		return select_flagged((bool *) passes, true, rows, nrows, passed);
	return select_rows(term, rows, nrows, passed, kernel, state);
}

/* Define a kernel from a row function, whose state is a local of this type and value. */
/* clang-format off */
#define DEFINE_MAP(name, loop, row_kernel, StateType, initial_state) \
	static void name(Term *term, const RowIndex *rows, int nrows) \
	{ \
		StateType state = initial_state; \
		loop(term, rows, nrows, row_kernel, &state); \
	} \
	extern int no_such_variable
#define DEFINE_TIGHT_MAP(name, ...) PER_PROCESSOR DEFINE_MAP(name, map_rows_tightly, __VA_ARGS__)
#define DEFINE_SELECT(name, loop, row_kernel, StateType, initial_state) \
	static int name(Term *term, const RowIndex *rows, int nrows, RowIndex *passed) \
	{ \
		StateType state = initial_state; \
		return loop(term, rows, nrows, passed, row_kernel, &state); \
	} \
	extern int no_such_variable
/* clang-format on */

#endif /* SKEWJOIN_EXPR_KERNEL_H */
