/*
 * decimal.c
 *		Turn scaled integers back into numerics.
 *
 * The stored form is written directly.  It is part of the on-disk format, so
 * it is the same in every version.
 */
#include "postgres.h"

#include "batch/decimal.h"

/* 39 decimal digits, and up to three more that pad the fraction */
#define MAX_STORED_DIGITS 11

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
