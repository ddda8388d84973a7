/*
 * twins.c
 *		Find the rows of a batch that hold the very same Datums as an earlier one.
 *
 * Each step is a plain loop with no branch and no load that waits for a store,
 * so the search costs less than hashing one string a row.
 */
#include "postgres.h"

#include "batch/twins.h"

#define SLOT_BITS 13

static pg_attribute_always_inline Datum
value_or_zero(Vector column, Size row)
{
	return column.nulls != NULL
			   ? column.values[row] & (((const uint8 *) column.nulls)[row] - (Datum) 1)
			   : column.values[row];
}

static pg_attribute_always_inline void
add_to_hashes(Vector column, Size nrows, uint64 *restrict hashes)
{
	for (Size row = 0; row < nrows; row++)
	{
		uint64 hash = (hashes[row] + value_or_zero(column, row)) * HASH_MULTIPLIER;

		hashes[row] = hash ^ hash >> 32;
	}
}

static pg_attribute_always_inline void
check_twins(Vector column, Size nrows, RowIndex *restrict twins)
{
	UNROLL
	for (Size row = 0; row < nrows; row++)
	{
		RowIndex twin = twins[row];
		Datum difference = (value_or_zero(column, row) ^ value_or_zero(column, twin)) |
						   (vector_is_null(column, (int) row) ^ vector_is_null(column, twin));

		if (unlikely(difference != 0))
			twins[row] = row;
	}
}

PER_PROCESSOR void
find_twins(const Vector *columns, int ncolumns, int nrows, RowIndex *restrict twins)
{
	RowIndex slots[1 << SLOT_BITS]; /* only those that are written are read */
	uint64 hashes[BATCH_ROWS];

	memset(hashes, 0, sizeof(uint64) * nrows);
	for (const Vector *column = columns; column < columns + ncolumns; column++)
	{
		if (column->nulls != NULL)
			add_to_hashes(*column, nrows, hashes);
		else
			add_to_hashes((Vector){column->values}, nrows, hashes);
	}
	for (int row = 0; row < nrows; row++)
		twins[row] = hashes[row] >> (64 - SLOT_BITS);
	UNROLL
	for (int row = nrows - 1; row >= 0; row--)
		slots[twins[row]] = row;
	UNROLL
	for (int row = 0; row < nrows; row++)
		twins[row] = slots[twins[row]];
	for (const Vector *column = columns; column < columns + ncolumns; column++)
	{
		if (column->nulls != NULL)
			check_twins(*column, nrows, twins);
		else
			check_twins((Vector){column->values}, nrows, twins);
	}
}
