/*
 * table.h
 *		A participant's private table of build rows, grouped by key.
 *
 * Keys have ids 1 to nkeys, and rows have numbers 1 to nrows.  Each key's rows
 * are consecutive.  Loading the same range gives every participant the same
 * numbers, so they can exchange match bits.
 */
#ifndef SKEWJOIN_TABLE_H
#define SKEWJOIN_TABLE_H

#include "batch/keyset.h"
#include "batch/store.h"
#include "join/ranks.h"
#include "join/spec.h"
#include "join/table_column.h"

/* How much there is of some build rows. */
typedef struct TableExtent
{
	Store *store; /* whose summaries are true of them */
	int64 nrows;
	int64 value_bytes;
	bool has_unique_keys; /* false if that is not known */
} TableExtent;

typedef struct JoinTable
{
	uint32 nrows;
	uint32 nkeys;
	uint32 *first_rows; /* by key, with an end marker; NULL if row numbers equal key ids */
	uint64 nloads;

	/* Private to table.c */
	const JoinSpec *spec;
	MemoryContext context;
	Size extra_row_size;
	int value_copies; /* 2 if a by-reference key is kept as a column too */
	bool counts_rows; /* otherwise all that matters is whether a key is there */
	KeyHasher *hasher;
	KeySet *keys;
	Ranks ranks;		  /* replaces "keys" if its span is not 0 */
	bool is_ranked_ahead; /* for the next load */
	StoreReader *key_reader;
	TableColumn *columns;
	Arena values;
	char *space; /* the arrays, kept from one load to the next */
	Size space_size;
	int64 most_value_bytes; /* that the arena has kept room for */
} JoinTable;

/*
 * "columns" are those of the joined row that will be read.  The hasher is
 * KEY_FOR_BUILD.  Callers keep "extra_row_size" bytes of their own for each row.
 */
extern JoinTable *table_create(const JoinSpec *spec, const Bitmapset *columns, KeyHasher *hasher,
							   Size extra_row_size);

/* An upper bound on the memory for these rows. */
extern Size table_size(const JoinTable *table, TableExtent extent);

/* The same as if the keys were hashed, which is in proportion to the rows. */
extern Size table_hashed_size(const JoinTable *table, TableExtent extent);

/*
 * Does a range fit in "limit"?  If that depends on unique keys, this ranks them
 * and tells "extent"; the next load must then be of the same range.
 */
extern bool table_may_hold(JoinTable *table, StoreRange range, TableExtent *extent, Size limit);

/* Take as many rows off the front of a range as fit in "limit". */
extern StoreRange table_split(const JoinTable *table, Store *store, StoreRange *rest, Size limit);

/* "extent" is that of the ranges.  Memory kept from earlier loads stays within "limit". */
extern void table_load(JoinTable *table, StoreReader *reader, const StoreRange *ranges, int nranges,
					   TableExtent extent, Size limit);
extern void table_release(JoinTable *table);

/* Find each probe row's key id, or 0. */
extern void table_find(const JoinTable *table, KeyHasher *hasher, const Vector *keys, int nrows,
					   uint32 *ids);

/* Does table_find leave the batch's hashes in the hasher? */
static inline bool
table_is_hashed(const JoinTable *table)
{
	return table->ranks.span == 0;
}

static inline TableExtent
range_extent(Store *store, StoreRange range)
{
	return (TableExtent){store, range.nrows, range.value_bytes};
}

/* Fetch a column of the build input for the given rows. */
static inline Vector
table_gather(const JoinTable *table, int column, const uint32 *rows, int nrows, VectorBuffer *into)
{
	return table_column_gather(&table->columns[column], rows, nrows, into);
}

static inline uint32
table_first_row(const JoinTable *table, uint32 key)
{
	return table->first_rows ? table->first_rows[key] : key;
}

/* One past the key's last row. */
static inline uint32
table_end_row(const JoinTable *table, uint32 key)
{
	return table_first_row(table, key + 1);
}

#endif /* SKEWJOIN_TABLE_H */
