/*
 * store.c
 *		Partitioned rows that a team writes and then reads: the one spill format.
 *
 * When a writer's buffer is full, it is sorted by partition and packed into
 * blocks.  Each block points to the one before it of the same partition and
 * writer, so the directory does not grow with the data.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "batch/store.h"
#include "batch/write_buffer.h"

typedef struct Chain
{
	BlockLink head;
	int64 nrows;
	int64 value_bytes;
} Chain;

typedef struct SharedColumn
{
	ColumnSummary summary;
	TeamRef dictionary;
} SharedColumn;

/* Each chain is its writer's own.  The rest changes under the team's lock. */
typedef struct StoreDirectory
{
	int ncolumns;
	int npartitions;
	StoreRange totals;
	SharedColumn columns[FLEXIBLE_ARRAY_MEMBER]; /* and then the chains */
} StoreDirectory;

struct Store
{
	Team *team;
	StoreDirectory *directory;
	Chain *chains; /* by partition, then writer */
	const ColumnType *types;
	Dictionary **dictionaries; /* by column: those that this participant writes with */
	int first_coded;
	Size buffer_size;
	WriteBuffer *buffer; /* from the first append to the flush */
};

struct StoreReader
{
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
store_allocate(Team *team, int ncolumns, int npartitions)
{
	TeamRef ref =
		team_alloc(team, offsetof(StoreDirectory, columns) + sizeof(SharedColumn) * ncolumns +
							 sizeof(Chain) * npartitions * team->size);
	StoreDirectory *directory = team_address(team, ref);

	directory->ncolumns = ncolumns;
	directory->npartitions = npartitions;
	for (int i = 0; i < ncolumns; i++)
		directory->columns[i].summary = (ColumnSummary){.min = PG_INT64_MAX, .max = PG_INT64_MIN};
	return ref;
}

Store *
store_attach(Team *team, TeamRef ref, const ColumnType *types, Size buffer_size)
{
	StoreDirectory *directory = team_address(team, ref);
	Store *store = palloc(sizeof(Store));

	*store = (Store){.team = team,
					 .directory = directory,
					 .chains = (Chain *) (directory->columns + directory->ncolumns),
					 .types = types,
					 .dictionaries = palloc0(sizeof(Dictionary *) * directory->ncolumns),
					 .first_coded = directory->ncolumns,
					 .buffer_size = buffer_size};
	return store;
}

void
store_allow_dictionaries(Store *store, int first)
{
	store->first_coded = first;
}

static void
open_dictionary(Store *store, int column)
{
	TeamRef *ref = &store->directory->columns[column].dictionary;
	Team *team = store->team;

	team_lock(team);
	if (*ref == 0 && team->dictionary_quota >= sizeof(Dictionary))
	{
		*ref = team_alloc(team, sizeof(Dictionary));
		team->dictionary_quota -= sizeof(Dictionary);
	}
	store->dictionaries[column] = *ref != 0 ? team_address(team, *ref) : NULL;
	team_unlock(team);
}

static void
begin_writing(Store *store)
{
	const StoreDirectory *directory = store->directory;

	for (int i = store->first_coded; i < directory->ncolumns; i++)
	{
		if (store->types[i].length == -1)
			open_dictionary(store, i);
	}
	store->buffer =
		write_buffer_create(store->team, store->types, directory->ncolumns, store->dictionaries,
							directory->npartitions, store->buffer_size);
}

static void
publish_summaries(Store *store, int64 value_bytes)
{
	StoreDirectory *directory = store->directory;

	team_lock(store->team);
	directory->totals.nrows += store->buffer->nrows;
	directory->totals.value_bytes += value_bytes;
	for (int i = 0; i < directory->ncolumns; i++)
	{
		const ColumnSummary *own = &store->buffer->columns[i].summary;
		ColumnSummary *all = &directory->columns[i].summary;

		*all = (ColumnSummary){all->has_nulls || own->has_nulls, all->has_copies || own->has_copies,
							   Min(all->min, own->min), Max(all->max, own->max)};
	}
	team_unlock(store->team);
}

static void
write_blocks(Store *store)
{
	WriteBuffer *buffer = store->buffer;
	Team *team = store->team;
	int64 value_bytes = 0;
	int row = 0;

	write_buffer_sort(buffer);
	for (int partition = 0; row < buffer->nrows; partition++)
	{
		Chain *chain = &store->chains[partition * team->size + team->self];
		int end = row + (int) buffer->counts[partition];

		while (row < end)
		{
			BlockHeader block = block_write(team, buffer->columns, store->directory->ncolumns,
											buffer->copies, row, end - row, &chain->head);

			chain->nrows += block.nrows;
			chain->value_bytes += block.value_bytes;
			value_bytes += block.value_bytes;
			row += (int) block.nrows;
			CHECK_FOR_INTERRUPTS();
		}
	}
	publish_summaries(store, value_bytes);
	team_measure_memory(team);
	write_buffer_clear(buffer);
}

void
store_append(Store *store, const Vector *columns, const RowIndex *rows, int nrows,
			 const uint16 *partitions)
{
	if (store->buffer == NULL && nrows > 0)
		begin_writing(store);
	while (nrows > 0)
	{
		int count = write_buffer_add(store->buffer, columns, rows, nrows, partitions);

		if (count == 0)
			write_blocks(store);
		rows += count;
		nrows -= count;
	}
}

void
store_flush(Store *store)
{
	if (store->buffer == NULL)
		return;
	write_blocks(store);
	team_publish_blocks(store->team);
	write_buffer_free(store->buffer);
	store->buffer = NULL;
}

void
store_clear(Store *store)
{
	memset(store->chains, 0, sizeof(Chain) * store->directory->npartitions * store->team->size);
	store->directory->totals = (StoreRange){0};
}

StoreRange
store_totals(const Store *store)
{
	return store->directory->totals;
}

const ColumnSummary *
store_summary(const Store *store, int column)
{
	return &store->directory->columns[column].summary;
}

const Dictionary *
store_dictionary(const Store *store, int column)
{
	TeamRef ref = store->directory->columns[column].dictionary;

	return ref != 0 ? team_address(store->team, ref) : NULL;
}

static StoreRange
chains_range(const Store *store, int first, int count)
{
	StoreRange range = {.chain = first};

	for (int i = first; i < first + count; i++)
	{
		range.nrows += store->chains[i].nrows;
		range.value_bytes += store->chains[i].value_bytes;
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
		BlockLink head = store->chains[range->chain].head;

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
store_split(Store *store, StoreRange *rest, int64 max_rows, Size max_bytes)
{
	StoreRange front = *rest;

	if (rest->nrows <= max_rows && (Size) rest->value_bytes <= max_bytes)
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
		if (front.nrows > 0 && (Size) front.value_bytes + block->value_bytes > max_bytes)
			break;
		front.nrows += nrows;
		front.value_bytes += block->value_bytes;
		drop_rows(rest, block, (int) nrows);
	}
	return front;
}

StoreReader *
store_reader_create(int ncolumns)
{
	StoreReader *reader = palloc0(sizeof(StoreReader));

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
		bool has_nulls = block_read(reader->block, i, store_dictionary(reader->store, i),
									(int) reader->rest.skip, nrows, buffer->values + batch->nrows,
									buffer->nulls + batch->nrows);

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
