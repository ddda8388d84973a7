/*
 * numeric.h
 *		What the 64-bit and the 128-bit kernels for numerics share.
 */
#ifndef SKEWJOIN_EXPR_NUMERIC_H
#define SKEWJOIN_EXPR_NUMERIC_H

#include "batch/decimal.h"
#include "batch/expr/kernel.h"

extern bool wide_compare(Term *term, Datum a, Datum b, Datum *result);
extern bool wide_add(Term *term, Datum a, Datum b, Datum *result);
extern bool wide_multiply(Term *term, Datum a, Datum b, Datum *result);
extern bool wide_divide(Term *term, Datum a, Datum b, Datum *result);
extern bool wide_round(Term *term, Datum a, Datum places, Datum *result);
extern bool wide_apply_typmod(Term *term, Datum a, Datum typmod, Datum *result);

/* A negative scale, or no typmod at all, looks like a scale too large for any kernel. */
static inline Datum
typmod_scale(Datum typmod)
{
	return (typmod - VARHDRSZ) & 0xFFFF;
}

/* Is a number, rounded to the typmod's scale, known to be within its precision? */
static inline bool
fits_typmod(Datum rounded, Datum typmod)
{
	int64 limit = powers_of_ten[Min((typmod - VARHDRSZ) >> 16, DECIMAL_MAX_SCALE)];

	return decimal_is_unboxed(rounded) && decimal_value(rounded) < limit &&
		   decimal_value(rounded) > -limit;
}

#endif /* SKEWJOIN_EXPR_NUMERIC_H */
