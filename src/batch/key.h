/*
 * key.h
 *		Hashing and equality of join and grouping keys.
 *
 * Each key column is first reduced to one 64-bit word per row.  Equal values
 * always have equal words.  For integers, floats and short strings the
 * converse holds too; the column is then "exact", and comparing words
 * replaces comparing values.  The hash is XXH3 of the words, which for one
 * word is a bijection.
 */
#ifndef SKEWJOIN_KEY_H
#define SKEWJOIN_KEY_H

#include "batch/backoff.h"
#include "batch/batch.h"

typedef enum KeyKind
{
	KEY_INTEGER, /* anything by value that is equal when its bits are */
	KEY_FLOAT,
	KEY_BYTES,	/* bytea, and text under a deterministic collation */
	KEY_PADDED, /* char(n) under a deterministic collation */
	KEY_UUID,
	KEY_NUMERIC,
	KEY_OTHER /* through the type's hash and equality functions */
} KeyKind;

typedef struct KeyColumn
{
	KeyKind kind;
	ColumnType type;
	Oid collation;
	FmgrInfo hash;	/* of this side's values */
	FmgrInfo equal; /* this side's value on the left, a stored value on the right */

	/* Of the latest batch, by original */
	Vector vector;
	const uint64 *words;
	bool exact;
	Backoff usual_strings;
	uint64 *word_buffer;
	VectorBuffer *original_buffer;
} KeyColumn;

typedef struct KeyHasher
{
	int ncolumns;
	KeyColumn *columns;
	bool nulls_match;	   /* as in GROUP BY; otherwise callers must set NULL keys aside */
	MemoryContext scratch; /* for detoasting and for the types' own functions */

	/* Of the latest batch */
	int nrows;

	/*
	 * Joins and dictionaries repeat their values, so keys are often the very same
	 * Datums.  Of such twins only the first, the "original", is hashed and looked up.
	 * Unless that pays, every row is an original.
	 */
	Backoff twin_search;
	int noriginals;
	uint64 original_hashes[BATCH_ROWS];

	/* Only if noriginals < nrows */
	RowIndex row_originals[BATCH_ROWS];
	uint64 row_hashes[BATCH_ROWS];
} KeyHasher;

typedef enum KeyUse
{
	KEY_FOR_GROUPING, /* same-type operators; NULLs are equal */
	KEY_FOR_PROBE,	  /* the operators' left inputs, compared with their right inputs */
	KEY_FOR_BUILD	  /* the operators' right inputs, compared with each other */
} KeyUse;

extern KeyKind key_kind(Oid equality_operator, Oid collation);

/* The lists hold each column's hashable equality operator and collation; they may be empty. */
extern KeyHasher *key_hasher_create(List *operators, List *collations, KeyUse use);

/* Compute the words and hashes of a batch of keys. */
extern void key_hash(KeyHasher *hasher, const Vector *columns, int nrows);

/* The hash of each row of that batch. */
extern const uint64 *key_row_hashes(KeyHasher *hasher);

/* Select the rows that have no NULL in any of the columns. */
extern int key_select_not_null(const Vector *columns, int ncolumns, int nrows, RowIndex *rows);

/* Another hash of the same key, independent for each seed. */
extern uint64 hash_again(uint64 hash, uint64 seed);

/*
 * A hash's partition.  Each depth of repartitioning gets fresh bits, none of
 * which is correlated with the low bits that hash tables use.
 */
static inline uint32
hash_partition(uint64 hash, int depth, uint32 npartitions)
{
	uint64 bits = depth == 0 ? hash : hash_again(hash, depth);

	return (uint32) (((bits >> 32) * npartitions) >> 32);
}

#endif /* SKEWJOIN_KEY_H */
