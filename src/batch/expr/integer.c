/*
 * integer.c
 *		Kernels for integers, and comparisons of all that is stored as one.
 *
 * Every width is computed in 64 bits, and then checked against the result type.
 */
#include "postgres.h"

#include "batch/expr/kernel.h"

/* The values of an integer type are those from "lowest" to lowest + span. */
typedef struct Range
{
	uint64 lowest;
	uint64 span;
} Range;

static inline Range
result_range(const Term *term)
{
	int bits = 8 * term->type.length;

	return (Range){PG_UINT64_MAX << (bits - 1), PG_UINT64_MAX >> (64 - bits)};
}

static pg_attribute_always_inline bool
in_range(const Range *range, Datum value)
{
	return value - range->lowest <= range->span;
}

/* Overflow is told from the signs, since compilers do not vectorize their own checks. */
static pg_attribute_always_inline bool
add(const void *range, Datum a, Datum b, Datum *result)
{
	*result = a + b;
	return ((int64) ((a ^ *result) & (b ^ *result)) >= 0) & in_range(range, *result);
}

static pg_attribute_always_inline bool
subtract(const void *range, Datum a, Datum b, Datum *result)
{
	*result = a - b;
	return ((int64) ((a ^ b) & (a ^ *result)) >= 0) & in_range(range, *result);
}

static pg_attribute_always_inline bool
multiply(const void *range, Datum a, Datum b, Datum *result)
{
	bool is_small = multiply_if_small((int64) a, (int64) b, (int64 *) result);

	return is_small & in_range(range, *result);
}

static pg_attribute_always_inline bool
negate(const void *range, Datum a, Datum unused, Datum *result)
{
	return subtract(range, 0, a, result);
}

static pg_attribute_always_inline bool
absolute(const void *range, Datum a, Datum unused, Datum *result)
{
	*result = (int64) a < 0 ? -a : a;
	return (int64) *result >= 0 && in_range(range, *result);
}

static pg_attribute_always_inline bool
convert(const void *range, Datum a, Datum unused, Datum *result)
{
	*result = a;
	return in_range(range, a);
}

DEFINE_TIGHT_MAP(map_add, add, Range, result_range(term));
DEFINE_TIGHT_MAP(map_subtract, subtract, Range, result_range(term));
DEFINE_TIGHT_MAP(map_multiply, multiply, Range, result_range(term));
DEFINE_MAP(map_negate, map_rows, negate, Range, result_range(term));
DEFINE_TIGHT_MAP(map_absolute, absolute, Range, result_range(term));
DEFINE_TIGHT_MAP(map_convert, convert, Range, result_range(term));

/* Division */

typedef struct Division
{
	Range range;
	bool wants_remainder;
} Division;

static pg_attribute_always_inline bool
divide(const void *state, Datum a, Datum b, Datum *result)
{
	const Division *division = state;
	Datum quotient;

	/* Many processors divide 32-bit numbers several times faster. */
	if ((a | b) <= PG_UINT32_MAX && b != 0)
		quotient = (uint32) a / (uint32) b;
	else if (b == 0 || ((int64) a == PG_INT64_MIN && (int64) b == -1))
		return false;
	else
		quotient = (int64) a / (int64) b;
	*result = division->wants_remainder ? a - quotient * b : quotient;
	return in_range(&division->range, *result);
}

/* Below 2^52, a quotient of doubles cannot be rounded up to the next integer. */
static pg_attribute_always_inline bool
divide_as_doubles(const void *state, Datum a, Datum b, Datum *result)
{
	const Division *division = state;
	bool is_exact = (a + (UINT64CONST(1) << 52) < UINT64CONST(1) << 53) & ((int64) b > 0);
	Datum quotient =
		(int64) ((double) (int64) (a & -(Datum) is_exact) / (double) (int64) (b | !is_exact));

	*result = division->wants_remainder ? a - quotient * b : quotient;
	return is_exact;
}

static pg_attribute_always_inline void
map_division(Term *term, const RowIndex *rows, int nrows, bool wants_remainder)
{
	Division division = {result_range(term), wants_remainder};

	if (!try_tightly(term, rows, nrows, NULL, divide_as_doubles, &division))
		map_rows(term, rows, nrows, divide, &division);
}

PER_PROCESSOR static void
map_quotient(Term *term, const RowIndex *rows, int nrows)
{
	map_division(term, rows, nrows, false);
}

PER_PROCESSOR static void
map_remainder(Term *term, const RowIndex *rows, int nrows)
{
	map_division(term, rows, nrows, true);
}

/* Bit operators */

static pg_attribute_always_inline bool
bit_and(const void *unused, Datum a, Datum b, Datum *result)
{
	*result = a & b;
	return true;
}

static pg_attribute_always_inline bool
bit_or(const void *unused, Datum a, Datum b, Datum *result)
{
	*result = a | b;
	return true;
}

static pg_attribute_always_inline bool
bit_xor(const void *unused, Datum a, Datum b, Datum *result)
{
	*result = a ^ b;
	return true;
}

static pg_attribute_always_inline bool
bit_not(const void *unused, Datum a, Datum b, Datum *result)
{
	*result = ~a;
	return true;
}

/* What a shift by the whole width or more does is up to the processor. */
static pg_attribute_always_inline bool
shift_left(const void *length, Datum a, Datum b, Datum *result)
{
	*result = datum_sign_extend(a << (b & 63), *(const int *) length);
	return b < (Datum) 8 * *(const int *) length;
}

static pg_attribute_always_inline bool
shift_right(const void *length, Datum a, Datum b, Datum *result)
{
	*result = (int64) a >> (b & 63);
	return b < (Datum) 8 * *(const int *) length;
}

DEFINE_TIGHT_MAP(map_and, bit_and, int, 0);
DEFINE_TIGHT_MAP(map_or, bit_or, int, 0);
DEFINE_TIGHT_MAP(map_xor, bit_xor, int, 0);
DEFINE_MAP(map_not, map_rows, bit_not, int, 0);
DEFINE_MAP(map_shift_left, map_rows, shift_left, int, term->type.length);
DEFINE_MAP(map_shift_right, map_rows, shift_right, int, term->type.length);

/* Comparisons: each of the six is one of three tests, or its negation. */

static pg_attribute_always_inline bool
is_equal(const void *negated, Datum a, Datum b, Datum *result)
{
	*result = (a == b) ^ *(const Datum *) negated;
	return true;
}

static pg_attribute_always_inline bool
is_less(const void *negated, Datum a, Datum b, Datum *result)
{
	*result = ((int64) a < (int64) b) ^ *(const Datum *) negated;
	return true;
}

static pg_attribute_always_inline bool
is_greater(const void *negated, Datum a, Datum b, Datum *result)
{
	return is_less(negated, b, a, result);
}

PER_PROCESSOR static int
select_signed(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	Datum negated = (term->variant & (term->variant - 1)) != 0;
	int outcome = negated ? term->variant ^ (IF_EQUAL | IF_UNEQUAL) : term->variant;

	if (outcome == IF_EQUAL)
		return select_rows_tightly(term, rows, nrows, passed, is_equal, &negated);
	if (outcome == IF_LESS)
		return select_rows_tightly(term, rows, nrows, passed, is_less, &negated);
	return select_rows_tightly(term, rows, nrows, passed, is_greater, &negated);
}

/* Sign extension keeps the order of unsigned values of one width. */
static pg_attribute_always_inline bool
compare_unsigned(const void *variant, Datum a, Datum b, Datum *result)
{
	*result = outcome_passes(*(const int *) variant, (a < b), (a > b));
	return true;
}

DEFINE_SELECT(select_unsigned, select_rows, compare_unsigned, int, term->variant);

/* clang-format off */
#define SIGNED_COMPARISONS(prefix) \
	COMPARISON_KERNELS(prefix, , 1, .select = select_signed, .equality = EQUALITY_WORD)
#define ARITHMETIC(prefix) \
	{prefix##PL, 1, .map = map_add}, {prefix##MI, 1, .map = map_subtract}, \
	{prefix##MUL, 1, .map = map_multiply}, {prefix##DIV, 2, .map = map_quotient}, SIGNED_COMPARISONS(prefix)
#define SAME_TYPE(type) \
	ARITHMETIC(F_##type), \
	{F_##type##MOD, 2, .map = map_remainder}, {F_MOD_##type##_##type, 2, .map = map_remainder}, \
	{F_##type##ABS, 1, .map = map_absolute}, {F_ABS_##type, 1, .map = map_absolute}, \
	{F_##type##UM, 1, .map = map_negate}, {F_##type##NOT, 1, .map = map_not}, \
	{F_##type##AND, 1, .map = map_and}, {F_##type##OR, 1, .map = map_or}, {F_##type##XOR, 1, .map = map_xor}, \
	{F_##type##SHL, 1, .map = map_shift_left}, {F_##type##SHR, 1, .map = map_shift_right}

const Kernel integer_kernels[] = {
	SAME_TYPE(INT4), SAME_TYPE(INT8), SAME_TYPE(INT2),
	ARITHMETIC(F_INT84), ARITHMETIC(F_INT48), ARITHMETIC(F_INT24),
	ARITHMETIC(F_INT42), ARITHMETIC(F_INT28), ARITHMETIC(F_INT82),
	{F_INT4_INT8, 1, .map = map_convert}, {F_INT2_INT8, 1, .map = map_convert},
	{F_INT2_INT4, 1, .map = map_convert},
	{F_INT8_INT4, .steps = 0}, {F_INT8_INT2, .steps = 0}, {F_INT4_INT2, .steps = 0},
	{F_INT4_BOOL, .steps = 0},
	SIGNED_COMPARISONS(F_BOOL),
	SIGNED_COMPARISONS(F_DATE_),
	SIGNED_COMPARISONS(F_TIME_),
	SIGNED_COMPARISONS(F_TIMESTAMP_),
	SIGNED_COMPARISONS(F_TIMESTAMPTZ_),
	SIGNED_COMPARISONS(F_CASH_),
	EQUALITY_KERNELS(F_ENUM_, , 1, .select = select_signed, .equality = EQUALITY_WORD),
	EQUALITY_KERNELS(F_OID, , 1, .select = select_signed, .equality = EQUALITY_WORD),
	ORDER_KERNELS(F_OID, , 1, .select = select_unsigned),
	COMPARISON_KERNELS(F_CHAR, , 1, .select = select_unsigned, .equality = EQUALITY_WORD),
	{.function = InvalidOid},
};
/* clang-format on */
