/*
 * store.h
 *		Partitioned rows that a team writes and then reads: the one spill format.
 *
 * Each participant appends rows, then flushes.  Once all have flushed, anyone
 * may read any range of rows, any number of times, always in the same order.
 */
#ifndef SKEWJOIN_STORE_H
#define SKEWJOIN_STORE_H

#include "batch/block.h"

typedef struct Store Store;
typedef struct StoreReader StoreReader;

/* Consecutive rows.  A plain value, valid in every participant. */
typedef struct StoreRange
{
	int32 chain;	   /* one writer's blocks of one partition */
	uint32 block_size; /* of "block" */
	TeamRef block;	   /* 0 for the start of the chain */
	uint32 skip;	   /* rows of "block" that come before the range */
	int64 nrows;
	int64 value_bytes; /* upper bound on the space that by-reference values take */
} StoreRange;

/* One participant allocates a store, and each attaches to it. */
extern TeamRef store_allocate(Team *team, int ncolumns, int npartitions);

/* Writing takes "buffer_size" bytes of private memory from the first append to the flush. */
extern Store *store_attach(Team *team, TeamRef ref, const ColumnType *types, Size buffer_size);

/* Let this participant write the columns from "first" on through dictionaries, within its quota. */
extern void store_allow_dictionaries(Store *store, int first);

/* Append the selected rows; row r goes to partitions[r], or to 0 if that is NULL. */
extern void store_append(Store *store, const Vector *columns, const RowIndex *rows, int nrows,
						 const uint16 *partitions);
extern void store_flush(Store *store);

/* Forget the rows of a flushed store that no other participant uses. */
extern void store_clear(Store *store);

/*
 * These three cover the rows that have left their writers' buffers.  Until all
 * have flushed, hold the team's lock.  The range is only good for its sizes.
 */
extern StoreRange store_totals(const Store *store);
extern const ColumnSummary *store_summary(const Store *store, int column);
extern const Dictionary *store_dictionary(const Store *store, int column);

/* Partitions first to first + count - 1. */
extern StoreRange store_range(const Store *store, int first, int count);

/* What this participant wrote to one partition; readable as soon as it has flushed. */
extern StoreRange store_own_range(const Store *store, int partition);

/*
 * Take at least one row, and at most max_rows, off the front of a range.  Also
 * stop before a block that would bring value_bytes over max_bytes.
 */
extern StoreRange store_split(Store *store, StoreRange *rest, int64 max_rows, Size max_bytes);

/* A reader of this many leading columns. */
extern StoreReader *store_reader_create(int ncolumns);
extern void store_reader_start(StoreReader *reader, Store *store, StoreRange range);

/* The next batch, valid until the next call, or NULL. */
extern Batch *store_read(StoreReader *reader);

#endif /* SKEWJOIN_STORE_H */
