/*
 * decimal.c
 *		Between numerics and scaled integers.
 *
 * The stored form is read and written directly.  It is part of the on-disk
 * format, so it is the same in every version.
 */
#include "postgres.h"

#include "batch/bytes.h"
#include "batch/decimal.h"
#include "batch/selection.h"

/* 39 decimal digits, and up to three more that pad the fraction */
#define MAX_STORED_DIGITS 11

/* A larger first digit could overflow 128 bits, or 64 when counted in thousandths. */
#define MAX_READ_EXPONENT 34
#define MAX_QUICK_EXPONENT 12

#define QUICK_DIGITS 4 /* those in a word */
#define DIGIT_BITS 16
#define MAX_PADDING (STORED_BASE_DIGITS - 1)

/* Multiplying a multiple of 125 by this divides it. */
#define INVERSE_OF_125 UINT64CONST(0x1CAC083126E978D5)

#define EVEN_DIGITS UINT64CONST(0x0000FFFF0000FFFF)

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

static inline uint32
stored_word(const char *words, Size index)
{
	return (uint32) load_unsigned(words + index * sizeof(uint16), sizeof(uint16));
}

static inline int
count_digits(const char *numeric)
{
	return (int) (VARSIZE_ANY_EXHDR(numeric) / sizeof(uint16)) - 1;
}

static inline int
stored_scale(uint32 header)
{
	return (int) (header >> STORED_SCALE_SHIFT & STORED_SCALE_MASK);
}

/* The power of ten that the first digit stands for in the scaled integer. */
static inline int
first_exponent(uint32 header)
{
	int weight = (int) ((header + STORED_WEIGHT_SIGN) & STORED_WEIGHT_MASK) - STORED_WEIGHT_SIGN;

	return STORED_BASE_DIGITS * weight + stored_scale(header);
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

Datum
decimal_unbox(Datum numeric)
{
	Scaled number;

	if (!decimal_read_stored(numeric, &number) || !scaled_can_be_unboxed(number))
		return numeric;
	return decimal_pack((int64) number.value, number.scale);
}

/*
 * Unbox a numeric from its size, its header and its last eight bytes, or return
 * 0 if those are not enough.  There is no branch, so a loop of these vectorizes.
 */
static pg_attribute_always_inline Datum
unbox_quickly(uint32 size, uint32 header, uint64 tail)
{
	int ndigits = ((int) size - (int) (VARHDRSZ_SHORT + sizeof(uint16))) >> 1;
	int first = first_exponent(header);
	int last = first - STORED_BASE_DIGITS * (ndigits - 1);
	uint64 unused_bits = DIGIT_BITS * (QUICK_DIGITS - ndigits) & 63;
	uint64 digits = tail >> unused_bits << unused_bits;
	uint64 pairs = (digits & EVEN_DIGITS) * STORED_BASE + (digits >> DIGIT_BITS & EVEN_DIGITS);
	uint64 whole = (pairs & PG_UINT32_MAX) * STORED_BASE * STORED_BASE + (pairs >> 32);
	int sign = (1 - (int) (header / (STORED_NEGATIVE / 2) & 2)) & (-ndigits >> 31);
	uint64 thousandths = whole * computed_power_of_ten(last + MAX_PADDING);

	/* Negative if any of these is */
	int slack = ndigits | (QUICK_DIGITS - ndigits) | (MAX_QUICK_EXPONENT - first) |
				(last + MAX_PADDING) | (DECIMAL_MAX_SCALE - stored_scale(header)) |
				-(int) ((header & STORED_FORM_MASK) ^ STORED_FORM_SHORT);

	return decimal_pack((int64) ((thousandths >> 3) * INVERSE_OF_125 * sign),
						stored_scale(header)) &
		   (Datum) (~slack >> 31);
}

PER_PROCESSOR void
decimals_unbox(const Datum *numerics, const RowIndex *rows, int nrows, Datum *results)
{
	Datum room[BATCH_ROWS];
	uint32 prefixes[BATCH_ROWS]; /* a byte of whatever comes before, the size, and the header */
	uint8 sizes[BATCH_ROWS];
	uint64 words[BATCH_ROWS];
	Datum in_all = PG_UINT64_MAX;

	if (nrows == 0)
		return;
	numerics = pack_values(numerics, rows, nrows, room);
	UNROLL
	for (int i = 0; i < nrows; i++)
		prefixes[i] = load_unsigned(DatumGetPointer(numerics[i]) - 1, sizeof(uint32));
	for (int i = 0; i < nrows; i++)
		sizes[i] = short_varlena_size(prefixes[i] >> 8 & 0xFF);
	load_words_before(numerics, sizes, nrows, words);
	for (int i = 0; i < nrows; i++)
	{
		words[i] =
			unbox_quickly(short_varlena_size(prefixes[i] >> 8 & 0xFF), prefixes[i] >> 16, words[i]);
		in_all &= words[i];
	}
	for (int i = 0; !decimal_is_unboxed(in_all) && i < nrows; i++)
	{
		if (words[i] == 0)
			words[i] = decimal_unbox(numerics[i]);
	}
	if (numerics != room)
		memcpy(results, words, sizeof(Datum) * nrows);
	for (int i = 0; numerics == room && i < nrows; i++)
		results[rows[i]] = words[i];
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
