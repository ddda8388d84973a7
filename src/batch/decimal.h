/*
 * decimal.h
 *		Numerics as scaled integers: 12.50 is the value 1250 at scale 2.
 *
 * The scale is always the numeric's display scale, so converting back gives
 * the identical numeric.  Whether a numeric fits depends on its scale too: of
 * two equal numerics, one may fit and the other not.
 *
 * An "unboxed" decimal is one that is packed into a Datum.  Its top bit is set,
 * so it is never a pointer; five bits of scale and 58 of value follow.
 */
#ifndef SKEWJOIN_DECIMAL_H
#define SKEWJOIN_DECIMAL_H

#include "utils/numeric.h"

#include "batch/batch.h"

#define DECIMAL_MAX_SCALE 18
#define DECIMAL_VALUE_BITS 58
#define DECIMAL_MAX_VALUE ((INT64CONST(1) << (DECIMAL_VALUE_BITS - 1)) - 1)

/* Room for any numeric that decimal_write makes, header included. */
#define DECIMAL_NUMERIC_SIZE 32

/* The short form of a stored numeric: a 16-bit header, then digits in base 10,000. */
#define STORED_FORM_MASK 0xC000
#define STORED_FORM_SHORT 0x8000
#define STORED_NEGATIVE 0x2000
#define STORED_SCALE_SHIFT 7
#define STORED_SCALE_MASK 0x3F
#define STORED_WEIGHT_MASK 0x7F /* two's complement */
#define STORED_BASE 10000
#define STORED_BASE_DIGITS 4

extern const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1];

/* Build the numeric in "buffer", which is aligned and of DECIMAL_NUMERIC_SIZE; scale <= 63. */
extern Numeric decimal_write(int128 value, int scale, void *buffer);

/* The same in the current memory context. */
extern Numeric decimal_to_numeric(int128 value, int scale);

static inline bool
decimal_is_unboxed(Datum datum)
{
	return (int64) datum < 0;
}

static inline bool
decimal_fits(int64 value, int scale)
{
	return value >= -DECIMAL_MAX_VALUE && value <= DECIMAL_MAX_VALUE && scale <= DECIMAL_MAX_SCALE;
}

/* The arguments must pass decimal_fits. */
static inline Datum
decimal_pack(int64 value, int scale)
{
	uint64 value_mask = (UINT64CONST(1) << DECIMAL_VALUE_BITS) - 1;

	return UINT64CONST(1) << 63 | (uint64) scale << DECIMAL_VALUE_BITS |
		   ((uint64) value & value_mask);
}

static inline int64
decimal_value(Datum unboxed)
{
	return (int64) (unboxed << (64 - DECIMAL_VALUE_BITS)) >> (64 - DECIMAL_VALUE_BITS);
}

static inline int
decimal_scale(Datum unboxed)
{
	return (int) (unboxed << 1 >> (DECIMAL_VALUE_BITS + 1));
}

/* An ordinary numeric Datum from one that may be unboxed; allocates only if it is. */
static inline Datum
decimal_box(Datum datum)
{
	if (!decimal_is_unboxed(datum))
		return datum;
	return NumericGetDatum(decimal_to_numeric(decimal_value(datum), decimal_scale(datum)));
}

static pg_attribute_always_inline uint32
stored_word(const char *words, int index)
{
	uint16 word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

/*
 * Read a numeric where it lies, or an unboxed one.  False for NaN, infinities,
 * toasted values, and whatever would not pass decimal_fits.
 */
static pg_attribute_always_inline bool
decimal_from_numeric(Datum numeric, int64 *value, int *scale)
{
	/* 2^20 / 10^n, rounded up: divides a digit exactly by a power of ten that it is a multiple of
	 */
	static const uint32 reciprocals[STORED_BASE_DIGITS] = {1048576, 104858, 10486, 1049};
	const char *words = DatumGetPointer(numeric);
	int ndigits;
	uint32 header;
	int exponent;
	int64 result = 0;

	if (decimal_is_unboxed(numeric))
	{
		*value = decimal_value(numeric);
		*scale = decimal_scale(numeric);
		return true;
	}
	if (unlikely(!varlena_is_plain(words)))
		return false;
	ndigits = (int) (VARSIZE_ANY_EXHDR(words) / sizeof(uint16)) - 1;
	words = VARDATA_ANY(words);
	header = stored_word(words, 0);
	*scale = (int) (header >> STORED_SCALE_SHIFT) & STORED_SCALE_MASK;
	if (unlikely((header & STORED_FORM_MASK) != STORED_FORM_SHORT || ndigits > 5 ||
				 *scale > DECIMAL_MAX_SCALE))
		return false;
	if (ndigits == 0)
	{
		*value = 0;
		return true;
	}

	for (int i = 1; i < ndigits; i++)
		result = result * STORED_BASE + stored_word(words, i);

	/* The power of ten that the last digit stands for in the scaled integer */
	exponent = STORED_BASE_DIGITS * (((int8) (header << 1) >> 1) + 1 - ndigits) + *scale;
	if (exponent < 0)
	{
		if (unlikely(exponent <= -STORED_BASE_DIGITS ||
					 __builtin_mul_overflow(result, powers_of_ten[STORED_BASE_DIGITS + exponent],
											&result) ||
					 result > DECIMAL_MAX_VALUE))
			return false;
		result += (stored_word(words, ndigits) * reciprocals[-exponent]) >> 20;
	}
	else if (unlikely(exponent > DECIMAL_MAX_SCALE || result > DECIMAL_MAX_VALUE / STORED_BASE ||
					  __builtin_mul_overflow(result * STORED_BASE + stored_word(words, ndigits),
											 powers_of_ten[exponent], &result)))
		return false;

	*value = (header & STORED_NEGATIVE) ? -result : result;
	return result <= DECIMAL_MAX_VALUE;
}

/* The numeric unboxed if it fits, and otherwise as it was. */
static pg_attribute_always_inline Datum
decimal_unbox(Datum numeric)
{
	int64 value;
	int scale;

	if (decimal_is_unboxed(numeric) || !decimal_from_numeric(numeric, &value, &scale))
		return numeric;
	return decimal_pack(value, scale);
}

#endif /* SKEWJOIN_DECIMAL_H */
