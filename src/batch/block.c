/*
 * block.c
 *		A few rows, packed column by column, as they are kept in memory or on disk.
 *
 * A column is stored as differences from its least value, each in as few whole
 * bytes as the largest needs.  A by-reference value is stored as its code in a
 * dictionary, or as the offset of a copy that follows the last column.  Where
 * all are as short as most numerics, they take the offsets' place instead.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "batch/arena.h"
#include "batch/block.h"

/* Small enough for two-byte offsets. */
#define VALUE_BYTES_LIMIT 30000
#define COLUMN_BYTES_LIMIT 30000

typedef struct PackedColumn
{
	uint64 base;
	uint32 start; /* of the differences; the NULL flags, if any, follow them */
	uint8 width;
	uint8 form;
	bool has_nulls;
} PackedColumn;

Size
values_size(Vector vector, ColumnType type, const RowIndex *rows, int nrows)
{
	Size size = 0;

	if (type.byval)
		return 0;
	if (type.length > 0)
		return MAXALIGN(type.length) * nrows;
	for (int i = 0; i < nrows; i++)
	{
		const char *value = DatumGetPointer(vector.values[rows[i]]);

		if (!vector_is_null(vector, rows[i]))
			size += value_size(value, type.length) +
					(value_must_align(value, type.length) ? MAXIMUM_ALIGNOF - 1 : 0);
	}
	return size;
}

static inline uint32
locator_size(Datum locator)
{
	return (uint32) locator >> 1;
}

/* As values_size, with room to align the first. */
static pg_attribute_always_inline Size
copies_size(const BlockColumn *column, int first, int nrows)
{
	const Datum *locators = column->values + first;
	Size size = MAXIMUM_ALIGNOF;

	if (column->type.length > 0)
		return size + MAXALIGN(column->type.length) * nrows;
	for (int i = 0; i < nrows; i++)
		size += locator_size(locators[i]) + (-(locators[i] & 1) & (MAXIMUM_ALIGNOF - 1));
	return size;
}

static pg_attribute_always_inline BlockHeader
fit_rows(const BlockColumn *columns, int ncolumns, int first, int nrows)
{
	int max_rows = COLUMN_BYTES_LIMIT / (Max(ncolumns, 1) * (int) (sizeof(Datum) + sizeof(bool)));

	nrows = Min(nrows, Min(max_rows + 1, BATCH_ROWS));
	for (;;)
	{
		Size bytes = 0;

		for (const BlockColumn *column = columns; column < columns + ncolumns; column++)
			bytes += column->form == FORM_COPIES ? copies_size(column, first, nrows) : 0;
		if (bytes <= VALUE_BYTES_LIMIT || nrows == 1)
			return (BlockHeader){.nrows = nrows, .value_bytes = (uint32) bytes};
		nrows = (int) Max((Size) nrows * (VALUE_BYTES_LIMIT / 10 * 9) / bytes, 1);
	}
}

/* Sets the column's base and width.  A NULL row takes another's value, so as to widen nothing. */
static pg_attribute_always_inline void
measure_integers(BlockColumn *column, int first, int nrows)
{
	int64 *restrict values = (int64 *) column->values + first;
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;

	if (column->block_has_nulls)
	{
		const uint8 *nulls = (const uint8 *) column->nulls + first;
		const uint8 *present = memchr(nulls, false, nrows);
		int64 filler;

		if (present == NULL)
			return;
		filler = values[present - nulls];
		for (int i = 0; i < nrows; i++)
			values[i] ^= (values[i] ^ filler) & -(int64) nulls[i];
	}
	for (int i = 0; i < nrows; i++)
	{
		min = Min(min, values[i]);
		max = Max(max, values[i]);
	}
	column->summary.min = Min(column->summary.min, min);
	column->summary.max = Max(column->summary.max, max);
	column->base = min;
	if (min < max)
		column->width = pg_leftmost_one_pos64((uint64) max - (uint64) min) / 8 + 1;
}

static pg_attribute_always_inline int
longest_inline_value(const Datum *values, int nrows)
{
	uint8 header = 0;

	for (int i = 0; i < nrows; i++)
		header = Max(header, (uint8) values[i]);
	return VARSIZE_1B(&header);
}

/* Moves copies to "next", leaving their offsets from "start" in their locators' place. */
static pg_attribute_always_inline char *
pack_copies(Datum *restrict locators, int nrows, const char *copies, const char *start, char *next)
{
	for (int i = 0; i < nrows; i++)
	{
		const char *copy = copies + (locators[i] >> 32);
		Size size = locator_size(locators[i]);
		Size padding = -PointerGetDatum(next) & -(locators[i] & 1) & (MAXIMUM_ALIGNOF - 1);

		next += padding;
		if (likely(size <= COPY_STEP))
			memcpy(next, copy, COPY_STEP);
		else
			memcpy(next, copy, size);
		locators[i] = next - start;
		next += size;
	}
	return next;
}

/* Each difference is written as "step" bytes, which is at least its width. */
static pg_attribute_always_inline void
pack_in_steps(const Datum *values, Size nrows, uint64 base, Size width, Size step,
			  char *restrict to)
{
	for (Size i = 0; i < nrows; i++)
	{
		uint64 difference = values[i] - base;

		memcpy(to + i * width, &difference, step);
	}
}

/* Writes up to a word past the end. */
static pg_attribute_always_inline void
pack_integers(const Datum *values, int nrows, uint64 base, Size width, char *to)
{
	if (width == 1)
		pack_in_steps(values, nrows, base, 1, 1, to);
	else if (width == 2)
		pack_in_steps(values, nrows, base, 2, 2, to);
	else if (width == 4)
		pack_in_steps(values, nrows, base, 4, 4, to);
	else if (width > 0)
		pack_in_steps(values, nrows, base, width, sizeof(uint64), to);
}

PER_PROCESSOR BlockHeader
block_write(Team *team, BlockColumn *columns, int ncolumns, const char *copies, int first,
			int nrows, BlockLink *chain)
{
	BlockHeader header = fit_rows(columns, ncolumns, first, nrows);
	Size position = sizeof(BlockHeader) + sizeof(PackedColumn) * ncolumns;
	Size copies_start = position;
	Size copies_length = header.value_bytes;
	PackedColumn *packed;
	char *block;
	char *next_copy;

	nrows = (int) header.nrows;
	for (BlockColumn *column = columns; column < columns + ncolumns; column++)
	{
		column->block_has_nulls = column->has_nulls && memchr(column->nulls + first, true, nrows);
		column->summary.has_nulls |= column->block_has_nulls;
		column->summary.has_copies |= column->form >= FORM_INLINE;
		column->base = 0;
		column->width = 0;
		if (column->form == FORM_COPIES)
			column->width = copies_length <= PG_UINT16_MAX ? sizeof(uint16) : sizeof(uint32);
		else if (column->form == FORM_INLINE)
		{
			column->width = longest_inline_value(column->values + first, nrows);
			header.value_bytes += column->width * nrows;
		}
		else
			measure_integers(column, first, nrows);
		copies_start += (Size) (column->width + column->block_has_nulls) * nrows;
	}
	copies_start = MAXALIGN(copies_start + sizeof(uint64));

	header.next = *chain;
	chain->size = MAXALIGN(copies_start + copies_length + (copies_length > 0 ? COPY_STEP : 0));
	block = team_new_block(team, chain->size, &chain->ref);
	*(BlockHeader *) block = header;
	packed = (PackedColumn *) (block + sizeof(BlockHeader));
	next_copy = block + copies_start;
	for (BlockColumn *column = columns; column < columns + ncolumns; column++)
	{
		Datum *values = column->values + first;

		*packed++ = (PackedColumn){column->form == FORM_COPIES ? copies_start : column->base,
								   position, column->width, column->form, column->block_has_nulls};
		if (column->form == FORM_COPIES)
			next_copy = pack_copies(values, nrows, copies, block + copies_start, next_copy);
		pack_integers(values, nrows, column->base, column->width, block + position);
		position += (Size) column->width * nrows;
		if (column->block_has_nulls)
		{
			memcpy(block + position, column->nulls + first, nrows);
			position += nrows;
		}
	}
	return header;
}

/* Each difference is read as "step" bytes, which is at least its width. */
static pg_attribute_always_inline void
unpack_in_steps(const char *from, Size nrows, uint64 base, int shift, Size width, Size step,
				Datum *restrict values)
{
	uint64 mask = PG_UINT64_MAX >> (64 - 8 * width);

	for (Size i = 0; i < nrows; i++)
		values[i] = base + ((load_unsigned(from + i * width, step) & mask) << shift);
}

PER_PROCESSOR bool
block_read(const BlockHeader *block, int column, const Dictionary *dictionary, int first, int nrows,
		   Datum *restrict values, bool *nulls)
{
	PackedColumn packed = ((const PackedColumn *) (block + 1))[column];
	const char *start = (const char *) block + packed.start;
	Size width = packed.width;
	const char *from = start + first * width;
	int shift = packed.form == FORM_CODES ? DICTIONARY_CODE_SHIFT : 0;
	uint64 base = packed.base;

	if (packed.form == FORM_CODES)
		base = dictionary_value(dictionary, base);
	else if (packed.form != FORM_BY_VALUE)
		base += PointerGetDatum(packed.form == FORM_INLINE ? from : (const char *) block);

	if (packed.form == FORM_INLINE || width == 0)
	{
		for (int i = 0; i < nrows; i++, base += width)
			values[i] = base;
	}
	else if (width == 1)
		unpack_in_steps(from, nrows, base, shift, 1, 1, values);
	else if (width == 2)
		unpack_in_steps(from, nrows, base, shift, 2, 2, values);
	else if (width == 4)
		unpack_in_steps(from, nrows, base, shift, 4, 4, values);
	else
		unpack_in_steps(from, nrows, base, shift, width, sizeof(uint64), values);
	if (packed.has_nulls)
		memcpy(nulls, start + width * block->nrows + first, nrows);
	return packed.has_nulls;
}
