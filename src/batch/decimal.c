/*
 * decimal.c
 *		Between numerics and scaled integers.
 *
 * The stored form is read and written directly.  It is part of the on-disk
 * format, so it is the same in every version.
 */
#include "postgres.h"

#include "common/int.h"

#include "batch/decimal.h"

/* 39 decimal digits, and up to three more that pad the fraction */
#define MAX_STORED_DIGITS 11

/* A larger first digit could overflow the fixed-point sum. */
#define MAX_SHAPE_EXPONENT 10

const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1] = {
	INT64CONST(1),
	INT64CONST(10),
	INT64CONST(100),
	INT64CONST(1000),
	INT64CONST(10000),
	INT64CONST(100000),
	INT64CONST(1000000),
	INT64CONST(10000000),
	INT64CONST(100000000),
	INT64CONST(1000000000),
	INT64CONST(10000000000),
	INT64CONST(100000000000),
	INT64CONST(1000000000000),
	INT64CONST(10000000000000),
	INT64CONST(100000000000000),
	INT64CONST(1000000000000000),
	INT64CONST(10000000000000000),
	INT64CONST(100000000000000000),
	INT64CONST(1000000000000000000),
};

/* No numeric's prefix is zero, so this starts empty. */
NumericShape numeric_shapes[1 << SHAPE_SLOT_BITS];

/* "exponent" is the power of ten that the first digit stands for in the scaled integer. */
static void
learn_shape(const char *numeric, int ndigits, int exponent, int scale, bool is_negative)
{
	NumericShape shape = {.prefix = numeric_prefix(numeric), .scale = scale};
	int64 one = (is_negative ? -1 : 1) * (INT64CONST(1) << SHAPE_FRACTION_BITS);

	for (int i = 0; i < ndigits; i++, exponent -= STORED_BASE_DIGITS)
	{
		shape.offsets[i] = VARHDRSZ_SHORT + sizeof(uint16) * (i + 1);
		shape.factors[i] =
			exponent >= 0 ? one * powers_of_ten[exponent] : one / powers_of_ten[-exponent];
	}
	*numeric_shape_slot(shape.prefix) = shape;
}

Datum
decimal_unbox_any(Datum numeric)
{
	const char *words = DatumGetPointer(numeric);
	int ndigits;
	uint32 header;
	int scale;
	int first_exponent;
	int64 value = 0;

	if (!varlena_is_plain(words))
		return numeric;
	ndigits = (int) (VARSIZE_ANY_EXHDR(words) / sizeof(uint16)) - 1;
	words = VARDATA_ANY(words);
	header = stored_word(words, 0);
	scale = (int) (header >> STORED_SCALE_SHIFT) & STORED_SCALE_MASK;
	if ((header & STORED_FORM_MASK) != STORED_FORM_SHORT || scale > DECIMAL_MAX_SCALE)
		return numeric;

	/* The power of ten that each digit stands for in the scaled integer; the last may be padded. */
	first_exponent = STORED_BASE_DIGITS * ((int8) (header << 1) >> 1) + scale;
	for (int i = 0; i < ndigits; i++)
	{
		int exponent = first_exponent - STORED_BASE_DIGITS * i;
		int64 part = stored_word(words, i + 1);

		if (exponent > DECIMAL_MAX_SCALE || exponent <= -STORED_BASE_DIGITS)
			return numeric;
		if (exponent < 0)
			part = (uint32) part / (uint32) powers_of_ten[-exponent];
		else if (pg_mul_s64_overflow(part, powers_of_ten[exponent], &part) ||
				 part > DECIMAL_MAX_VALUE)
			return numeric;
		value += part;
	}
	if (value > DECIMAL_MAX_VALUE)
		return numeric;
	if (VARATT_IS_1B(DatumGetPointer(numeric)) && ndigits <= SHAPE_DIGITS &&
		first_exponent <= MAX_SHAPE_EXPONENT)
		learn_shape(DatumGetPointer(numeric), ndigits, first_exponent, scale,
					header & STORED_NEGATIVE);
	return decimal_pack((header & STORED_NEGATIVE) ? -value : value, scale);
}

/* Remove and return the remainder.  128-bit division is a slow call, so avoid it when possible. */
static pg_attribute_always_inline uint16
take_remainder(uint128 *magnitude, uint32 divisor)
{
	uint128 whole = *magnitude;

	*magnitude = likely(whole <= PG_UINT64_MAX) ? (uint64) whole / divisor : whole / divisor;
	return (uint16) (whole - *magnitude * divisor);
}

Numeric
decimal_write(int128 value, int scale, void *buffer)
{
	uint128 magnitude = value < 0 ? -(uint128) value : (uint128) value;
	uint16 *words = (uint16 *) ((char *) buffer + VARHDRSZ);
	uint16 digits[MAX_STORED_DIGITS]; /* least significant first */
	int odd_places = scale % STORED_BASE_DIGITS;
	int ndigits = 0;
	int lowest = 0;
	int weight;

	Assert(scale >= 0 && scale <= STORED_SCALE_MASK);
	if (odd_places > 0 && value != 0)
		digits[ndigits++] = take_remainder(&magnitude, powers_of_ten[odd_places]) *
							powers_of_ten[STORED_BASE_DIGITS - odd_places];
	while (magnitude > 0)
		digits[ndigits++] = take_remainder(&magnitude, STORED_BASE);
	weight = value == 0 ? 0 : ndigits - 1 - (scale + STORED_BASE_DIGITS - 1) / STORED_BASE_DIGITS;

	*words++ = STORED_FORM_SHORT | (value < 0 ? STORED_NEGATIVE : 0) | scale << STORED_SCALE_SHIFT |
			   (weight & STORED_WEIGHT_MASK);
	while (lowest < ndigits && digits[lowest] == 0)
		lowest++;
	for (int i = ndigits - 1; i >= lowest; i--)
		*words++ = digits[i];
	SET_VARSIZE(buffer, (char *) words - (char *) buffer);
	return (Numeric) buffer;
}

Numeric
decimal_to_numeric(int128 value, int scale)
{
	return decimal_write(value, scale, palloc(DECIMAL_NUMERIC_SIZE));
}
