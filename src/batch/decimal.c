/*
 * decimal.c
 *		Between numerics and scaled integers.
 *
 * The stored form is read and written directly.  It is part of the on-disk
 * format, so it is the same in every version.
 */
#include "postgres.h"

#include "batch/decimal.h"

/* 39 decimal digits, and up to three more that pad the fraction */
#define MAX_STORED_DIGITS 11

/* A larger first digit could overflow 128 bits, or a shape's fixed-point sum. */
#define MAX_READ_EXPONENT 34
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

static inline int
count_digits(const char *numeric)
{
	return (int) (VARSIZE_ANY_EXHDR(numeric) / sizeof(uint16)) - 1;
}

static inline int
stored_scale(uint32 header)
{
	return (int) (header >> STORED_SCALE_SHIFT) & STORED_SCALE_MASK;
}

/* The power of ten that the first digit stands for in the scaled integer. */
static inline int
first_exponent(uint32 header)
{
	return STORED_BASE_DIGITS * ((int8) (header << 1) >> 1) + stored_scale(header);
}

bool
decimal_read_stored(Datum datum, Scaled *number)
{
	const char *numeric = DatumGetPointer(datum);
	uint32 header;
	int exponent;
	int128 value = 0;

	if (!varlena_is_plain(numeric))
		return false;
	header = stored_word(VARDATA_ANY(numeric), 0);
	exponent = first_exponent(header);
	if ((header & STORED_FORM_MASK) != STORED_FORM_SHORT || exponent > MAX_READ_EXPONENT)
		return false;

	/* The last digit may be padded with zeros beyond the scale. */
	for (int i = 1; i <= count_digits(numeric); i++, exponent -= STORED_BASE_DIGITS)
	{
		uint32 digit = stored_word(VARDATA_ANY(numeric), i);

		if (exponent <= -STORED_BASE_DIGITS)
			return false;
		value += exponent >= 0 ? digit * wide_power_of_ten(exponent)
							   : digit / (uint32) powers_of_ten[-exponent];
	}
	*number = (Scaled){(header & STORED_NEGATIVE) ? -value : value, stored_scale(header)};
	return scaled_fits(*number);
}

static void
learn_shape(const char *numeric)
{
	uint32 header = stored_word(VARDATA_ANY(numeric), 0);
	int exponent = first_exponent(header);
	int64 one = ((header & STORED_NEGATIVE) ? -1 : 1) * (INT64CONST(1) << SHAPE_FRACTION_BITS);
	NumericShape shape = {.prefix = numeric_prefix(numeric), .scale = stored_scale(header)};

	if (!VARATT_IS_1B(numeric) || count_digits(numeric) > SHAPE_DIGITS ||
		exponent > MAX_SHAPE_EXPONENT)
		return;
	for (int i = 0; i < count_digits(numeric); i++, exponent -= STORED_BASE_DIGITS)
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
	Scaled number;

	if (!decimal_read_stored(numeric, &number) || !scaled_can_be_unboxed(number))
		return numeric;
	learn_shape(DatumGetPointer(numeric));
	return decimal_pack((int64) number.value, number.scale);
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
