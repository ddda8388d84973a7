/*
 * table.c
 *		A participant's private table of build rows, grouped by key.
 *
 * There are no chains: a key's rows are one range of plain column arrays, so a
 * hot key costs no more to find than any other.  Loading numbers the keys and
 * stores the rows as they come, which is all it takes if the keys are unique.
 * Otherwise a second pass puts each row in its key's range.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/table.h"

/* An array by key value is used if it is this small, or no larger than a hash table. */
#define SMALL_SPAN 65536

#define NULL_FLAG_SIZE sizeof(bool)
#define GROUPING_ROW_SIZE (2 * sizeof(uint32)) /* a row's key, and a key's first row */

JoinTable *
table_create(const JoinSpec *spec, const Bitmapset *columns, KeyHasher *hasher, Size extra_row_size)
{
	const JoinInputSpec *input = &spec->inputs[BUILD];
	JoinTable *table = palloc0(sizeof(JoinTable));

	table->spec = spec;
	table->context = CurrentMemoryContext;
	table->hasher = hasher;
	table->keys = keyset_create(hasher, false);
	table->columns = palloc0(sizeof(TableColumn) * input->ncolumns);
	table->row_size = GROUPING_ROW_SIZE + extra_row_size;
	table->value_copies = 1;
	for (int i = 0; i < input->ncolumns; i++)
	{
		ColumnType type = input->types[i];

		if (!bms_is_member(joined_column(spec, i), columns))
			continue;
		table->columns[i].width = type.byval ? type.length : (int) sizeof(Datum);
		table->row_size += table->columns[i].width + NULL_FLAG_SIZE;
		if (i < spec->nkeys && !type.byval)
			table->value_copies = 2;
	}
	arena_init(&table->values);
	return table;
}

void
table_extend_span(const JoinTable *table, TableExtent *extent, const Vector *keys,
				  const RowIndex *rows, int nrows)
{
	int64 min = extent->has_span ? extent->min_key : PG_INT64_MAX;
	int64 max = extent->has_span ? extent->max_key : PG_INT64_MIN;

	if (nrows == 0 || table->spec->nkeys != 1 || table->hasher->columns[0].kind != KEY_INTEGER)
		return;
	for (int i = 0; i < nrows; i++)
	{
		int64 key = (int64) keys[0].values[rows[i]];

		min = Min(min, key);
		max = Max(max, key);
	}
	extent->has_span = true;
	extent->min_key = min;
	extent->max_key = max;
}

/* The entries of an array by key value, or 0 if the keys are to be hashed. */
static uint64
dense_size(const JoinTable *table, TableExtent extent)
{
	uint64 span = (uint64) extent.max_key - (uint64) extent.min_key;
	uint64 limit = keyset_size_for(table->keys, extent.nrows) / sizeof(uint32);

	return extent.has_span && span < Max(limit, Min(SMALL_SPAN, 64 * (uint64) extent.nrows))
			   ? span + 1
			   : 0;
}

Size
table_size(const JoinTable *table, TableExtent extent)
{
	uint64 ndense;

	if (extent.nrows >= KEYSET_MAX_KEYS / 2)
		return SIZE_MAX / 2;
	ndense = dense_size(table, extent);
	return (ndense > 0 ? ndense * sizeof(uint32) : keyset_size_for(table->keys, extent.nrows)) +
		   extent.nrows * table->row_size + extent.value_bytes * table->value_copies;
}

StoreRange
table_split(const JoinTable *table, Store *store, StoreRange *rest, Size limit)
{
	double bytes_per_row = (double) rest->value_bytes / (double) rest->nrows;
	TableExtent extent = range_extent(*rest);
	Size for_values;

	if (table_size(table, extent) <= limit)
		return store_split(store, rest, rest->nrows, 0, SIZE_MAX);

	/* Find a number of average rows that fits; then the real ones may end the range sooner. */
	while (table_size(table, extent) > limit && extent.nrows > 1)
	{
		extent.nrows -= extent.nrows / 16 + 1;
		extent.value_bytes = (int64) ((double) extent.nrows * bytes_per_row);
	}
	extent.value_bytes = 0;
	for_values = limit - Min(table_size(table, extent), limit);
	return store_split(store, rest, extent.nrows, 0, for_values / table->value_copies);
}

static void
free_space(JoinTable *table)
{
	if (table->space != NULL)
		pfree(table->space);
	table->space = NULL;
	table->space_size = 0;
}

void
table_release(JoinTable *table)
{
	free_space(table);
	keyset_release(table->keys);
	arena_free(&table->values);
	table->retained = (TableExtent){0};
	table->nrows = table->nkeys = 0;
}

static void *
take_space(char **next, Size size)
{
	*next += MAXALIGN(size);
	return *next - MAXALIGN(size);
}

/* Make room for an extent.  Returns the arrays that GROUPING_ROW_SIZE stands for. */
static uint32 *
lay_out(JoinTable *table, TableExtent extent, Size limit)
{
	int ncolumns = table->spec->inputs[BUILD].ncolumns;
	TableExtent retained = {Max(table->retained.nrows, extent.nrows),
							Max(table->retained.value_bytes, extent.value_bytes)};
	Size nslots = extent.nrows + 2;
	Size size = MAXALIGN(GROUPING_ROW_SIZE * nslots);
	char *next;

	if (table_size(table, retained) > limit)
	{
		table_release(table);
		retained = extent;
	}
	table->retained = retained;
	table->dense_size = dense_size(table, extent);
	table->dense_min = extent.min_key;
	size += MAXALIGN(sizeof(uint32) * (table->dense_size + 1));
	for (int i = 0; i < ncolumns; i++)
	{
		if (table->columns[i].width > 0)
			size += MAXALIGN(table->columns[i].width * nslots) + MAXALIGN(NULL_FLAG_SIZE * nslots);
	}
	if (size > table->space_size)
	{
		free_space(table);
		table->space = MemoryContextAllocHuge(table->context, size);
		table->space_size = size;
	}

	next = table->space;
	for (TableColumn *column = table->columns; column < table->columns + ncolumns; column++)
	{
		if (column->width == 0)
			continue;
		column->data = take_space(&next, column->width * nslots);
		column->nulls = take_space(&next, NULL_FLAG_SIZE * nslots);
		column->has_nulls = false;
	}
	table->dense_keys = NULL;
	if (table->dense_size > 0)
	{
		/* One more entry stays 0, for keys outside the span. */
		table->dense_keys = take_space(&next, sizeof(uint32) * (table->dense_size + 1));
		zero_interruptibly(table->dense_keys, sizeof(uint32) * (table->dense_size + 1));
	}
	else
		keyset_reset(table->keys, extent.nrows);
	return (uint32 *) next;
}

static void
insert_keys(JoinTable *table, const Batch *batch, uint32 *ids)
{
	uint32 *dense_keys = table->dense_keys;
	uint32 nkeys = table->nkeys;

	if (dense_keys == NULL)
	{
		key_hash(table->hasher, batch->columns, batch->nrows);
		keyset_insert(table->keys, table->hasher, ids);
		table->nkeys = table->keys->nkeys;
		return;
	}
	for (int i = 0; i < batch->nrows; i++)
	{
		uint32 *id = &dense_keys[batch->columns[0].values[i] - table->dense_min];

		nkeys += *id == 0;
		ids[i] = *id = *id != 0 ? *id : nkeys;
	}
	table->nkeys = nkeys;
}

static pg_attribute_always_inline void
scatter_values(char *data, Size width, const Datum *values, const uint32 *rows, int nrows)
{
	for (int i = 0; i < nrows; i++)
		memcpy(data + rows[i] * width, &values[i], width);
}

static void
store_column(JoinTable *table, TableColumn *column, ColumnType type, Vector vector,
			 const uint32 *rows, int nrows)
{
	if (vector.nulls != NULL)
	{
		if (!column->has_nulls)
			memset(column->nulls, false, table->nrows + 1);
		column->has_nulls = true;
		for (int i = 0; i < nrows; i++)
			column->nulls[rows[i]] = vector.nulls[i];
	}
	if (!type.byval)
	{
		for (int i = 0; i < nrows; i++)
		{
			if (!vector_is_null(vector, i))
				((Datum *) column->data)[rows[i]] =
					arena_copy(&table->values, vector.values[i], type.length);
		}
	}
	else if (column->width == 8)
		scatter_values(column->data, 8, vector.values, rows, nrows);
	else if (column->width == 4)
		scatter_values(column->data, 4, vector.values, rows, nrows);
	else if (column->width == 2)
		scatter_values(column->data, 2, vector.values, rows, nrows);
	else
		scatter_values(column->data, 1, vector.values, rows, nrows);
}

static void
store_rows(JoinTable *table, const Batch *batch, const uint32 *rows)
{
	for (int i = 0; i < batch->ncolumns; i++)
	{
		if (table->columns[i].width > 0)
			store_column(table, &table->columns[i], table->spec->inputs[BUILD].types[i],
						 batch->columns[i], rows, batch->nrows);
	}
}

/* Leaves each key's first row in the next key's entry, which placing its rows advances. */
static void
count_rows(JoinTable *table, const uint32 *row_keys, uint32 *first_rows)
{
	uint32 next_row = 1;

	memset(first_rows, 0, sizeof(uint32) * (table->nkeys + 2));
	for (uint32 i = 0; i < table->nrows; i++)
	{
		if (i % BATCH_ROWS == 0)
			CHECK_FOR_INTERRUPTS();
		first_rows[row_keys[i] + 1]++;
	}
	for (uint32 key = 0; key <= table->nkeys; key++)
	{
		uint32 count = first_rows[key + 1];

		first_rows[key + 1] = next_row;
		next_row += count;
	}
	table->first_rows = first_rows;
}

static void
group_rows(JoinTable *table, StoreReader *reader, Store *store, const StoreRange *ranges,
		   int nranges, uint32 *row_keys)
{
	bool has_columns = false;
	uint32 *rows = row_keys;
	Batch *batch;

	count_rows(table, row_keys, row_keys + table->nrows);
	for (uint32 i = 0; i < table->nrows; i++)
	{
		if (i % BATCH_ROWS == 0)
			CHECK_FOR_INTERRUPTS();
		rows[i] = table->first_rows[row_keys[i] + 1]++;
	}

	arena_reset(&table->values);
	for (int i = 0; i < table->spec->inputs[BUILD].ncolumns; i++)
	{
		has_columns |= table->columns[i].width > 0;
		table->columns[i].has_nulls = false;
	}
	for (int i = 0; i < nranges && has_columns; i++)
	{
		store_reader_start(reader, store, ranges[i]);
		for (; (batch = store_read(reader)) != NULL; rows += batch->nrows)
			store_rows(table, batch, rows);
	}
}

void
table_load(JoinTable *table, StoreReader *reader, Store *store, const StoreRange *ranges,
		   int nranges, TableExtent extent, Size limit)
{
	uint32 *row_keys = lay_out(table, extent, limit);
	uint32 nrows = 0;
	Batch *batch;

	arena_reset(&table->values);
	table->nloads++;
	table->nrows = extent.nrows;
	table->nkeys = 0;
	table->first_rows = NULL;
	for (int i = 0; i < nranges; i++)
	{
		store_reader_start(reader, store, ranges[i]);
		while ((batch = store_read(reader)) != NULL)
		{
			uint32 *ids = row_keys + nrows;

			insert_keys(table, batch, ids);
			nrows += batch->nrows;
			if (table->nkeys == nrows)
				store_rows(table, batch, ids);
		}
	}
	Assert(nrows == table->nrows);
	if (table->nkeys < nrows)
		group_rows(table, reader, store, ranges, nranges, row_keys);
}

void
table_find(const JoinTable *table, KeyHasher *hasher, const Vector *keys, int nrows,
		   uint32 *restrict ids)
{
	if (table->dense_keys != NULL)
	{
		const Datum *values = keys[0].values;
		const uint32 *dense_keys = table->dense_keys;
		uint64 min = table->dense_min;
		uint64 size = table->dense_size;

		for (int i = 0; i < nrows; i++)
			ids[i] = dense_keys[Min(values[i] - min, size)];
	}
	else
	{
		key_hash(hasher, keys, nrows);
		if (table->nrows > 0)
			keyset_find(table->keys, hasher, ids);
		else
			memset(ids, 0, sizeof(uint32) * nrows);
	}
	for (int column = 0; column < table->spec->nkeys; column++)
	{
		const uint8 *nulls = (const uint8 *) keys[column].nulls;

		for (int i = 0; nulls != NULL && i < nrows; i++)
			ids[i] &= nulls[i] - 1U;
	}
}

static pg_attribute_always_inline void
gather_values(const char *data, int width, const uint32 *rows, int nrows, Datum *restrict values)
{
	for (int i = 0; i < nrows; i++)
	{
		Datum value = 0;

		memcpy(&value, data + (Size) rows[i] * width, width);
		values[i] = datum_sign_extend(value, width);
	}
}

Vector
table_gather(const JoinTable *table, int column, const uint32 *rows, int nrows, VectorBuffer *into)
{
	const TableColumn *from = &table->columns[column];
	const bool *nulls = from->nulls;

	if (from->width == 8)
		gather_values(from->data, 8, rows, nrows, into->values);
	else if (from->width == 4)
		gather_values(from->data, 4, rows, nrows, into->values);
	else if (from->width == 2)
		gather_values(from->data, 2, rows, nrows, into->values);
	else
		gather_values(from->data, 1, rows, nrows, into->values);
	if (!from->has_nulls)
		return (Vector){into->values, NULL};
	for (int i = 0; i < nrows; i++)
		into->nulls[i] = nulls[rows[i]];
	return (Vector){into->values, into->nulls};
}
