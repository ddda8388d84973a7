/*
 * block.c
 *		A few rows, packed column by column, as they are kept in memory or on disk.
 *
 * A column is stored as signed differences from one base, each in as few whole
 * bytes as the largest needs.  By-reference values follow the last column, and
 * their Datums are stored as offsets, in the same way.  Where all are as short
 * as most numerics and codes, they take the offsets' place instead.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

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
	bool has_nulls;
	bool is_inline;
} PackedColumn;

static pg_attribute_always_inline Size
padded_size(Datum datum, int length)
{
	const char *value = DatumGetPointer(datum);

	if (length > 0)
		return MAXALIGN(length);
	if (length == -1 && VARATT_IS_1B(value))
		return VARSIZE_ANY(value);
	return value_size(value, length) + MAXIMUM_ALIGNOF - 1;
}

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
		if (!vector_is_null(vector, rows[i]))
			size += padded_size(vector.values[rows[i]], type.length);
	}
	return size;
}

static bool
has_offsets(const BlockColumn *column)
{
	return !column->type.byval && !column->is_inline;
}

static BlockHeader
fit_rows(const BlockColumn *columns, int ncolumns, int first, int nrows)
{
	int max_rows = COLUMN_BYTES_LIMIT / (Max(ncolumns, 1) * (int) (sizeof(Datum) + sizeof(bool)));
	Size bytes;

	nrows = Min(nrows, Min(max_rows + 1, BATCH_ROWS));
	for (;;)
	{
		bytes = 0;
		for (const BlockColumn *column = columns; column < columns + ncolumns; column++)
		{
			Vector rest = {column->values + first,
						   column->has_nulls ? column->nulls + first : NULL};

			if (has_offsets(column))
				bytes += values_size(rest, column->type, all_rows, nrows) + MAXIMUM_ALIGNOF;
		}
		if (bytes <= VALUE_BYTES_LIMIT || nrows == 1)
			break;
		nrows = (int) Max((Size) nrows * (VALUE_BYTES_LIMIT / 10 * 9) / bytes, 1);
	}
	if (bytes > MaxAllocSize - BLOCK_SIZE_LIMIT)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("row is too big for skewjoin: size %zu", bytes),
						errhint("Set skewjoin.enabled to off for this query.")));
	return (BlockHeader){.nrows = nrows, .value_bytes = (uint32) bytes};
}

/* Sets the column's base and width.  A NULL row takes the base, so that it widens nothing. */
static void
measure_integers(BlockColumn *column, int first, int nrows)
{
	Datum *values = column->values + first;
	uint64 base = values[0];
	uint64 bits = 0;

	if (column->block_has_nulls)
	{
		const bool *nulls = column->nulls + first;
		const bool *present = memchr(nulls, false, nrows);

		base = present != NULL ? values[present - nulls] : 0;
		for (int i = 0; i < nrows; i++)
			values[i] = nulls[i] ? base : values[i];
	}
	for (int i = 0; i < nrows; i++)
	{
		uint64 difference = values[i] - base;

		/* Leaves the top bit set at the position where the sign must be stored. */
		bits |= difference ^ (difference << 1);
	}
	column->base = base;
	column->width = bits == 0 ? 0 : pg_leftmost_one_pos64(bits) / 8 + 1;
}

static int
longest_inline_value(const Datum *values, int nrows)
{
	uint8 header = 0;

	for (int i = 0; i < nrows; i++)
		header = Max(header, (uint8) values[i]);
	return VARSIZE_1B(&header);
}

/* Copies by-reference values to "next", leaving their offsets from "start" in their place. */
static char *
pack_values(BlockColumn *column, int first, int nrows, const char *start, char *next)
{
	int length = column->type.length;
	Datum *values = column->values + first;
	const bool *nulls = column->block_has_nulls ? column->nulls + first : NULL;

	for (int i = 0; i < nrows; i++)
	{
		const char *value = DatumGetPointer(values[i]);
		Size size;

		if (nulls != NULL && nulls[i])
			continue;
		size = value_size(value, length);
		next = value_align(next, value, length);
		copy_bytes(next, value, size);
		values[i] = next - start;
		next += size;
	}
	return next;
}

/* Writes up to a word past the end. */
static void
pack_integers(const Datum *values, int nrows, uint64 base, Size width, char *to)
{
	for (int i = 0; i < nrows && width > 0; i++)
	{
		uint64 difference = values[i] - base;

		memcpy(to + i * width, &difference, sizeof(uint64));
	}
}

BlockHeader
block_write(Team *team, BlockColumn *columns, int ncolumns, int first, int nrows, BlockLink *chain)
{
	BlockHeader header = fit_rows(columns, ncolumns, first, nrows);
	Size position = sizeof(BlockHeader) + sizeof(PackedColumn) * ncolumns;
	Size values_start = position;
	Size values_length = header.value_bytes;
	PackedColumn *packed;
	char *block;
	char *next_value;

	nrows = (int) header.nrows;
	for (BlockColumn *column = columns; column < columns + ncolumns; column++)
	{
		column->block_has_nulls = column->has_nulls && memchr(column->nulls + first, true, nrows);
		column->base = 0;
		column->width = values_length <= PG_INT16_MAX ? sizeof(int16) : sizeof(int32);
		if (column->type.byval)
			measure_integers(column, first, nrows);
		else if (column->is_inline)
		{
			column->width = longest_inline_value(column->values + first, nrows);
			header.value_bytes += column->width * nrows;
		}
		values_start += (Size) (column->width + column->block_has_nulls) * nrows;
	}
	values_start = MAXALIGN(values_start + sizeof(uint64));

	header.next = *chain;
	chain->size = MAXALIGN(values_start + values_length);
	block = team_new_block(team, chain->size, &chain->ref);
	*(BlockHeader *) block = header;
	packed = (PackedColumn *) (block + sizeof(BlockHeader));
	next_value = block + values_start;
	for (BlockColumn *column = columns; column < columns + ncolumns; column++)
	{
		*packed++ = (PackedColumn){column->type.byval ? column->base : values_start, position,
								   column->width, column->block_has_nulls, column->is_inline};
		if (has_offsets(column))
			next_value = pack_values(column, first, nrows, block + values_start, next_value);
		pack_integers(column->values + first, nrows, column->base, column->width, block + position);
		position += (Size) column->width * nrows;
		if (column->block_has_nulls)
		{
			memcpy(block + position, column->nulls + first, nrows);
			position += nrows;
		}
	}
	return header;
}

bool
block_read(const BlockHeader *block, int column, ColumnType type, int first, int nrows,
		   Datum *restrict values, bool *nulls)
{
	PackedColumn packed = ((const PackedColumn *) (block + 1))[column];
	const char *start = (const char *) block + packed.start;
	uint64 base = packed.base + (type.byval ? 0 : PointerGetDatum(block));
	Size width = packed.width;

	if (packed.is_inline)
	{
		for (int i = 0; i < nrows; i++)
			values[i] = PointerGetDatum(start + (first + i) * width);
	}
	else if (width == 0)
	{
		for (int i = 0; i < nrows; i++)
			values[i] = base;
	}
	else
	{
		/* Load the word that ends with the difference, and shift the rest out. */
		const char *word = start + (first + 1) * width - sizeof(int64);
		int shift = 64 - 8 * packed.width;

		for (int i = 0; i < nrows; i++)
		{
			int64 bits;

			memcpy(&bits, word + i * width, sizeof(int64));
			values[i] = base + (bits >> shift);
		}
	}
	if (packed.has_nulls)
		memcpy(nulls, start + width * block->nrows + first, nrows);
	return packed.has_nulls;
}
