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
	bool *nulls; /* NULL if there are none */
} TableColumn;

/* The span of a single integer key; when it is narrow, the key indexes an array. */
typedef struct KeySpan
{
	int64 min;
	int64 max;
} KeySpan;

typedef struct JoinTable
{
	uint32 nrows;
	uint32 nkeys;
	uint32 *first_rows; /* by key, with an end marker; NULL if row numbers equal key ids */

	/* Private to table.c */
	const JoinSpec *spec;
	MemoryContext context;
	KeyHasher *hasher;
	KeySet *keys;
	uint32 *dense_keys; /* by key value - dense_min; replaces "keys" */
	int64 dense_min;
	uint64 dense_size;
	TableColumn *columns;
	Arena values;
	char *space; /* the arrays, kept from one load to the next */
	Size space_size;
	Size space_used;
} JoinTable;

extern JoinTable *table_create(const JoinSpec *spec);

/* An upper bound on the memory for these rows.  "span" may be NULL. */
extern Size table_size(const JoinTable *table, int64 nrows, int64 value_bytes, const KeySpan *span);

extern void table_load(JoinTable *table, StoreReader *reader, Store *store, StoreRange range,
					   const KeySpan *span);
extern void table_release(JoinTable *table);

/* Find each probe row's key id, or 0.  Returns whether the hasher now holds the batch. */
extern bool table_find(const JoinTable *table, KeyHasher *hasher, const Vector *keys, int nrows,
					   uint32 *ids);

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
