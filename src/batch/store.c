/*
 * store.c
 *		Partitioned rows that a team writes and then reads: the one spill format.
 *
 * A writer collects rows of all partitions in one buffer, so that none of it
 * idles under skew.  When the buffer is full it is sorted by partition and
 * packed into blocks.  Each block points to the one before it of the same
 * partition and writer, so the directory does not grow with the data.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "batch/arena.h"
#include "batch/block.h"
#include "batch/store.h"

/* A buffered row's place is its partition, above its rank among that partition's rows. */
#define RANK_BITS 20
#define RANK_MASK ((1U << RANK_BITS) - 1)

/* Enough rows for each partition to nearly fill a block, and seldom need a second. */
#define ROWS_PER_PARTITION (BATCH_ROWS / 8 * 7)

typedef struct Chain
{
	BlockLink head;
	int64 nrows;
	int64 value_bytes;
} Chain;

typedef struct StoreDirectory
{
	int npartitions;
	Chain chains[FLEXIBLE_ARRAY_MEMBER]; /* by partition, then writer */
} StoreDirectory;

struct Store
{
	Team *team;
	StoreDirectory *directory;
	const ColumnType *types;
	int ncolumns;
	Size buffer_size;

	/* The write buffer */
	MemoryContext context; /* NULL if there is none */
	int nrows;
	int capacity;
	BlockColumn *columns;
	BlockColumn spare; /* what a column is sorted into */
	uint32 *places;	   /* by row; sorting turns them into positions */
	uint32 *counts;	   /* by partition */
	Arena values;
	Size value_bytes;
	Size value_limit;
};

struct StoreReader
{
	const ColumnType *types;
	Batch *batch;
	VectorBuffer *buffers;
	MemoryContext context;
	char *space; /* holds the batch's blocks, if they were on disk */
	Size space_size;
	Size space_used;

	Store *store;
	StoreRange rest;
	const BlockHeader *block; /* rest.block, if it has been fetched */
};

TeamRef
store_allocate(Team *team, int npartitions)
{
	TeamRef ref = team_alloc(team, offsetof(StoreDirectory, chains) +
									   sizeof(Chain) * npartitions * team->size);

	((StoreDirectory *) team_address(team, ref))->npartitions = npartitions;
	return ref;
}

Store *
store_attach(Team *team, TeamRef ref, const ColumnType *types, int ncolumns, Size buffer_size)
{
	Store *store = palloc0(sizeof(Store));

	store->team = team;
	store->directory = team_address(team, ref);
	store->types = types;
	store->ncolumns = ncolumns;
	store->buffer_size = buffer_size;
	return store;
}

static void
column_allocate(BlockColumn *column, int capacity)
{
	column->values = palloc(sizeof(Datum) * capacity);
	column->nulls = palloc(sizeof(bool) * capacity);
}

/* Divide the buffer between Datums and values as the first rows suggest. */
static void
create_buffer(Store *store, Size value_bytes_per_row)
{
	int npartitions = store->directory->npartitions;
	Size row_size = (sizeof(Datum) + sizeof(bool)) * (store->ncolumns + 1) + sizeof(uint32);
	Size capacity = store->buffer_size / (row_size + value_bytes_per_row);
	MemoryContext previous;

	store->context =
		AllocSetContextCreate(store->team->context, "skewjoin write buffer", ALLOCSET_SMALL_SIZES);
	previous = MemoryContextSwitchTo(store->context);
	capacity =
		Min(capacity, npartitions > 1 ? (Size) npartitions * ROWS_PER_PARTITION : BATCH_ROWS);
	store->capacity = (int) Max(Min(capacity, RANK_MASK), 16);
	store->value_limit = store->buffer_size - Min(store->capacity * row_size, store->buffer_size);
	store->value_limit = Max(store->value_limit, store->buffer_size / 4);
	store->columns = palloc0(sizeof(BlockColumn) * store->ncolumns);
	for (int i = 0; i < store->ncolumns; i++)
	{
		store->columns[i].type = store->types[i];
		store->columns[i].is_inline = store->types[i].length == -1;
		column_allocate(&store->columns[i], store->capacity);
	}
	if (npartitions > 1)
	{
		column_allocate(&store->spare, store->capacity);
		store->places = palloc(sizeof(uint32) * store->capacity);
	}
	store->counts = palloc0(sizeof(uint32) * npartitions);
	arena_init(&store->values);
	MemoryContextSwitchTo(previous);
}

static void
sort_column(BlockColumn *column, BlockColumn *spare, const uint32 *places, int nrows)
{
	BlockColumn from = *column;
	BlockColumn to = *spare;

	for (int i = 0; i < nrows; i++)
		to.values[places[i]] = from.values[i];
	column->values = to.values;
	spare->values = from.values;
	if (!from.has_nulls)
		return;
	for (int i = 0; i < nrows; i++)
		to.nulls[places[i]] = from.nulls[i];
	column->nulls = to.nulls;
	spare->nulls = from.nulls;
}

static void
sort_buffer(Store *store)
{
	uint32 *restrict places = store->places;
	uint32 *restrict starts = palloc(sizeof(uint32) * store->directory->npartitions);
	uint32 start = 0;

	for (int partition = 0; partition < store->directory->npartitions; partition++)
	{
		starts[partition] = start;
		start += store->counts[partition];
	}
	for (int i = 0, nrows = store->nrows; i < nrows; i++)
		places[i] = starts[places[i] >> RANK_BITS] + (places[i] & RANK_MASK);
	for (int i = 0; i < store->ncolumns; i++)
		sort_column(&store->columns[i], &store->spare, places, store->nrows);
	pfree(starts);
}

static void
write_buffer(Store *store)
{
	Team *team = store->team;
	int row = 0;

	if (store->directory->npartitions > 1)
		sort_buffer(store);
	else
		store->counts[0] = store->nrows;
	for (int partition = 0; row < store->nrows; partition++)
	{
		Chain *chain = &store->directory->chains[partition * team->size + team->self];
		int end = row + (int) store->counts[partition];

		store->counts[partition] = 0;
		while (row < end)
		{
			BlockHeader block =
				block_write(team, store->columns, store->ncolumns, row, end - row, &chain->head);

			chain->nrows += block.nrows;
			chain->value_bytes += block.value_bytes;
			row += (int) block.nrows;
			CHECK_FOR_INTERRUPTS();
		}
	}
	team_measure_memory(team);
	for (int i = 0; i < store->ncolumns; i++)
		store->columns[i].has_nulls = false;
	arena_reset(&store->values);
	store->nrows = 0;
	store->value_bytes = 0;
}

/* Fails at a value that does not fit in a Datum. */
static bool
copy_inline(Datum *restrict to, Vector vector, const RowIndex *rows, int nrows)
{
	for (int i = 0; i < nrows; i++)
	{
		const char *value = DatumGetPointer(vector.values[rows[i]]);

		if (vector_is_null(vector, rows[i]))
			to[i] = 0;
		else if (likely(VARATT_IS_1B(value) && (Size) VARSIZE_1B(value) - 1 < sizeof(Datum)))
			to[i] = load_tail(value + VARSIZE_1B(value), VARSIZE_1B(value));
		else
			return false;
	}
	return true;
}

static void
give_up_inline(Store *store, BlockColumn *column)
{
	column->is_inline = false;
	for (int row = 0; row < store->nrows; row++)
	{
		if (column->values[row] != 0)
			column->values[row] =
				arena_copy(&store->values, PointerGetDatum(&column->values[row]), -1);
	}
}

static void
buffer_column(Store *store, BlockColumn *column, Vector vector, const RowIndex *rows, int nrows)
{
	Datum *restrict values = column->values + store->nrows;
	bool *restrict nulls = column->nulls + store->nrows;
	int length = column->type.length;

	if (vector.nulls != NULL)
	{
		if (!column->has_nulls)
			memset(column->nulls, false, store->nrows);
		column->has_nulls = true;
		for (int i = 0; i < nrows; i++)
			nulls[i] = vector.nulls[rows[i]];
	}
	else if (column->has_nulls)
		memset(nulls, false, nrows);

	if (column->is_inline && copy_inline(values, vector, rows, nrows))
		return;
	if (column->is_inline)
		give_up_inline(store, column);
	if (!column->type.byval)
	{
		for (int i = 0; i < nrows; i++)
		{
			if (!vector_is_null(vector, rows[i]))
				values[i] = arena_copy(&store->values, vector.values[rows[i]], length);
		}
	}
	else if (rows[nrows - 1] - rows[0] == nrows - 1)
		memcpy(values, vector.values + rows[0], sizeof(Datum) * nrows);
	else
	{
		for (int i = 0; i < nrows; i++)
			values[i] = vector.values[rows[i]];
	}
}

static void
place_rows(Store *store, const uint16 *partitions, const RowIndex *rows, int nrows)
{
	uint32 *restrict places = store->places + store->nrows;
	uint32 *restrict counts = store->counts;

	for (int i = 0; i < nrows; i++)
	{
		uint32 partition = partitions != NULL ? partitions[rows[i]] : 0;

		places[i] = (partition << RANK_BITS) | counts[partition]++;
	}
}

static Size
rows_size(const Store *store, const Vector *columns, const RowIndex *rows, int nrows)
{
	Size size = 0;

	for (int i = 0; i < store->ncolumns; i++)
		size += values_size(columns[i], store->types[i], rows, nrows);
	return size;
}

Size
store_append(Store *store, const Vector *columns, const RowIndex *rows, int nrows,
			 const uint16 *partitions)
{
	Size total = 0;

	if (store->context == NULL && nrows > 0)
		create_buffer(store, rows_size(store, columns, rows, nrows) / nrows);
	while (nrows > 0)
	{
		int count = Min(nrows, store->capacity - store->nrows);
		Size size = rows_size(store, columns, rows, count);

		while (size > store->value_limit / 2 && count > 1)
		{
			count /= 2;
			size = rows_size(store, columns, rows, count);
		}
		if (store->value_bytes + size > store->value_limit && store->nrows > 0)
			write_buffer(store);
		for (int i = 0; i < store->ncolumns; i++)
			buffer_column(store, &store->columns[i], columns[i], rows, count);
		if (store->directory->npartitions > 1)
			place_rows(store, partitions, rows, count);
		store->nrows += count;
		store->value_bytes += size;
		if (store->nrows == store->capacity)
			write_buffer(store);
		total += size;
		rows += count;
		nrows -= count;
	}
	return total;
}

void
store_flush(Store *store)
{
	if (store->context == NULL)
		return;
	write_buffer(store);
	team_publish_blocks(store->team);
	MemoryContextDelete(store->context);
	store->context = NULL;
}

void
store_clear(Store *store)
{
	memset(store->directory->chains, 0,
		   sizeof(Chain) * store->directory->npartitions * store->team->size);
}

static StoreRange
chains_range(const Store *store, int first, int count)
{
	StoreRange range = {.chain = first};

	for (int i = first; i < first + count; i++)
	{
		range.nrows += store->directory->chains[i].nrows;
		range.value_bytes += store->directory->chains[i].value_bytes;
	}
	return range;
}

StoreRange
store_range(const Store *store, int first, int count)
{
	return chains_range(store, first * store->team->size, count * store->team->size);
}

StoreRange
store_own_range(const Store *store, int partition)
{
	return chains_range(store, partition * store->team->size + store->team->self, 1);
}

/* Make a non-empty range name its first block. */
static void
find_first_block(const Store *store, StoreRange *range)
{
	while (range->block == 0)
	{
		BlockLink head = store->directory->chains[range->chain].head;

		range->block = head.ref;
		range->block_size = head.size;
		if (head.ref == 0)
			range->chain++;
	}
}

static const BlockHeader *
read_first_block(Store *store, const StoreRange *range, Size size, void *buffer)
{
	return (const BlockHeader *) team_read_block(store->team, range->chain % store->team->size,
												 range->block, size, buffer);
}

/* Drop rows of the first block.  Returns whether that was the rest of it. */
static bool
drop_rows(StoreRange *range, const BlockHeader *block, int nrows)
{
	range->nrows -= nrows;
	range->skip += nrows;
	if (range->skip < block->nrows)
		return false;
	range->skip = 0;
	range->value_bytes -= block->value_bytes;
	range->block = block->next.ref;
	range->block_size = block->next.size;
	if (range->block == 0)
		range->chain++;
	return true;
}

StoreRange
store_split(Store *store, StoreRange *rest, int64 max_rows, Size row_size, Size max_bytes)
{
	StoreRange front = *rest;

	if (rest->nrows <= max_rows && rest->nrows * row_size + rest->value_bytes <= max_bytes)
	{
		rest->nrows = 0;
		return front;
	}
	front.nrows = 0;
	front.value_bytes = 0;
	while (rest->nrows > 0 && front.nrows < max_rows)
	{
		BlockHeader buffer;
		const BlockHeader *block;
		int64 nrows;

		CHECK_FOR_INTERRUPTS();
		find_first_block(store, rest);
		block = read_first_block(store, rest, sizeof(BlockHeader), &buffer);
		nrows = Min(Min(block->nrows - rest->skip, rest->nrows), max_rows - front.nrows);
		if (front.nrows > 0 &&
			(front.nrows + nrows) * row_size + front.value_bytes + block->value_bytes > max_bytes)
			break;
		front.nrows += nrows;
		front.value_bytes += block->value_bytes;
		drop_rows(rest, block, (int) nrows);
	}
	return front;
}

StoreReader *
store_reader_create(const ColumnType *types, int ncolumns)
{
	StoreReader *reader = palloc0(sizeof(StoreReader));

	reader->types = types;
	reader->batch = batch_create(ncolumns);
	reader->context = CurrentMemoryContext;
	return reader;
}

void
store_reader_start(StoreReader *reader, Store *store, StoreRange range)
{
	if (reader->buffers == NULL && range.nrows > 0)
		reader->buffers =
			MemoryContextAlloc(reader->context, sizeof(VectorBuffer) * reader->batch->ncolumns);
	reader->store = store;
	reader->rest = range;
	reader->block = NULL;
}

/* Fails if the block would overwrite those that the batch already points into. */
static bool
fetch_block(StoreReader *reader)
{
	StoreRange *rest = &reader->rest;
	Size size;

	find_first_block(reader->store, rest);
	size = team_block_is_on_disk(rest->block) ? rest->block_size : 0;
	if (reader->space_used + size > reader->space_size)
	{
		if (reader->space_used > 0)
			return false;
		if (reader->space != NULL)
			pfree(reader->space);
		reader->space_size = Max(size, BLOCK_SIZE_LIMIT);
		reader->space = MemoryContextAlloc(reader->context, reader->space_size);
	}
	reader->block = read_first_block(reader->store, rest, size,
									 size > 0 ? reader->space + reader->space_used : NULL);
	reader->space_used += size;
	return true;
}

static void
append_from_block(StoreReader *reader, int nrows)
{
	Batch *batch = reader->batch;

	for (int i = 0; i < batch->ncolumns; i++)
	{
		VectorBuffer *buffer = &reader->buffers[i];
		bool had_nulls = batch->nrows > 0 && batch->columns[i].nulls != NULL;
		bool has_nulls =
			block_read(reader->block, i, reader->types[i], (int) reader->rest.skip, nrows,
					   buffer->values + batch->nrows, buffer->nulls + batch->nrows);

		if (has_nulls && !had_nulls)
			memset(buffer->nulls, false, batch->nrows);
		if (had_nulls && !has_nulls)
			memset(buffer->nulls + batch->nrows, false, nrows);
		batch->columns[i] = (Vector){buffer->values, has_nulls || had_nulls ? buffer->nulls : NULL};
	}
	batch->nrows += nrows;
}

Batch *
store_read(StoreReader *reader)
{
	StoreRange *rest = &reader->rest;
	Batch *batch = reader->batch;

	CHECK_FOR_INTERRUPTS();
	batch->nrows = 0;
	if (reader->block == NULL)
		reader->space_used = 0;
	while (rest->nrows > 0 && batch->nrows < BATCH_ROWS &&
		   (reader->block != NULL || fetch_block(reader)))
	{
		int64 available = Min(reader->block->nrows - rest->skip, rest->nrows);
		int nrows = (int) Min(available, BATCH_ROWS - batch->nrows);

		append_from_block(reader, nrows);
		if (drop_rows(rest, reader->block, nrows))
			reader->block = NULL;
	}
	return batch->nrows > 0 ? batch : NULL;
}
