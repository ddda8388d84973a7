/*
 * text.h
 *		What the kernels for strings share: comparing runs of bytes, and ASCII case.
 */
#ifndef SKEWJOIN_EXPR_TEXT_H
#define SKEWJOIN_EXPR_TEXT_H

#include "utils/uuid.h"

#include "batch/bytes.h"
#include "batch/expr/kernel.h"

/* The longest string that a kernel copies. */
#define MAX_SHORT_TEXT 512

#define EVERY_BYTE(byte) (UINT64CONST(0x0101010101010101) * (uint64) (byte))

/* What bytes_sketch takes of a run. */
typedef struct Sketch
{
	uint64 head;
	uint64 tail;
	Size size;
} Sketch;

/* A "prepare" step: are strings equal, under the call's collation, only if their bytes are? */
extern bool has_bytewise_equality(Term *term);

/* Does the call's collation change the case of ASCII letters as the C locale does? */
extern bool has_ascii_case(Term *term);

/* False if the value is toasted. */
static pg_attribute_always_inline bool
bytes_read(Datum datum, EqualityForm form, Bytes *bytes)
{
	if (form != EQUALITY_UUID)
		return string_read(datum, form == EQUALITY_PADDED, bytes);
	*bytes = (Bytes){DatumGetPointer(datum), UUID_LEN};
	return true;
}

/* A run's first and last eight bytes, or as many as it has: all of a run that is not "long". */
static pg_attribute_always_inline Sketch
bytes_sketch(Bytes bytes)
{
	const char *data = bytes.data;
	Size size = bytes.size;
	Size inset = (7 - size) >> 63 << 2; /* 4 from eight bytes up; a comparison becomes a branch */

	/* Lengths vary from row to row, so the usual ones share one path. */
	if (size >= 4)
		return (Sketch){load_unsigned(data, 4) | load_unsigned(data + inset, 4) << 32,
						load_unsigned(data + size - 4 - inset, 4) |
							load_unsigned(data + size - 4, 4) << 32,
						size};
	if (size >= 2)
		return (Sketch){load_unsigned(data, 2), load_unsigned(data + size - 2, 2), size};
	return (Sketch){size == 1 ? load_unsigned(data, 1) : 0, 0, size};
}

static pg_attribute_always_inline bool
is_long(Size size)
{
	return size > 2 * sizeof(uint64);
}

static pg_attribute_always_inline uint64
sketch_hash(Sketch sketch)
{
	return (sketch.head + sketch.size) * HASH_MULTIPLIER + sketch.tail;
}

/* Are two runs equal, given their sketches? */
static pg_attribute_always_inline bool
sketched_equal(Sketch x, const char *a, Sketch y, const char *b)
{
	uint64 difference = (x.head ^ y.head) | (x.tail ^ y.tail) | (x.size ^ y.size);

	if (unlikely((difference | !is_long(y.size)) == 0))
		return memcmp(a, b, y.size) == 0;
	return difference == 0;
}

/* Does "data", which is long enough, begin with these bytes? */
static pg_attribute_always_inline bool
bytes_begin(const char *data, Bytes prefix)
{
	return sketched_equal(bytes_sketch((Bytes){data, prefix.size}), data, bytes_sketch(prefix),
						  prefix.data);
}

static pg_attribute_always_inline bool
bytes_equal(Bytes a, Bytes b)
{
	return a.size == b.size && bytes_begin(a.data, b);
}

static pg_attribute_always_inline bool
bytes_are_ascii(Bytes bytes)
{
	Sketch sketch = bytes_sketch(bytes);
	uint64 bits = sketch.head | sketch.tail;

	for (Size i = 8; i + 8 < bytes.size; i += 8)
		bits |= load_word(bytes.data + i);
	return (bits & EVERY_BYTE(0x80)) == 0;
}

/* Switch the case of the 26 letters from "first_letter" on, in eight ASCII characters. */
static pg_attribute_always_inline uint64
word_switch_case(uint64 word, char first_letter)
{
	uint64 from_first = word + EVERY_BYTE(0x80 - first_letter);
	uint64 past_last = from_first - EVERY_BYTE(26);

	return word ^ (from_first & ~past_last & EVERY_BYTE(0x80)) >> 2;
}

/* Copy a run of ASCII likewise, possibly onto itself. */
static pg_attribute_always_inline void
bytes_switch_case(char *to, Bytes from, char first_letter)
{
	uint64 word;

	if (from.size < 8)
	{
		for (Size i = 0; i < from.size; i++)
			to[i] = (char) word_switch_case(from.data[i], first_letter);
		return;
	}
	for (Size i = 0; i + 8 < from.size; i += 8)
	{
		word = word_switch_case(load_word(from.data + i), first_letter);
		memcpy(to + i, &word, 8);
	}
	word = word_switch_case(load_word(from.data + from.size - 8), first_letter);
	memcpy(to + from.size - 8, &word, 8);
}

#endif /* SKEWJOIN_EXPR_TEXT_H */
