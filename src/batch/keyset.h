/*
 * keyset.h
 *		A private hash table that numbers distinct keys 1, 2, 3, ...
 *
 * Joins and aggregates keep what they know of each key in plain arrays,
 * indexed by that id.  Id 0 means "absent".
 */
#ifndef SKEWJOIN_KEYSET_H
#define SKEWJOIN_KEYSET_H

#include "batch/arena.h"
#include "batch/key.h"

#define KEYSET_MAX_KEYS (1U << 30)

typedef struct KeySetColumn
{
	ColumnType type;
	bool exact;	   /* was the column exact in every batch inserted? */
	Datum *values; /* by id, as first seen; NULL if nobody needs them */
	bool *nulls;   /* by id; NULL until a NULL key is inserted */
	uint64 *words; /* by id; only for composite keys, and not where the value is its word */
} KeySetColumn;

typedef struct KeySet
{
	MemoryContext context;
	uint32 nkeys;
	uint32 capacity; /* ids that the arrays have room for */
	uint32 slot_mask;
	uint32 *slots;	/* open addressing; each holds an id */
	uint64 *hashes; /* by id; not the key's own hash if another key had that first */
	int ncolumns;
	KeySetColumn *columns;
	bool rehashed; /* have two different keys had one hash? */
	Arena arena;
} KeySet;

/* "keep_values" makes keyset_gather possible even where lookups need no values. */
extern KeySet *keyset_create(const KeyHasher *hasher, bool keep_values);

/* Forget all keys and make room for this many.  The set also grows by itself, by doubling. */
extern void keyset_reset(KeySet *set, uint32 nkeys);

/* Give the memory back; the set stays usable. */
extern void keyset_release(KeySet *set);

/* Find the id of every row of the hasher's latest batch, adding new keys in row order. */
extern void keyset_insert(KeySet *set, KeyHasher *hasher, uint32 *ids);

/* The same without adding keys. */
extern void keyset_find(const KeySet *set, KeyHasher *hasher, uint32 *ids);

/* The same two for a set of bare hashes, which keyset_create(NULL, false) makes. */
extern void keyset_insert_hashes(KeySet *set, const uint64 *hashes, int nrows, uint32 *ids);
extern void keyset_find_hashes(const KeySet *set, const uint64 *hashes, int nrows, uint32 *ids);

extern Vector keyset_gather(const KeySet *set, int column, const uint32 *ids, int nrows,
							VectorBuffer *into);

/* The memory that the set takes at a given capacity, apart from its arena. */
extern Size keyset_size_for(const KeySet *set, uint64 capacity);

#endif /* SKEWJOIN_KEYSET_H */
