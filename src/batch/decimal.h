/*
 * decimal.h
 *		Numerics as scaled integers: 12.50 is the value 1250 at scale 2.
 *
 * The scale is always the numeric's display scale, so converting back gives
 * the identical numeric.  Whether a numeric fits depends on its scale too: of
 * two equal numerics, one may fit and the other not.
 *
 * An "unboxed" decimal is one that is packed into a Datum.  Its top bit is set,
 * so it is never a pointer; five bits of scale and 58 of value follow.  A "wide"
 * one has the next bit set instead, and points to a Scaled.  Only
 * batch_expr_eval_decimal hands out either kind.
 */
#ifndef SKEWJOIN_DECIMAL_H
#define SKEWJOIN_DECIMAL_H

#include "utils/numeric.h"

#include "batch/batch.h"

#define DECIMAL_MAX_SCALE 18
#define DECIMAL_VALUE_BITS 58
#define DECIMAL_MAX_VALUE ((INT64CONST(1) << (DECIMAL_VALUE_BITS - 1)) - 1)

#define DECIMAL_WIDE_TAG (UINT64CONST(1) << 62)
#define SCALED_MAX_SCALE (2 * DECIMAL_MAX_SCALE)
#define SCALED_LIMIT ((int128) 1 << 116)

/* Room for any numeric that decimal_write makes, header included. */
#define DECIMAL_NUMERIC_SIZE 32

/* The short form of a stored numeric: a 16-bit header, then digits in base 10,000. */
#define STORED_FORM_MASK 0xC000
#define STORED_FORM_SHORT 0x8000
#define STORED_NEGATIVE 0x2000
#define STORED_SCALE_SHIFT 7
#define STORED_SCALE_MASK 0x3F
#define STORED_WEIGHT_MASK 0x7F /* two's complement */
#define STORED_WEIGHT_SIGN 0x40
#define STORED_BASE 10000
#define STORED_BASE_DIGITS 4

typedef struct Scaled
{
	int128 value;
	int scale;
} Scaled;

extern const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1];

/* Read a numeric where it lies; false if it is NaN, infinite, toasted or fails scaled_fits. */
extern bool decimal_read_stored(Datum datum, Scaled *number);

/* A stored numeric unboxed if it fits, and otherwise as it was. */
extern Datum decimal_unbox(Datum numeric);

/* The same, much faster, for the selected rows.  Each result stands at its row's position. */
extern void decimals_unbox(const Datum *numerics, const RowIndex *rows, int nrows, Datum *results);

/* Build the numeric in "buffer", which is aligned and of DECIMAL_NUMERIC_SIZE; scale <= 63. */
extern Numeric decimal_write(int128 value, int scale, void *buffer);

/* The same in the current memory context. */
extern Numeric decimal_to_numeric(int128 value, int scale);

static inline bool
decimal_is_unboxed(Datum datum)
{
	return (int64) datum < 0;
}

/* Is it an ordinary numeric Datum, neither unboxed nor wide? */
static inline bool
decimal_is_stored(Datum datum)
{
	return datum < DECIMAL_WIDE_TAG;
}

static inline Datum
decimal_wide(const Scaled *number)
{
	return PointerGetDatum(number) | DECIMAL_WIDE_TAG;
}

static inline bool
scaled_fits(Scaled number)
{
	return number.value < SCALED_LIMIT && number.value > -SCALED_LIMIT &&
		   number.scale <= SCALED_MAX_SCALE;
}

/* For exponents up to 15.  Unlike powers_of_ten, this lets a loop be vectorized. */
static pg_attribute_always_inline uint64
computed_power_of_ten(uint32 exponent)
{
	uint32 low = (1 + (9 & -(exponent & 1))) * (1 + (99 & -(exponent >> 1 & 1))) *
				 (1 + (9999 & -(exponent >> 2 & 1)));

	return (uint64) low * (1 + (99999999 & -(exponent >> 3 & 1)));
}

/* For exponents up to SCALED_MAX_SCALE. */
static inline int128
wide_power_of_ten(int exponent)
{
	return (int128) powers_of_ten[exponent / 2] * powers_of_ten[exponent - exponent / 2];
}

static pg_attribute_always_inline uint128
wide_magnitude(int128 value)
{
	uint128 sign = (uint128) (value >> 127);

	return ((uint128) value ^ sign) - sign;
}

/* Multiply in place, unless that reaches the limit.  A signed check would be a library call. */
static pg_attribute_always_inline bool
wide_multiply_below(int128 *value, int128 factor, int128 limit)
{
	uint128 product;

	if (__builtin_mul_overflow(wide_magnitude(*value), wide_magnitude(factor), &product) ||
		product >= (uint128) limit)
		return false;
	*value *= factor;
	return true;
}

static inline bool
decimal_fits(int64 value, int scale)
{
	return (value >= -DECIMAL_MAX_VALUE) & (value <= DECIMAL_MAX_VALUE) &
		   (scale <= DECIMAL_MAX_SCALE);
}

static inline bool
scaled_can_be_unboxed(Scaled number)
{
	return number.value == (int64) number.value && decimal_fits((int64) number.value, number.scale);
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

/* The number in a decimal that is unboxed or wide. */
static inline Scaled
decimal_scaled(Datum datum)
{
	if (decimal_is_unboxed(datum))
		return (Scaled){decimal_value(datum), decimal_scale(datum)};
	return *(const Scaled *) DatumGetPointer(datum ^ DECIMAL_WIDE_TAG);
}

/* Read a numeric in any of the three forms; fails as decimal_read_stored does. */
static pg_attribute_always_inline bool
decimal_read(Datum datum, Scaled *number)
{
	Scaled stored; /* apart, so that the caller's can stay in registers */

	if (likely(!decimal_is_stored(datum)))
		*number = decimal_scaled(datum);
	else if (decimal_read_stored(datum, &stored))
		*number = stored;
	else
		return false;
	return true;
}

/* An ordinary numeric Datum from any form; allocates only if it was not one. */
static inline Datum
decimal_box(Datum datum)
{
	Scaled number;

	if (decimal_is_stored(datum))
		return datum;
	number = decimal_scaled(datum);
	return NumericGetDatum(decimal_to_numeric(number.value, number.scale));
}

#endif /* SKEWJOIN_DECIMAL_H */
