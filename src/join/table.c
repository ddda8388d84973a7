/*
 * table.c
 *		A participant's private table of build rows, grouped by key.
 *
 * There are no chains: a key's rows are one range of plain column arrays, so a
 * hot key costs no more to find than any other.  Loading numbers the keys and
 * stores the rows as they come, which is all it takes if the keys are unique.
 * Otherwise a second pass puts each row in its key's range.
 *
 * Keys are numbered by a hash table or, if they are integers that lie close
 * enough together, by their ranks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/table.h"

/* Ranks this small are used even where a hash table would be smaller, within a ratio. */
#define SMALL_RANKS_SIZE 16384
#define SMALL_RANKS_PER_ROW 256

#define GROUPING_ROW_SIZE (2 * sizeof(uint32)) /* a row's key, and a key's first row */

JoinTable *
table_create(const JoinSpec *spec, const Bitmapset *columns, KeyHasher *hasher, Size extra_row_size)
{
	const JoinInputSpec *input = &spec->inputs[BUILD];
	JoinTable *table = palloc0(sizeof(JoinTable));

	table->spec = spec;
	table->context = CurrentMemoryContext;
	table->extra_row_size = extra_row_size;
	table->value_copies = 1;
	table->counts_rows = spec->condition != NIL || (spec->outputs & ~OUTPUT_PROBE_ROWS) != 0;
	table->hasher = hasher;
	table->keys = keyset_create(hasher, false);
	table->key_reader = store_reader_create(1);
	table->columns = palloc0(sizeof(TableColumn) * input->ncolumns);
	for (int i = 0; i < input->ncolumns; i++)
	{
		table->columns[i].type = input->types[i];
		table->columns[i].is_read =
			table->counts_rows && bms_is_member(joined_column(spec, i), columns);
		if (table->columns[i].is_read && i < spec->nkeys && !input->types[i].byval)
			table->value_copies = 2;
	}
	arena_init(&table->values);
	return table;
}

/* The span of the keys if they are to be ranked, and otherwise 0. */
static uint64
ranked_span(const JoinTable *table, TableExtent extent)
{
	const ColumnSummary *keys;
	uint64 span;
	Size limit = Max(keyset_size_for(table->keys, extent.nrows),
					 Min(SMALL_RANKS_SIZE, SMALL_RANKS_PER_ROW * (Size) extent.nrows));

	if (table->spec->nkeys != 1 || table->hasher->columns[0].kind != KEY_INTEGER ||
		extent.nrows == 0)
		return 0;
	keys = store_summary(extent.store, 0);
	span = (uint64) keys->max - (uint64) keys->min + 1; /* wraps to 0 for all of int64 */
	return ranks_size(span) <= limit ? span : 0;
}

static Size
keys_size(const JoinTable *table, TableExtent extent, uint64 span)
{
	return span > 0 ? ranks_size(span) : keyset_size_for(table->keys, extent.nrows);
}

/* Only ranks tell before the rows are stored that the keys are unique. */
static bool
may_group_rows(const JoinTable *table, TableExtent extent, uint64 span)
{
	return table->counts_rows && (span == 0 || !extent.has_unique_keys);
}

static Size
arrays_size(const JoinTable *table, TableExtent extent, uint64 span)
{
	Size size = may_group_rows(table, extent, span) ? GROUPING_ROW_SIZE * (extent.nrows + 2) : 0;

	for (int i = 0; i < table->spec->inputs[BUILD].ncolumns; i++)
	{
		if (table->columns[i].is_read)
			size += table_column_size(store_summary(extent.store, i), extent.nrows);
	}
	return size;
}

/* A row counts for a byte at least, since every participant has to read it. */
static Size
total_size(const JoinTable *table, TableExtent extent, uint64 span)
{
	if (extent.nrows >= KEYSET_MAX_KEYS / 2)
		return SIZE_MAX / 2;
	return keys_size(table, extent, span) +
		   Max(arrays_size(table, extent, span), (Size) extent.nrows) +
		   extent.nrows * table->extra_row_size + extent.value_bytes * table->value_copies;
}

Size
table_size(const JoinTable *table, TableExtent extent)
{
	return total_size(table, extent, ranked_span(table, extent));
}

Size
table_hashed_size(const JoinTable *table, TableExtent extent)
{
	return total_size(table, extent, 0);
}

StoreRange
table_split(const JoinTable *table, Store *store, StoreRange *rest, Size limit)
{
	double bytes_per_row = (double) rest->value_bytes / (double) rest->nrows;
	TableExtent extent = range_extent(store, *rest);
	Size for_values;

	if (table_size(table, extent) <= limit)
		return store_split(store, rest, rest->nrows, SIZE_MAX);

	/* Find a number of average rows that fits; then the real ones may end the range sooner. */
	while (table_size(table, extent) > limit && extent.nrows > 1)
	{
		extent.nrows -= extent.nrows / 16 + 1;
		extent.value_bytes = (int64) ((double) extent.nrows * bytes_per_row);
	}
	extent.value_bytes = 0;
	for_values = limit - Min(table_size(table, extent), limit);
	return store_split(store, rest, extent.nrows, for_values / table->value_copies);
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
	ranks_release(&table->ranks);
	arena_free(&table->values);
	table->is_ranked_ahead = false;
	table->most_value_bytes = 0;
	table->nrows = table->nkeys = 0;
}

static void
rank_keys(JoinTable *table, const StoreRange *ranges, int nranges, TableExtent extent, uint64 span)
{
	Batch *batch;

	ranks_begin(&table->ranks, table->context, store_summary(extent.store, 0)->min, span);
	for (int i = 0; i < nranges; i++)
	{
		store_reader_start(table->key_reader, extent.store, ranges[i]);
		while ((batch = store_read(table->key_reader)) != NULL)
			ranks_add(&table->ranks, batch->columns[0].values, batch->nrows);
	}
	ranks_finish(&table->ranks);
}

bool
table_may_hold(JoinTable *table, StoreRange range, TableExtent *extent, Size limit)
{
	TableExtent if_unique = *extent;

	if_unique.has_unique_keys = true;
	if (table_size(table, *extent) <= limit)
		return true;
	if (table_size(table, if_unique) > limit)
		return false;
	rank_keys(table, &range, 1, *extent, ranked_span(table, *extent));
	table->is_ranked_ahead = extent->has_unique_keys = table->ranks.count == extent->nrows;
	if (!extent->has_unique_keys)
		table_release(table);
	return extent->has_unique_keys;
}

/* What the table would take with these rows, if it kept the memory of earlier loads. */
static Size
size_with_leftovers(const JoinTable *table, TableExtent extent, uint64 span)
{
	Size hashed =
		keyset_size_for(table->keys, Max(table->keys->capacity, span > 0 ? 0 : extent.nrows));

	return hashed + ranks_size(span) + Max(arrays_size(table, extent, span), table->space_size) +
		   extent.nrows * table->extra_row_size +
		   Max(table->most_value_bytes, extent.value_bytes) * table->value_copies;
}

/* Make room for an extent.  Returns the arrays that GROUPING_ROW_SIZE stands for, if any. */
static uint32 *
lay_out(JoinTable *table, TableExtent extent, uint64 span)
{
	Size size = arrays_size(table, extent, span);
	char *next;

	if (size > table->space_size)
	{
		free_space(table);
		table->space = MemoryContextAllocHuge(table->context, size);
		table->space_size = size;
	}
	next = table->space;
	for (int i = 0; i < table->spec->inputs[BUILD].ncolumns; i++)
	{
		if (table->columns[i].is_read)
			next = table_column_place(&table->columns[i], store_summary(extent.store, i),
									  store_dictionary(extent.store, i), extent.nrows, next);
	}
	table->most_value_bytes = Max(table->most_value_bytes, extent.value_bytes);
	arena_reset(&table->values);
	return may_group_rows(table, extent, span) ? (uint32 *) next : NULL;
}

static void
store_rows(JoinTable *table, const Batch *batch, const uint32 *rows)
{
	for (int i = 0; i < batch->ncolumns; i++)
	{
		if (table->columns[i].is_read)
			table_column_scatter(&table->columns[i], batch->columns[i], rows, batch->nrows,
								 &table->values);
	}
}

static bool
has_columns(const JoinTable *table)
{
	for (int i = 0; i < table->spec->inputs[BUILD].ncolumns; i++)
	{
		if (table->columns[i].is_read)
			return true;
	}
	return false;
}

/* Note each row's key in "row_keys", if given, and store the rows while the keys are unique. */
static void
number_keys(JoinTable *table, StoreReader *reader, Store *store, const StoreRange *ranges,
			int nranges, uint32 *row_keys)
{
	uint32 nrows = 0;
	Batch *batch;

	for (int i = 0; i < nranges; i++)
	{
		store_reader_start(reader, store, ranges[i]);
		while ((batch = store_read(reader)) != NULL)
		{
			uint32 room[BATCH_ROWS];
			uint32 *ids = row_keys != NULL ? row_keys + nrows : room;

			nrows += batch->nrows;
			if (table_is_hashed(table))
			{
				key_hash(table->hasher, batch->columns, batch->nrows);
				keyset_insert(table->keys, table->hasher, ids);
				table->nkeys = table->keys->nkeys;
			}
			else
				ranks_find(&table->ranks, batch->columns[0].values, batch->nrows, ids);

			/* Ranks have counted the keys of all the rows, and a hash table those so far. */
			if (table->nkeys == (table_is_hashed(table) ? nrows : table->nrows))
				store_rows(table, batch, ids);
		}
	}
	Assert(nrows == table->nrows);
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
	for (int i = 0; i < nranges && has_columns(table); i++)
	{
		store_reader_start(reader, store, ranges[i]);
		for (; (batch = store_read(reader)) != NULL; rows += batch->nrows)
			store_rows(table, batch, rows);
	}
}

void
table_load(JoinTable *table, StoreReader *reader, const StoreRange *ranges, int nranges,
		   TableExtent extent, Size limit)
{
	uint64 span = ranked_span(table, extent);
	uint32 *row_keys;

	if (!table->is_ranked_ahead && size_with_leftovers(table, extent, span) > limit)
		table_release(table);
	if (span == 0)
	{
		ranks_release(&table->ranks);
		keyset_reset(table->keys, extent.nrows);
	}
	else if (!table->is_ranked_ahead)
		rank_keys(table, ranges, nranges, extent, span);
	table->is_ranked_ahead = false;
	table->nloads++;
	table->nrows = extent.nrows;
	table->nkeys = table->ranks.count;
	table->first_rows = NULL;

	extent.has_unique_keys = table->nkeys == table->nrows;
	row_keys = lay_out(table, extent, span);
	if (span == 0 || row_keys != NULL || has_columns(table))
		number_keys(table, reader, extent.store, ranges, nranges, row_keys);
	if (row_keys == NULL)
		table->nrows = table->nkeys;
	else if (table->nkeys < table->nrows)
		group_rows(table, reader, extent.store, ranges, nranges, row_keys);
}

void
table_find(const JoinTable *table, KeyHasher *hasher, const Vector *keys, int nrows,
		   uint32 *restrict ids)
{
	if (!table_is_hashed(table))
		ranks_find(&table->ranks, keys[0].values, nrows, ids);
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
