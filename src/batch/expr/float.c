/*
 * float.c
 *		Kernels for real and double precision.
 *
 * Both are computed as doubles.  A double has more than twice the digits of a
 * real, so rounding a sum, product or quotient again gives the same real as
 * computing it directly.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "utils/float.h"

#include "batch/expr/kernel.h"

typedef struct Floats
{
	bool first_is_real;
	bool last_is_real;
	int result_length;
	int variant;
} Floats;

static inline Floats
floats_of(const Term *term)
{
	return (Floats){term->args[0]->type.length == sizeof(float4),
					term->args[term->nargs - 1]->type.length == sizeof(float4), term->type.length,
					term->variant};
}

static pg_attribute_always_inline double
first_float(const Floats *floats, Datum datum)
{
	return floats->first_is_real ? DatumGetFloat4(datum) : DatumGetFloat8(datum);
}

static pg_attribute_always_inline double
last_float(const Floats *floats, Datum datum)
{
	return floats->last_is_real ? DatumGetFloat4(datum) : DatumGetFloat8(datum);
}

/* Declines whatever may be an overflow or an underflow. */
static pg_attribute_always_inline bool
float_result(const Floats *floats, double value, bool may_be_zero, Datum *result)
{
	if (floats->result_length == sizeof(float4))
	{
		*result = datum_sign_extend(Float4GetDatum((float4) value), sizeof(float4));
		value = (float4) value;
	}
	else
		*result = Float8GetDatum(value);
	return (fabs(value) <= DBL_MAX) & (may_be_zero | (value != 0));
}

static pg_attribute_always_inline bool
add(const void *floats, Datum a, Datum b, Datum *result)
{
	return float_result(floats, first_float(floats, a) + last_float(floats, b), true, result);
}

static pg_attribute_always_inline bool
subtract(const void *floats, Datum a, Datum b, Datum *result)
{
	return float_result(floats, first_float(floats, a) - last_float(floats, b), true, result);
}

static pg_attribute_always_inline bool
multiply(const void *floats, Datum a, Datum b, Datum *result)
{
	double x = first_float(floats, a);
	double y = last_float(floats, b);

	return float_result(floats, x * y, (x == 0) | (y == 0), result);
}

static pg_attribute_always_inline bool
divide(const void *floats, Datum a, Datum b, Datum *result)
{
	double x = first_float(floats, a);
	double y = last_float(floats, b);

	return float_result(floats, x / y, x == 0, result);
}

typedef enum Unary
{
	UNARY_CONVERT,
	UNARY_NEGATE,
	UNARY_ABS,
	UNARY_FLOOR,
	UNARY_CEIL,
	UNARY_ROUND,
	UNARY_TRUNC,
	UNARY_SQRT
} Unary;

static pg_attribute_always_inline bool
unary(const void *floats, Datum a, Datum unused, Datum *result)
{
	double x = first_float(floats, a);

	switch ((Unary) ((const Floats *) floats)->variant)
	{
		case UNARY_CONVERT:
			return float_result(floats, x, x == 0, result);
		case UNARY_NEGATE:
			return float_result(floats, -x, true, result);
		case UNARY_ABS:
			return float_result(floats, fabs(x), true, result);
		case UNARY_FLOOR:
			return float_result(floats, floor(x), true, result);
		case UNARY_CEIL:
			return float_result(floats, ceil(x), true, result);
		case UNARY_ROUND:
			return float_result(floats, rint(x), true, result);
		case UNARY_TRUNC:
			return float_result(floats, trunc(x), true, result);
		case UNARY_SQRT:
			return x >= 0 && float_result(floats, sqrt(x), true, result);
	}
	return false;
}

/* A bigint can have more digits than a double, so it is rounded to a real directly. */
static pg_attribute_always_inline bool
from_integer(const void *floats, Datum a, Datum unused, Datum *result)
{
	bool to_real = ((const Floats *) floats)->result_length == sizeof(float4);

	return float_result(floats, to_real ? (float4) (int64) a : (double) (int64) a, true, result);
}

static pg_attribute_always_inline bool
to_integer(const void *floats, Datum a, Datum unused, Datum *result)
{
	double x = rint(first_float(floats, a));

	if (!FLOAT8_FITS_IN_INT64(x))
		return false;
	*result = (int64) x;
	return *result == datum_sign_extend(*result, ((const Floats *) floats)->result_length);
}

/* NaN is equal to itself, and greater than anything else. */
static pg_attribute_always_inline bool
compare(const void *floats, Datum a, Datum b, Datum *result)
{
	double x = first_float(floats, a);
	double y = last_float(floats, b);
	int variant = ((const Floats *) floats)->variant;
	bool x_is_nan = isnan(x);
	bool y_is_nan = isnan(y);

	*result = outcome_passes(variant, isless(x, y) | (y_is_nan & !x_is_nan),
							 isless(y, x) | (x_is_nan & !y_is_nan));
	return true;
}

/* Doubles alone are the usual case, and get loops in which the widths are constants. */
static pg_attribute_always_inline void
map_binary(Term *term, const RowIndex *rows, int nrows, RowKernel kernel, const Floats *floats)
{
	const Floats doubles = {false, false, sizeof(float8), floats->variant};

	if (floats->first_is_real || floats->last_is_real)
		map_rows(term, rows, nrows, kernel, floats);
	else
		map_rows_tightly(term, rows, nrows, kernel, &doubles);
}

PER_PROCESSOR static int
select_compare(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	const Floats floats = floats_of(term);
	const Floats doubles = {false, false, sizeof(float8), term->variant};

	if (floats.first_is_real || floats.last_is_real)
		return select_rows(term, rows, nrows, passed, compare, &floats);
	return select_rows_tightly(term, rows, nrows, passed, compare, &doubles);
}

PER_PROCESSOR DEFINE_MAP(map_add, map_binary, add, Floats, floats_of(term));
PER_PROCESSOR DEFINE_MAP(map_subtract, map_binary, subtract, Floats, floats_of(term));
PER_PROCESSOR DEFINE_MAP(map_multiply, map_binary, multiply, Floats, floats_of(term));
PER_PROCESSOR DEFINE_MAP(map_divide, map_binary, divide, Floats, floats_of(term));
DEFINE_MAP(map_unary, map_rows, unary, Floats, floats_of(term));
DEFINE_MAP(map_from_integer, map_rows, from_integer, Floats, floats_of(term));
DEFINE_MAP(map_to_integer, map_rows, to_integer, Floats, floats_of(term));

/* clang-format off */
#define ARITHMETIC(prefix) \
	{prefix##PL, 1, .map = map_add}, {prefix##MI, 1, .map = map_subtract}, \
	{prefix##MUL, 1, .map = map_multiply}, {prefix##DIV, 2, .map = map_divide}, \
	COMPARISON_KERNELS(prefix, , 1, .select = select_compare)
#define UNARY(function, kind) {function, 2, .map = map_unary, .variant = (kind)}
#define SAME_TYPE(type) \
	ARITHMETIC(F_##type), UNARY(F_##type##UM, UNARY_NEGATE), \
	UNARY(F_##type##ABS, UNARY_ABS), UNARY(F_ABS_##type, UNARY_ABS), \
	{F_##type##_INT2, 1, .map = map_from_integer}, {F_INT2_##type, 2, .map = map_to_integer}, \
	{F_##type##_INT4, 1, .map = map_from_integer}, {F_INT4_##type, 2, .map = map_to_integer}, \
	{F_##type##_INT8, 1, .map = map_from_integer}, {F_INT8_##type, 2, .map = map_to_integer}

const Kernel float_kernels[] = {
	SAME_TYPE(FLOAT8), SAME_TYPE(FLOAT4), ARITHMETIC(F_FLOAT48), ARITHMETIC(F_FLOAT84),
	UNARY(F_FLOAT8_FLOAT4, UNARY_CONVERT), UNARY(F_FLOAT4_FLOAT8, UNARY_CONVERT),
	UNARY(F_FLOOR_FLOAT8, UNARY_FLOOR), UNARY(F_CEIL_FLOAT8, UNARY_CEIL),
	UNARY(F_CEILING_FLOAT8, UNARY_CEIL), UNARY(F_ROUND_FLOAT8, UNARY_ROUND),
	UNARY(F_TRUNC_FLOAT8, UNARY_TRUNC), UNARY(F_SQRT_FLOAT8, UNARY_SQRT),
	{.function = InvalidOid},
};
/* clang-format on */
