/*
 * shuffle.c
 *		Which partition a row belongs in.
 */
#include "postgres.h"

#include "join/shuffle.h"

/* A table of this size is probed from the processor's own cache. */
#define CACHED_TABLE_SIZE (768.0 * 1024)

/* A buffer shared among more partitions makes blocks that are slow, then too slow, to read. */
#define GOOD_BUFFER_SHARE ((Size) 24 * 1024)
#define LEAST_BUFFER_SHARE ((Size) 2 * 1024)

#define MIN_PARTITIONS 8

int
shuffle_partitions_for(const JoinTable *table, TableExtent extent, const JoinBudget *budget)
{
	double size = (double) table_hashed_size(table, extent);
	double needed = size / (0.7 * (double) budget->task_table) + 1;
	double wanted = Min(size / CACHED_TABLE_SIZE, (double) budget->buffer / GOOD_BUFFER_SHARE);
	double most = Min((double) budget->buffer / LEAST_BUFFER_SHARE, MAX_PARTITIONS);

	return Max((int) Min(Max(needed, wanted), most), MIN_PARTITIONS);
}

PER_PROCESSOR void
shuffle_route(const Shuffle *shuffle, KeyHasher *hasher, uint16 *restrict partitions)
{
	const uint64 *hashes = key_row_hashes(hasher);
	int nrows = hasher->nrows;
	uint32 ncold = shuffle->ncold;
	uint32 nhot = shuffle->nhot;
	uint32 ids[BATCH_ROWS];

	if (shuffle->depth == 0)
	{
		for (int i = 0; i < nrows; i++)
			partitions[i] = hash_partition(hashes[i], 0, ncold);
	}
	else
	{
		for (int i = 0; i < nrows; i++)
			partitions[i] = hash_partition(hashes[i], shuffle->depth, ncold);
	}
	if (shuffle->special == NULL)
		return;
	keyset_find_hashes(shuffle->special, hashes, nrows, ids);
	for (int i = 0; i < nrows; i++)
	{
		uint16 special = ncold + Min(ids[i] - 1, nhot);

		partitions[i] = ids[i] != 0 ? special : partitions[i];
	}
}

void
shuffle_rows(const Shuffle *shuffle, JoinSide side, KeyHasher *hasher, const Batch *batch,
			 const RowIndex *rows, int nrows)
{
	uint16 partitions[BATCH_ROWS];

	key_hash(hasher, batch->columns, batch->nrows);
	shuffle_route(shuffle, hasher, partitions);
	store_append(shuffle->stores[side], batch->columns, rows, nrows, partitions);
}
