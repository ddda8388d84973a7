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

/* Exact, the word of no string or numeric, and an unlikely integer. */
#define NULL_WORD UINT64CONST(0xFE5A3C96D1B487FF)

/* The word of a string this short is the string itself, with a short varlena header. */
#define MAX_PACKED_LENGTH 7

#define MAX_COVERED_LENGTH 32

/* End one value's use of the scratch context.  Such values may each take long. */
static void
leave_scratch(KeyHasher *hasher, MemoryContext caller)
{
	MemoryContextSwitchTo(caller);
	MemoryContextReset(hasher->scratch);
	CHECK_FOR_INTERRUPTS();
}

static pg_attribute_always_inline uint64
packed_word(Bytes bytes)
{
	Size size = bytes.size + VARHDRSZ_SHORT;
	uint64 word = load_tail(bytes.data + bytes.size, size) & ~(uint64) PG_UINT8_MAX;

	return word | size << 1 | KEY_WORD_IS_EXACT;
}

/* The word for a value that is known only by its hash. */
static pg_attribute_always_inline uint64
inexact_word(uint64 hash)
{
	return hash & ~KEY_WORD_IS_EXACT;
}

/* Four loads, which may overlap, cover a string of 8 to MAX_COVERED_LENGTH bytes with no branch. */
static pg_attribute_always_inline uint64
covering_word(Bytes bytes, int index)
{
	Size last = bytes.size - 8;
	Size offsets[] = {0, Min(last, 8), last - Min(last, 8), last};

	return load_word(bytes.data + offsets[index]);
}

/* XXH3's mixing step.  The final hash supplies the avalanche. */
static pg_attribute_always_inline uint64
mix_pair(uint64 first, uint64 second, int index)
{
	uint64 pair[2] = {first, second};

	return XXH3_mix16B((const uint8 *) pair, XXH3_kSecret + index * sizeof(pair), 0);
}

static pg_noinline uint64
hash_long_string(const char *data, Size length)
{
	return XXH3_64bits(data, length);
}

static pg_attribute_always_inline uint64
digest_word(Bytes bytes)
{
	if (unlikely(bytes.size > MAX_COVERED_LENGTH))
		return inexact_word(hash_long_string(bytes.data, bytes.size));
	return inexact_word(mix_pair(covering_word(bytes, 0), covering_word(bytes, 1), 0) +
						mix_pair(covering_word(bytes, 2), covering_word(bytes, 3), 1) +
						2 * bytes.size);
}

static pg_noinline uint64
toasted_string_word(KeyHasher *hasher, Datum value, bool padded)
{
	MemoryContext caller = MemoryContextSwitchTo(hasher->scratch);
	Bytes bytes = {0};
	uint64 word;

	string_read(PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)), padded, &bytes);
	word = bytes.size <= MAX_PACKED_LENGTH ? packed_word(bytes) : digest_word(bytes);
	leave_scratch(hasher, caller);
	return word;
}

/* Load the strings that are their own words, and list the rows of the others. */
static pg_attribute_always_inline int
load_packed_strings(KeyColumn *column, const RowIndex *rows, int nrows, RowIndex *others)
{
	static const uint8 size_by_header[PG_UINT8_MAX + 1] = {
		[3] = 1, [5] = 2, [7] = 3, [9] = 4, [11] = 5, [13] = 6, [15] = 7, [17] = 8};
	const Datum *values = column->vector.values;
	uint64 *words = column->word_buffer;
	Size nothers = 0;

	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		RowIndex row = rows[i];
		const char *value = DatumGetPointer(values[row]);
		Size size = size_by_header[(uint8) *value];

		words[row] = load_tail(value + size, size);
		others[nothers] = row;
		nothers += size == 0;
	}
	return (int) nothers;
}

/*
 * A branch between short and long strings would often be mispredicted, so the
 * short ones get a pass of their own, unless the last batch had few.
 */
static pg_attribute_always_inline void
make_string_words(KeyHasher *hasher, KeyColumn *column, const RowIndex *rows, int nrows,
				  bool padded)
{
	const Datum *values = column->vector.values;
	uint64 *words = column->word_buffer;
	RowIndex others[BATCH_ROWS];
	int nleft = nrows;
	int nlong;

	if (!padded && !column->mostly_long)
	{
		nleft = load_packed_strings(column, rows, nrows, others);
		rows = others;
	}
	nlong = nleft;
	for (int i = 0; i < nleft; i++)
	{
		RowIndex row = rows[i];
		Bytes bytes;

		if (unlikely(!string_read(values[row], padded, &bytes)))
			words[row] = toasted_string_word(hasher, values[row], padded);
		else if (likely(bytes.size > MAX_PACKED_LENGTH))
			words[row] = digest_word(bytes);
		else
		{
			words[row] = packed_word(bytes);
			nlong--;
		}
	}
	column->exact = nlong == 0;
	column->mostly_long = nlong > nrows - nrows / 16;
}

static pg_attribute_always_inline uint64
uuid_word(const char *uuid)
{
	return inexact_word(mix_pair(load_word(uuid), load_word(uuid + 8), 0));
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
			make_string_words(hasher, column, rows, nrows, false);
			break;
		case KEY_PADDED:
			make_string_words(hasher, column, rows, nrows, true);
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

static pg_attribute_always_inline bool
bytes_equal(Bytes a, Bytes b)
{
	uint64 difference = 0;

	if (unlikely(a.size != b.size))
		return false;
	if (unlikely(a.size <= MAX_PACKED_LENGTH || a.size > MAX_COVERED_LENGTH))
		return memcmp(a.data, b.data, a.size) == 0;
	UNROLL
	for (int i = 0; i < 4; i++)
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
		return bytes_equal(a, b);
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
