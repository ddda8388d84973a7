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

#define SHAPE_DIGITS 3
#define SHAPE_FRACTION_BITS 16
#define SHAPE_SLOT_BITS 8

/*
 * How to read the short numerics that begin with the same three bytes: length,
 * sign, scale and weight.  A column has few shapes but they alternate at
 * random, so looking one up is much faster than branching on each.
 */
typedef struct NumericShape
{
	uint32 prefix;
	uint8 offsets[SHAPE_DIGITS];
	uint8 scale;
	int64 factors[SHAPE_DIGITS]; /* in fixed point, since the last digit may be padded */
} NumericShape;

extern NumericShape numeric_shapes[1 << SHAPE_SLOT_BITS];
extern const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1];

/* The general case of decimal_unbox, which also learns the shape. */
extern Datum decimal_unbox_any(Datum numeric);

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
stored_word(const char *words, Size index)
{
	uint16 word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

static pg_attribute_always_inline uint32
numeric_prefix(const char *numeric)
{
	return (uint8) numeric[0] | stored_word(numeric + 1, 0) << 8;
}

static pg_attribute_always_inline NumericShape *
numeric_shape_slot(uint32 prefix)
{
	return &numeric_shapes[prefix * 0x9E3779B1 >> (32 - SHAPE_SLOT_BITS)];
}

/* The numeric unboxed if it fits, and otherwise as it was: NaN, infinite, toasted or too long. */
static pg_attribute_always_inline Datum
decimal_unbox(Datum datum)
{
	const char *numeric = DatumGetPointer(datum);
	uint32 prefix = numeric_prefix(numeric);
	const NumericShape *shape = numeric_shape_slot(prefix);
	int64 sum = 1 << (SHAPE_FRACTION_BITS - 1);

	if (unlikely(shape->prefix != prefix))
		return decimal_unbox_any(datum);
#pragma GCC unroll 3
	for (int i = 0; i < SHAPE_DIGITS; i++)
		sum += stored_word(numeric + shape->offsets[i], 0) * shape->factors[i];
	return decimal_pack(sum >> SHAPE_FRACTION_BITS, shape->scale);
}

/* Read a numeric, unboxed or not; false if it does not fit. */
static pg_attribute_always_inline bool
decimal_from_numeric(Datum numeric, int64 *value, int *scale)
{
	if (!decimal_is_unboxed(numeric))
		numeric = decimal_unbox(numeric);
	*value = decimal_value(numeric);
	*scale = decimal_scale(numeric);
	return decimal_is_unboxed(numeric);
}

#endif /* SKEWJOIN_DECIMAL_H */
