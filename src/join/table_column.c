/*
 * table_column.c
 *		A column of a join's table, in as few bytes a row as its values allow.
 *
 * The store that the rows come from knows the range of each column.  So a
 * by-value column holds differences from its least value, and one whose values
 * are all in a dictionary holds their codes.  Any other holds pointers.
 */
#include "postgres.h"

#include "join/table_column.h"

static int
width_for(const ColumnSummary *summary)
{
	uint64 span = summary->min < summary->max ? (uint64) summary->max - (uint64) summary->min : 0;

	if (summary->has_copies || span > PG_UINT32_MAX)
		return sizeof(uint64);
	if (span > PG_UINT16_MAX)
		return sizeof(uint32);
	return span > PG_UINT8_MAX ? sizeof(uint16) : sizeof(uint8);
}

Size
table_column_size(const ColumnSummary *summary, Size nrows)
{
	return MAXALIGN((width_for(summary) + summary->has_nulls * sizeof(bool)) * (nrows + 1));
}

char *
table_column_place(TableColumn *column, const ColumnSummary *summary, const Dictionary *dictionary,
				   Size nrows, char *start)
{
	bool has_codes = dictionary != NULL && !summary->has_copies && summary->min <= summary->max;

	column->width = width_for(summary);
	column->shift = has_codes ? DICTIONARY_CODE_SHIFT : 0;
	column->base = has_codes ? dictionary_value(dictionary, summary->min) : (uint64) summary->min;
	column->data = start;
	column->nulls = summary->has_nulls ? (bool *) start + column->width * (nrows + 1) : NULL;
	column->has_copies = summary->has_copies;
	column->dictionary = dictionary;
	return start + table_column_size(summary, nrows);
}

static pg_attribute_always_inline void
scatter_entries(const TableColumn *column, Size width, const Datum *values, const uint32 *rows,
				int nrows)
{
	char *restrict data = column->data;
	uint64 base = column->base;
	int shift = column->shift;

	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		uint64 entry = (values[i] - base) >> shift;

		memcpy(data + rows[i] * width, &entry, width);
	}
}

PER_PROCESSOR void
table_column_scatter(TableColumn *column, Vector vector, const uint32 *rows, int nrows,
					 Arena *copies)
{
	bool *restrict nulls = column->nulls;
	const Datum *values = vector.values;
	Datum pointers[BATCH_ROWS];

	for (int i = 0; nulls != NULL && i < nrows; i++)
		nulls[rows[i]] = vector_is_null(vector, i);
	if (column->has_copies)
	{
		for (int i = 0; i < nrows; i++)
			pointers[i] =
				vector_is_null(vector, i) || dictionary_holds(column->dictionary, values[i])
					? values[i]
					: arena_copy(copies, values[i], column->type.length);
		values = pointers;
	}
	if (column->width == 8)
		scatter_entries(column, 8, values, rows, nrows);
	else if (column->width == 4)
		scatter_entries(column, 4, values, rows, nrows);
	else if (column->width == 2)
		scatter_entries(column, 2, values, rows, nrows);
	else
		scatter_entries(column, 1, values, rows, nrows);
}

static pg_attribute_always_inline void
gather_entries(const TableColumn *column, Size width, const uint32 *rows, int nrows,
			   Datum *restrict values)
{
	const char *data = column->data;
	uint64 base = column->base;
	int shift = column->shift;

	UNROLL
	for (int i = 0; i < nrows; i++)
		values[i] = base + (load_unsigned(data + rows[i] * width, width) << shift);
}

PER_PROCESSOR Vector
table_column_gather(const TableColumn *column, const uint32 *rows, int nrows, VectorBuffer *into)
{
	const bool *nulls = column->nulls;

	if (column->width == 8)
		gather_entries(column, 8, rows, nrows, into->values);
	else if (column->width == 4)
		gather_entries(column, 4, rows, nrows, into->values);
	else if (column->width == 2)
		gather_entries(column, 2, rows, nrows, into->values);
	else
		gather_entries(column, 1, rows, nrows, into->values);
	if (nulls == NULL)
		return (Vector){into->values, NULL};
	UNROLL
	for (int i = 0; i < nrows; i++)
		into->nulls[i] = nulls[rows[i]];
	return (Vector){into->values, into->nulls};
}
