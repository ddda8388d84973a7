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

/*
 * Load the words that cover values of up to "largest" bytes, past their first
 * "skipped".  Each ends eight bytes after the one before, or else with the
 * value, as the last always does.  Those that are the same share their room.
 */
static pg_attribute_always_inline void
load_covering_words(const Datum *values, const uint8 *sizes, Size count, uint8 skipped,
					uint8 largest, Size nwords, uint64 (*room)[BATCH_ROWS], const uint64 **words)
{
	load_words_before(values, sizes, count, room[nwords - 1]);
	for (Size n = 0; n < nwords; n++)
	{
		uint8 end = skipped + (n + 1) * WORD_SIZE;
		uint8 ends[BATCH_ROWS];

		words[n] = room[nwords - 1];
		if (end >= largest)
			continue;
		for (Size i = 0; i < count; i++)
			ends[i] = Min(sizes[i], end);
		load_words_before(values, ends, count, room[n]);
		words[n] = room[n];
	}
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
