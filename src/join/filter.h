/*
 * filter.h
 *		The early filter: finds probe rows that have no partner, before they cost more.
 */
#ifndef SKEWJOIN_FILTER_H
#define SKEWJOIN_FILTER_H

#include "batch/source.h"
#include "join/table.h"

/* Each hash sets three bits of one word. */
typedef struct Bloom
{
	uint64 *words;
	uint32 nwords; /* 0 if there is no filter */
} Bloom;

/* Tests against the table if that has the whole build side, and otherwise the Bloom filter. */
typedef struct EarlyFilter
{
	KeyFilter for_source;
	const JoinTable *table;
	Bloom bloom;
	KeyHasher *hasher;
	uint64 *removed; /* a counter to add to */
	Backoff in_source;
	Backoff in_join;
} EarlyFilter;

/* The words for about this many keys; 0 if "limit" bytes are too few to be of use. */
extern uint32 bloom_words_for(double nkeys, Size limit);
extern void bloom_add(Bloom bloom, KeyHasher *hasher, const RowIndex *rows, int nrows);

/* Let a source drop rows, if it can.  The filter must cover the whole build side by now. */
extern void filter_push_down(EarlyFilter *filter, Source *source);

/* Keep the selected rows of the hasher's batch that pass the Bloom filter. */
extern int filter_hashed_rows(EarlyFilter *filter, RowIndex *rows, int nrows);

#endif /* SKEWJOIN_FILTER_H */
