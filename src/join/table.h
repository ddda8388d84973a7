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
#include "join/spec.h"

typedef struct TableColumn
{
	int width; /* bytes per row in "data"; 0 if nothing reads the column */
	char *data;
	bool *nulls;
	bool has_nulls; /* otherwise "nulls" means nothing */
} TableColumn;

/* How much there is of some build rows. */
typedef struct TableExtent
{
	int64 nrows;
	int64 value_bytes;

	/* Of a single integer key; when the span is narrow, the key indexes an array. */
	bool has_span;
	int64 min_key;
	int64 max_key;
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
	Size row_size;	  /* of the arrays, including those that callers keep by row */
	int value_copies; /* 2 if a by-reference key is kept as a column too */
	KeyHasher *hasher;
	KeySet *keys;
	uint32 *dense_keys; /* by key value - dense_min; replaces "keys" */
	int64 dense_min;
	uint64 dense_size;
	TableColumn *columns;
	Arena values;
	char *space; /* the arrays, kept from one load to the next */
	Size space_size;
	TableExtent retained; /* the most that memory is being kept for */
} JoinTable;

/* "columns" are those of the joined row that will be read.  The hasher is KEY_FOR_BUILD. */
extern JoinTable *table_create(const JoinSpec *spec, const Bitmapset *columns, KeyHasher *hasher,
							   Size extra_row_size);

/* Widen an extent's span to some rows, none of whose keys is NULL. */
extern void table_extend_span(const JoinTable *table, TableExtent *extent, const Vector *keys,
							  const RowIndex *rows, int nrows);

/* An upper bound on the memory for these rows. */
extern Size table_size(const JoinTable *table, TableExtent extent);

/* Take as many rows off the front of a range as fit in "limit". */
extern StoreRange table_split(const JoinTable *table, Store *store, StoreRange *rest, Size limit);

/* "extent" is that of the ranges.  Memory kept from earlier loads stays within "limit". */
extern void table_load(JoinTable *table, StoreReader *reader, Store *store,
					   const StoreRange *ranges, int nranges, TableExtent extent, Size limit);
extern void table_release(JoinTable *table);

/* Find each probe row's key id, or 0.  If the extent had no span, this hashes the batch. */
extern void table_find(const JoinTable *table, KeyHasher *hasher, const Vector *keys, int nrows,
					   uint32 *ids);

static inline TableExtent
range_extent(StoreRange range)
{
	return (TableExtent){.nrows = range.nrows, .value_bytes = range.value_bytes};
}

/* Fetch a column of the build input for the given rows. */
extern Vector table_gather(const JoinTable *table, int column, const uint32 *rows, int nrows,
						   VectorBuffer *into);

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
