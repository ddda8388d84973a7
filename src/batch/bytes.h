/*
 * bytes.h
 *		Strings as plain runs of bytes, read where they lie.
 */
#ifndef SKEWJOIN_BYTES_H
#define SKEWJOIN_BYTES_H

#include "batch/batch.h"

#define WORD_SIZE sizeof(uint64)

typedef struct Bytes
{
	const char *data;
	Size size;
} Bytes;

/* From a varlena's first byte: its size if that is all of the header, and otherwise 0. */
static pg_attribute_always_inline uint32
short_varlena_size(uint32 first_byte)
{
	return first_byte >> 1 & -(first_byte & 1);
}

/* Of each value, the eight bytes that end at its offset.  See load_tail for why that is safe. */
static pg_attribute_always_inline void
load_words_before(const Datum *values, const uint8 *offsets, Size count, uint64 *restrict words)
{
	UNROLL
	for (Size i = 0; i < count; i++)
		words[i] = load_word(DatumGetPointer(values[i]) + offsets[i] - sizeof(uint64));
}

/* The same for the eight that end at an offset, or at the value's size if that is less. */
static pg_attribute_always_inline void
load_words_up_to(const Datum *values, const uint8 *sizes, uint8 offset, Size count, uint64 *words)
{
	uint8 ends[BATCH_ROWS];

	for (Size i = 0; i < count; i++)
		ends[i] = Min(sizes[i], offset);
	load_words_before(values, ends, count, words);
}

/* Find each value's short_varlena_size.  Returns the largest, or 0 if any is 0. */
static pg_attribute_always_inline uint8
measure_short_strings(const Datum *values, Size count, uint8 *restrict sizes)
{
	uint8 smallest = PG_UINT8_MAX;
	uint8 largest = 0;

	UNROLL
	for (Size i = 0; i < count; i++)
		sizes[i] = *DatumGetPointer(values[i]);
	for (Size i = 0; i < count; i++)
	{
		uint8 size = short_varlena_size(sizes[i]);

		sizes[i] = size;
		smallest = Min(smallest, size);
		largest = Max(largest, size);
	}
	return smallest > 0 ? largest : 0;
}

/* "tails" are the last eight bytes of each value. */
static pg_attribute_always_inline bool
any_ends_in_blank(const uint64 *tails, Size count)
{
	uint64 nblank = 0;

	for (Size i = 0; i < count; i++)
		nblank += tails[i] >> 56 == ' ';
	return nblank > 0;
}

/* A padded string is read without its trailing blanks.  False if the string is toasted. */
static pg_attribute_always_inline bool
string_read(Datum datum, bool is_padded, Bytes *bytes)
{
	const char *value = DatumGetPointer(datum);

	if (likely(varlena_header_is_short(*value)))
		*bytes = (Bytes){VARDATA_1B(value), VARSIZE_1B(value) - VARHDRSZ_SHORT};
	else if (VARATT_IS_4B_U(value))
		*bytes = (Bytes){VARDATA_4B(value), VARSIZE_4B(value) - VARHDRSZ};
	else
		return false;
	while (is_padded && bytes->size > 0 && bytes->data[bytes->size - 1] == ' ')
		bytes->size--;
	return true;
}

#endif /* SKEWJOIN_BYTES_H */
