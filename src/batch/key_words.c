/*
 * key_words.c
 *		What differs between the kinds of key: a value's word, and equality.
 */
#include "postgres.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "miscadmin.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/uuid.h"

#include "batch/bytes.h"
#include "batch/decimal.h"
#include "batch/key_words.h"
#include "batch/selection.h"

/* Exact, the word of no string or numeric, and an unlikely integer. */
#define NULL_WORD UINT64CONST(0xFE5A3C96D1B487FF)

/* The word of a string this short is the string itself, with a short varlena header. */
#define MAX_PACKED_LENGTH 7

#define COVERING_WORDS 4
#define MAX_COVERED_LENGTH (COVERING_WORDS * WORD_SIZE)

/* End one value's use of the scratch context.  Such values may each take long. */
static void
leave_scratch(KeyHasher *hasher, MemoryContext caller)
{
	MemoryContextSwitchTo(caller);
	MemoryContextReset(hasher->scratch);
	CHECK_FOR_INTERRUPTS();
}

/* The word for a value that is known only by its hash. */
static pg_attribute_always_inline uint64
inexact_word(uint64 hash)
{
	return hash & ~KEY_WORD_IS_EXACT;
}

/* One step of a digest.  The final hash supplies the avalanche. */
static pg_attribute_always_inline uint64
mix_in(uint64 digest, uint64 word)
{
	digest = (digest ^ word) * XXH_PRIME64_1;
	return digest ^ digest >> 32;
}

/*
 * A string of 8 to MAX_COVERED_LENGTH bytes is covered by its last word and
 * by those that end at 8, 16 and 24, as far as it goes.
 */
static pg_attribute_always_inline uint64
covering_word(Bytes bytes, Size index)
{
	return load_word(bytes.data + Min(index * WORD_SIZE, bytes.size - WORD_SIZE));
}

/* "size" counts a short header, and "tail" is the eight bytes before the string's end. */
static pg_attribute_always_inline uint64
packed_word(uint64 size, uint64 tail)
{
	return (tail >> (-8 * size & 63) & ~(uint64) PG_UINT8_MAX) | size << 1 | KEY_WORD_IS_EXACT;
}

/* The word of any string up to MAX_COVERED_LENGTH, with no branch. */
static pg_attribute_always_inline uint64
covered_string_word(uint64 size, uint64 tail, uint64 first, uint64 second, uint64 third)
{
	uint64 digest =
		mix_in(mix_in(mix_in(mix_in(size * XXH_PRIME64_2, first), second), third), tail);
	uint64 if_packed = (int64) (size - VARHDRSZ_SHORT - MAX_PACKED_LENGTH - 1) >> 63;

	return (packed_word(size, tail) & if_packed) | (inexact_word(digest) & ~if_packed);
}

static pg_noinline uint64
hash_long_string(const char *data, Size length)
{
	return XXH3_64bits(data, length);
}

static pg_attribute_always_inline uint64
string_word(Bytes bytes)
{
	uint64 size = VARHDRSZ_SHORT + bytes.size;
	uint64 tail = load_word(bytes.data + bytes.size - WORD_SIZE);

	if (bytes.size > MAX_COVERED_LENGTH)
		return inexact_word(hash_long_string(bytes.data, bytes.size));
	if (bytes.size <= MAX_PACKED_LENGTH)
		return packed_word(size, tail);
	return covered_string_word(size, tail, covering_word(bytes, 0), covering_word(bytes, 1),
							   covering_word(bytes, 2));
}

static pg_noinline uint64
toasted_string_word(KeyHasher *hasher, Datum value, bool padded)
{
	MemoryContext caller = MemoryContextSwitchTo(hasher->scratch);
	Bytes bytes = {0};
	uint64 word;

	string_read(PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)), padded, &bytes);
	word = string_word(bytes);
	leave_scratch(hasher, caller);
	return word;
}

/*
 * The usual strings, a pass at a time, so that all but the loads vectorizes.
 * Fails if any has a long header, or trailing blanks that do not count.
 */
static pg_attribute_always_inline bool
make_usual_string_words(const Datum *strings, Size count, bool padded, uint64 *restrict words)
{
	uint8 sizes[BATCH_ROWS];
	uint8 largest = measure_short_strings(strings, count, sizes);
	uint64 loaded[COVERING_WORDS][BATCH_ROWS];
	const uint64 *tails = loaded[COVERING_WORDS - 1];
	const uint64 *covering[COVERING_WORDS];

	if (largest == 0 || largest > VARHDRSZ_SHORT + MAX_COVERED_LENGTH)
		return false;
	load_covering_words(strings, sizes, count, VARHDRSZ_SHORT, largest, COVERING_WORDS, loaded,
						covering);
	if (padded && any_ends_in_blank(tails, count))
		return false;
	if (largest <= VARHDRSZ_SHORT + MAX_PACKED_LENGTH)
	{
		for (Size i = 0; i < count; i++)
			words[i] = packed_word(sizes[i], tails[i]);
		return true;
	}
	for (Size i = 0; i < count; i++)
		words[i] =
			covered_string_word(sizes[i], tails[i], covering[0][i], covering[1][i], covering[2][i]);
	return true;
}

static pg_attribute_always_inline void
make_string_words(KeyHasher *hasher, KeyColumn *column, const RowIndex *rows, int nrows)
{
	bool padded = column->kind == KEY_PADDED;
	Datum room[BATCH_ROWS];
	const Datum *strings = pack_values(column->vector.values, rows, nrows, room);
	uint64 packed_words[BATCH_ROWS];
	uint64 *words = strings == room ? packed_words : column->word_buffer;
	uint64 in_all = KEY_WORD_IS_EXACT;

	if (backoff_is_resting(&column->usual_strings) ||
		!backoff_note(&column->usual_strings,
					  make_usual_string_words(strings, nrows, padded, words)))
	{
		for (int i = 0; i < nrows; i++)
		{
			Bytes bytes;

			words[i] = likely(string_read(strings[i], padded, &bytes))
						   ? string_word(bytes)
						   : toasted_string_word(hasher, strings[i], padded);
		}
	}
	for (int i = 0; i < nrows; i++)
		in_all &= words[i];
	column->exact = in_all != 0;
	for (int i = 0; words == packed_words && i < nrows; i++)
		column->word_buffer[rows[i]] = words[i];
}

static pg_attribute_always_inline uint64
uuid_word(const char *uuid)
{
	return inexact_word(XXH3_mix16B((const uint8 *) uuid, XXH3_kSecret, 0));
}

static pg_attribute_always_inline uint64
float_word(Datum value, int length)
{
	float8 number = length == sizeof(float4) ? DatumGetFloat4(value) : DatumGetFloat8(value);

	/* Adding zero turns -0 into 0. */
	return Float8GetDatum(isnan(number) ? get_float8_nan() : number + 0.0);
}

static pg_attribute_always_inline uint64
decimal_word(Datum unboxed)
{
	int64 value = decimal_value(unboxed);
	int scale = decimal_scale(unboxed);

	for (; scale > 0 && value % 10 == 0; scale--)
		value /= 10;
	return (uint64) value << (64 - DECIMAL_VALUE_BITS) | (uint32) (2 * scale) | KEY_WORD_IS_EXACT;
}

/* A numeric that is no decimal as it stands may still equal one. */
static pg_noinline uint64
large_numeric_word(KeyHasher *hasher, Datum numeric)
{
	MemoryContext caller = MemoryContextSwitchTo(hasher->scratch);
	Datum trimmed = decimal_unbox(DirectFunctionCall1(numeric_trim_scale, numeric));
	uint64 word = decimal_is_unboxed(trimmed)
					  ? decimal_word(trimmed)
					  : inexact_word(DirectFunctionCall2(hash_numeric_extended, trimmed, 0));

	leave_scratch(hasher, caller);
	return word;
}

static void
make_numeric_words(KeyHasher *hasher, KeyColumn *column, const RowIndex *rows, int nrows)
{
	uint64 *words = column->word_buffer;

	decimals_unbox(column->vector.values, rows, nrows, (Datum *) words);
	for (int i = 0; i < nrows; i++)
	{
		uint64 *word = &words[rows[i]];

		if (likely(decimal_is_unboxed(*word)))
			*word = decimal_word(*word);
		else
		{
			*word = large_numeric_word(hasher, *word);
			column->exact &= (*word & KEY_WORD_IS_EXACT) != 0;
		}
	}
}

static uint64
other_word(KeyHasher *hasher, KeyColumn *column, Datum value)
{
	MemoryContext caller = MemoryContextSwitchTo(hasher->scratch);
	uint32 hash = DatumGetUInt32(FunctionCall1Coll(&column->hash, column->collation, value));

	leave_scratch(hasher, caller);
	return inexact_word((uint64) hash << 1);
}

PER_PROCESSOR static void
make_integer_words(KeyColumn *column, int nrows)
{
	const Datum *values = column->vector.values;
	const uint8 *nulls = (const uint8 *) column->vector.nulls;
	uint64 *restrict words = column->word_buffer;

	if (nulls == NULL)
	{
		column->words = (const uint64 *) values;
		return;
	}
	for (int i = 0; i < nrows; i++)
		words[i] = values[i] ^ ((values[i] ^ NULL_WORD) & -(uint64) nulls[i]);
}

PER_PROCESSOR void
key_make_words(KeyHasher *hasher, KeyColumn *column, int nrows)
{
	const Datum *values = column->vector.values;
	uint64 *words = column->word_buffer;
	const RowIndex *rows = all_rows;
	RowIndex not_null[BATCH_ROWS];

	column->words = words;
	column->exact = column->kind != KEY_UUID && column->kind != KEY_OTHER;
	if (column->kind != KEY_INTEGER && column->vector.nulls != NULL)
	{
		for (int i = 0; i < nrows; i++)
			words[i] = NULL_WORD;
		nrows = key_select_not_null(&column->vector, 1, nrows, not_null);
		rows = not_null;
	}

	switch (column->kind)
	{
		case KEY_INTEGER:
			make_integer_words(column, nrows);
			break;
		case KEY_FLOAT:
			for (int i = 0; i < nrows; i++)
				words[rows[i]] = float_word(values[rows[i]], column->type.length);
			break;
		case KEY_BYTES:
		case KEY_PADDED:
			if (nrows > 0)
				make_string_words(hasher, column, rows, nrows);
			break;
		case KEY_UUID:
			for (int i = 0; i < nrows; i++)
				words[rows[i]] = uuid_word(DatumGetPointer(values[rows[i]]));
			break;
		case KEY_NUMERIC:
			make_numeric_words(hasher, column, rows, nrows);
			break;
		case KEY_OTHER:
			for (int i = 0; i < nrows; i++)
				words[rows[i]] = other_word(hasher, column, values[rows[i]]);
			break;
	}
}

static pg_noinline bool
call_equal(KeyHasher *hasher, KeyColumn *column, Datum value, Datum stored)
{
	MemoryContext caller = MemoryContextSwitchTo(hasher->scratch);
	bool equal = DatumGetBool(FunctionCall2Coll(&column->equal, column->collation, value, stored));

	leave_scratch(hasher, caller);
	return equal;
}

/* For strings whose words are digests, and equal: they seldom differ. */
static pg_attribute_always_inline bool
long_bytes_equal(Bytes a, Bytes b)
{
	uint64 difference = 0;

	if (unlikely(a.size != b.size))
		return false;
	if (unlikely(a.size <= MAX_PACKED_LENGTH || a.size > MAX_COVERED_LENGTH))
		return memcmp(a.data, b.data, a.size) == 0;
	UNROLL
	for (int i = 0; i < COVERING_WORDS; i++)
		difference |= covering_word(a, i) ^ covering_word((Bytes){b.data, a.size}, i);
	return difference == 0;
}

static pg_attribute_always_inline bool
values_equal(KeyHasher *hasher, KeyColumn *column, KeyKind kind, Datum value, Datum stored)
{
	Bytes a;
	Bytes b;

	if (kind == KEY_INTEGER)
		return value == stored;
	if (kind == KEY_UUID)
		return memcmp(DatumGetPointer(value), DatumGetPointer(stored), UUID_LEN) == 0;
	if ((kind == KEY_BYTES || kind == KEY_PADDED) &&
		likely(string_read(value, kind == KEY_PADDED, &a) &&
			   string_read(stored, kind == KEY_PADDED, &b)))
		return long_bytes_equal(a, b);
	return call_equal(hasher, column, value, stored);
}

static pg_attribute_always_inline bool
rows_equal(KeyHasher *hasher, KeyColumn *column, KeyKind kind, const Datum *stored,
		   const uint32 *ids, const RowIndex *rows, int nrows)
{
	const Datum *values = column->vector.values;

	for (int i = 0; i < nrows; i++)
	{
		if (unlikely(!values_equal(hasher, column, kind, values[rows[i]], stored[ids[rows[i]]])))
			return false;
	}
	return true;
}

bool
key_values_equal(KeyHasher *hasher, int column, const Datum *stored, const uint32 *ids,
				 const RowIndex *rows, int nrows)
{
	KeyColumn *key = &hasher->columns[column];

	switch (key->kind)
	{
		case KEY_BYTES:
			return rows_equal(hasher, key, KEY_BYTES, stored, ids, rows, nrows);
		case KEY_UUID:
			return rows_equal(hasher, key, KEY_UUID, stored, ids, rows, nrows);
		default:
			return rows_equal(hasher, key, key->kind, stored, ids, rows, nrows);
	}
}
