/*
 * numeric_wide.c
 *		Second attempts at numeric kernels, in 128 bits.
 *
 * A quotient has sixteen digits or more, so it and whatever is computed from it
 * seldom fit a Datum.  Such results are passed on as wide decimals.
 */
#include "postgres.h"

#include "batch/expr/numeric.h"

/* A quotient is given at least this many significant digits. */
#define QUOTIENT_DIGITS 16

/* Two numbers of this size can be added without overflow. */
#define MAX_PRODUCT ((int128) 1 << 126)

static pg_attribute_always_inline bool
scale_up(Scaled *number, int scale)
{
	int places = scale - number->scale;

	number->scale = scale;
	return places == 0 ||
		   (places <= SCALED_MAX_SCALE &&
			wide_multiply_below(&number->value, wide_power_of_ten(places), MAX_PRODUCT));
}

static pg_attribute_always_inline bool
read_aligned(Datum a, Datum b, Scaled *x, Scaled *y)
{
	if (!decimal_read(a, x) || !decimal_read(b, y))
		return false;
	return x->scale < y->scale ? scale_up(x, y->scale) : scale_up(y, x->scale);
}

static pg_attribute_always_inline bool
wide_result(Term *term, Scaled number, Datum *result)
{
	Scaled *room;

	if (scaled_can_be_unboxed(number))
	{
		*result = decimal_pack((int64) number.value, number.scale);
		return true;
	}
	if (!scaled_fits(number))
		return false;
	room = term_alloc_value(term, sizeof(Scaled));
	*room = number;
	*result = decimal_wide(room);
	return true;
}

bool
wide_compare(Term *term, Datum a, Datum b, Datum *result)
{
	Scaled x;
	Scaled y;

	if (!read_aligned(a, b, &x, &y))
		return false;
	*result = outcome_passes(term->variant, (x.value < y.value), (x.value > y.value));
	return true;
}

bool
wide_add(Term *term, Datum a, Datum b, Datum *result)
{
	Scaled x;
	Scaled y;

	return read_aligned(a, b, &x, &y) &&
		   wide_result(term, (Scaled){x.value + term->variant * y.value, x.scale}, result);
}

bool
wide_multiply(Term *term, Datum a, Datum b, Datum *result)
{
	Scaled x;
	Scaled y;

	return decimal_read(a, &x) && decimal_read(b, &y) &&
		   wide_multiply_below(&x.value, y.value, MAX_PRODUCT) &&
		   wide_result(term, (Scaled){x.value, x.scale + y.scale}, result);
}

/* Halves go away from zero. */
static pg_attribute_always_inline int128
rounded_quotient(int128 dividend, int128 divisor)
{
	uint128 numerator = wide_magnitude(dividend) + wide_magnitude(divisor) / 2;
	int128 quotient = (int128) (numerator / wide_magnitude(divisor));

	return (dividend < 0) != (divisor < 0) ? -quotient : quotient;
}

/* The leading digit in base 10,000, and the power of that base which it stands for. */
static pg_attribute_always_inline uint64
leading_digit(Scaled number, int *weight)
{
	int padding = -number.scale & (STORED_BASE_DIGITS - 1);
	uint128 padded = wide_magnitude(number.value) * (uint64) powers_of_ten[padding];
	int nfollowing = 0;

	*weight = padded == 0 ? 0 : -(number.scale + padding) / STORED_BASE_DIGITS;
	for (; unlikely(padded > PG_UINT64_MAX); padded /= STORED_BASE)
		++*weight;
#pragma GCC unroll 4
	for (int places = STORED_BASE_DIGITS; places <= DECIMAL_MAX_SCALE; places += STORED_BASE_DIGITS)
		nfollowing += (uint64) padded >= (uint64) powers_of_ten[places];
	*weight += nfollowing;
	return (uint64) padded / powers_of_ten[STORED_BASE_DIGITS * nfollowing];
}

/* PostgreSQL's choice, which rests on an estimate of the quotient's size from leading digits. */
static pg_attribute_always_inline int
quotient_scale(Scaled x, Scaled y)
{
	int x_weight;
	int y_weight;
	bool is_smaller = leading_digit(x, &x_weight) <= leading_digit(y, &y_weight);
	int scale = QUOTIENT_DIGITS - (x_weight - y_weight - is_smaller) * STORED_BASE_DIGITS;

	return Max(scale, Max(x.scale, y.scale));
}

bool
wide_divide(Term *term, Datum a, Datum b, Datum *result)
{
	Scaled x;
	Scaled y;
	int scale;

	if (!decimal_read(a, &x) || !decimal_read(b, &y) || y.value == 0)
		return false;
	scale = quotient_scale(x, y);
	return scale_up(&x, scale + y.scale) &&
		   wide_result(term, (Scaled){rounded_quotient(x.value, y.value), scale}, result);
}

bool
wide_round(Term *term, Datum a, Datum places, Datum *result)
{
	Scaled x;

	if (!decimal_read(a, &x) || places > (Datum) x.scale)
		return false;
	x.value = rounded_quotient(x.value, wide_power_of_ten(x.scale - (int) places));
	return wide_result(term, (Scaled){x.value, (int) places}, result);
}

bool
wide_apply_typmod(Term *term, Datum a, Datum typmod, Datum *result)
{
	return wide_round(term, a, typmod_scale(typmod), result) && fits_typmod(*result, typmod);
}
