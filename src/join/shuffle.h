/*
 * shuffle.h
 *		Which partition a row belongs in.
 */
#ifndef SKEWJOIN_SHUFFLE_H
#define SKEWJOIN_SHUFFLE_H

#include "join/budget.h"
#include "join/table.h"

/* The cold partitions come first, then one for each hot key, then one for all warm keys. */
typedef struct Shuffle
{
	int depth; /* how often these rows were shuffled before */
	int ncold;
	int nhot;
	int npartitions;
	KeySet *special; /* as hot_keys_set makes it; NULL sends every row to a cold partition */
	Store *stores[2];
} Shuffle;

/* How many cold partitions suit these build rows. */
extern int shuffle_partitions_for(const JoinTable *table, TableExtent extent,
								  const JoinBudget *budget);

/* Find the partition of every row of the hasher's batch. */
extern void shuffle_route(const Shuffle *shuffle, KeyHasher *hasher, uint16 *partitions);

/* Hash a batch and append the selected rows, none of whose keys is NULL. */
extern void shuffle_rows(const Shuffle *shuffle, JoinSide side, KeyHasher *hasher,
						 const Batch *batch, const RowIndex *rows, int nrows);

#endif /* SKEWJOIN_SHUFFLE_H */
