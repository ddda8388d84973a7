/*
 * numeric.c
 *		Kernels for numerics that fit a scaled integer.
 *
 * Results have the display scale that PostgreSQL would give them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "batch/expr/numeric.h"

#define MAX_EXACT_IN_DOUBLE (INT64CONST(1) << 53)

typedef struct Decimal
{
	int64 value;
	int scale;
} Decimal;

typedef enum Rounding
{
	ROUND_NEAREST, /* halves away from zero */
	ROUND_TO_ZERO,
	ROUND_DOWN,
	ROUND_UP
} Rounding;

static pg_attribute_always_inline bool
read_decimal(Datum datum, Decimal *decimal)
{
	*decimal = (Decimal){decimal_value(datum), decimal_scale(datum)};
	return decimal_is_unboxed(datum);
}

static pg_attribute_always_inline bool
decimal_result(int64 value, int scale, Datum *result)
{
	*result = decimal_pack(value, scale);
	return decimal_fits(value, scale);
}

static pg_attribute_always_inline bool
shift_left(int64 value, uint32 places, int64 *shifted)
{
	return multiply_if_small(value, (int64) computed_power_of_ten(places), shifted) & (places < 16);
}

static pg_attribute_always_inline bool
scale_up(Decimal *decimal, int scale)
{
	int places = scale - decimal->scale;

	decimal->scale = scale;
	return shift_left(decimal->value, places, &decimal->value);
}

/* Read two numerics, and bring them to the larger of their scales. */
static pg_attribute_always_inline bool
read_aligned(Datum a, Datum b, Decimal *x, Decimal *y)
{
	int64 gap = (int64) decimal_scale(b) - decimal_scale(a);
	int64 if_a = -(int64) (gap > 0);
	int scale = Max(decimal_scale(a), decimal_scale(b));
	int64 shifted;
	bool is_small = shift_left(decimal_value(b ^ ((a ^ b) & if_a)), llabs(gap), &shifted);

	*x = (Decimal){(shifted & if_a) | (decimal_value(a) & ~if_a), scale};
	*y = (Decimal){(decimal_value(b) & if_a) | (shifted & ~if_a), scale};
	return decimal_is_unboxed(a & b) & is_small;
}

static pg_attribute_always_inline bool
rescale(Decimal *decimal, int scale, Rounding rounding)
{
	int64 unit;
	int64 rest;

	if (scale >= decimal->scale)
		return scale_up(decimal, scale);
	unit = powers_of_ten[decimal->scale - scale];
	rest = decimal->value % unit;
	decimal->value /= unit;
	decimal->scale = scale;
	if (rounding == ROUND_NEAREST)
		decimal->value += (rest * 2 >= unit) - (rest * 2 <= -unit);
	else if (rounding == ROUND_DOWN)
		decimal->value -= rest < 0;
	else if (rounding == ROUND_UP)
		decimal->value += rest > 0;
	return true;
}

static pg_attribute_always_inline bool
compare(const void *variant, Datum a, Datum b, Datum *result)
{
	Decimal x;
	Decimal y;
	bool is_read = read_aligned(a, b, &x, &y);

	*result = outcome_passes(*(const int *) variant, (x.value < y.value), (x.value > y.value));
	return is_read;
}

/* "sign" is 1 to add and -1 to subtract. */
static pg_attribute_always_inline bool
add(const void *sign, Datum a, Datum b, Datum *result)
{
	Decimal x;
	Decimal y;
	bool is_read = read_aligned(a, b, &x, &y);

	return is_read & decimal_result(x.value + y.value * *(const int *) sign, x.scale, result);
}

static pg_attribute_always_inline bool
multiply(const void *unused, Datum a, Datum b, Datum *result)
{
	int64 product;
	bool is_small = multiply_if_small(decimal_value(a), decimal_value(b), &product);

	return decimal_is_unboxed(a & b) & is_small &
		   decimal_result(product, decimal_scale(a) + decimal_scale(b), result);
}

static pg_attribute_always_inline bool
modulo(const void *unused, Datum a, Datum b, Datum *result)
{
	Decimal x;
	Decimal y;

	return read_aligned(a, b, &x, &y) && y.value > 0 &&
		   decimal_result(x.value % y.value, x.scale, result);
}

static pg_attribute_always_inline bool
divide(const void *term, Datum a, Datum b, Datum *result)
{
	return wide_divide(*(Term *const *) term, a, b, result);
}

/* "takes_magnitude" is 1 for abs, and 0 for negation. */
static pg_attribute_always_inline bool
change_sign(const void *takes_magnitude, Datum a, Datum unused, Datum *result)
{
	Decimal x;

	return read_decimal(a, &x) &&
		   decimal_result(*(const int *) takes_magnitude && x.value > 0 ? x.value : -x.value,
						  x.scale, result);
}

static pg_attribute_always_inline bool
round_to_places(const void *rounding, Datum a, Datum places, Datum *result)
{
	Decimal x;

	return places <= DECIMAL_MAX_SCALE && read_decimal(a, &x) &&
		   rescale(&x, (int) places, *(const Rounding *) rounding) &&
		   decimal_result(x.value, x.scale, result);
}

static pg_attribute_always_inline bool
round_to_whole(const void *rounding, Datum a, Datum unused, Datum *result)
{
	return round_to_places(rounding, a, 0, result);
}

/* The cast to numeric(precision, scale). */
static pg_attribute_always_inline bool
apply_typmod(const void *unused, Datum a, Datum typmod, Datum *result)
{
	Rounding rounding = ROUND_NEAREST;

	return round_to_places(&rounding, a, typmod_scale(typmod), result) &&
		   fits_typmod(*result, typmod);
}

static pg_attribute_always_inline bool
from_integer(const void *unused, Datum a, Datum b, Datum *result)
{
	return decimal_result((int64) a, 0, result);
}

static pg_attribute_always_inline bool
to_integer(const void *length, Datum a, Datum unused, Datum *result)
{
	Decimal x;

	if (!read_decimal(a, &x) || !rescale(&x, 0, ROUND_NEAREST))
		return false;
	*result = x.value;
	return *result == datum_sign_extend(*result, *(const int *) length);
}

/* The quotient of two exact doubles is correctly rounded, as parsing the digits would be. */
static pg_attribute_always_inline bool
to_double(const void *unused, Datum a, Datum b, Datum *result)
{
	Decimal x;

	if (!read_decimal(a, &x) || llabs(x.value) > MAX_EXACT_IN_DOUBLE)
		return false;
	*result = Float8GetDatum((double) x.value / (double) powers_of_ten[x.scale]);
	return true;
}

PER_PROCESSOR DEFINE_SELECT(select_compare, select_rows_tightly, compare, int, term->variant);
DEFINE_TIGHT_MAP(map_add, add, int, term->variant);
DEFINE_TIGHT_MAP(map_multiply, multiply, int, 0);
DEFINE_MAP(map_divide, map_rows, divide, Term *, term);
DEFINE_MAP(map_modulo, map_rows, modulo, int, 0);
DEFINE_MAP(map_change_sign, map_rows, change_sign, int, term->variant);
DEFINE_MAP(map_round_to_places, map_rows, round_to_places, Rounding, term->variant);
DEFINE_MAP(map_round_to_whole, map_rows, round_to_whole, Rounding, term->variant);
DEFINE_MAP(map_apply_typmod, map_rows, apply_typmod, int, 0);
DEFINE_TIGHT_MAP(map_from_integer, from_integer, int, 0);
DEFINE_MAP(map_to_integer, map_rows, to_integer, int, term->type.length);
DEFINE_MAP(map_to_double, map_rows, to_double, int, 0);

static void
evaluate_unboxing(Term *term, const RowIndex *rows, int nrows)
{
	const Term *stored = term->args[0];
	RowIndex present[BATCH_ROWS];
	Datum *values = term_begin_result(term);

	if (!term_evaluate_args(term, rows, nrows))
		return;
	term->result.nulls = stored->result.nulls;

	/* Tight loops read the NULL rows too, and are not to be held up by them. */
	if (stored->result.nulls != NULL)
		term_fill(term, decimal_pack(0, 0), rows, nrows);
	nrows = term_skip_nulls(stored, &rows, nrows, present);
	decimals_unbox(stored->result.values, rows, nrows, values);
}

/* The kernels above take only unboxed numerics, so a stored one passes through this first. */
Term *
unboxing_term(Term *stored)
{
	if (stored->may_be_unboxed)
		return stored;
	return term_create(stored->owner, NUMERICOID, list_make1(stored), evaluate_unboxing);
}

/* Undo unboxing_term, for a reader that would not gain by it. */
Term *
term_as_stored(Term *term)
{
	return term->evaluate == evaluate_unboxing ? term->args[0] : term;
}

const Kernel numeric_kernels[] = {
	COMPARISON_KERNELS(F_NUMERIC_, , 4, .select = select_compare, .retry = wide_compare),
	{F_NUMERIC_ADD, 4, .map = map_add, .retry = wide_add, .variant = 1},
	{F_NUMERIC_SUB, 4, .map = map_add, .retry = wide_add, .variant = -1},
	{F_NUMERIC_MUL, 4, .map = map_multiply, .retry = wide_multiply},
	{F_NUMERIC_DIV, 20, .map = map_divide},
	{F_NUMERIC_MOD, 6, .map = map_modulo},
	{F_MOD_NUMERIC_NUMERIC, 6, .map = map_modulo},
	{F_NUMERIC_UMINUS, 3, .map = map_change_sign, .variant = false},
	{F_NUMERIC_ABS, 3, .map = map_change_sign, .variant = true},
	{F_ABS_NUMERIC, 3, .map = map_change_sign, .variant = true},
	{F_ROUND_NUMERIC_INT4, 5, .map = map_round_to_places, .retry = wide_round,
	 .variant = ROUND_NEAREST},
	{F_TRUNC_NUMERIC_INT4, 5, .map = map_round_to_places, .variant = ROUND_TO_ZERO},
	{F_FLOOR_NUMERIC, 5, .map = map_round_to_whole, .variant = ROUND_DOWN},
	{F_CEIL_NUMERIC, 5, .map = map_round_to_whole, .variant = ROUND_UP},
	{F_CEILING_NUMERIC, 5, .map = map_round_to_whole, .variant = ROUND_UP},
	{F_NUMERIC_NUMERIC_INT4, 5, .map = map_apply_typmod, .retry = wide_apply_typmod},
	{F_NUMERIC_INT2, 1, .map = map_from_integer},
	{F_NUMERIC_INT4, 1, .map = map_from_integer},
	{F_NUMERIC_INT8, 1, .map = map_from_integer},
	{F_INT2_NUMERIC, 5, .map = map_to_integer},
	{F_INT4_NUMERIC, 5, .map = map_to_integer},
	{F_INT8_NUMERIC, 5, .map = map_to_integer},
	{F_FLOAT8_NUMERIC, 4, .map = map_to_double},
	{.function = InvalidOid},
};
