/*
 * reducer.h
 *		How an aggregate takes a join's matches before they are multiplied out.
 *
 * A join with no condition beyond its keys offers each batch of matched probe
 * rows to its reducer.  If the reducer absorbs them, the join does not produce
 * their pairs.  Unmatched rows, and batches that it refuses, are output as usual.
 */
#ifndef SKEWJOIN_REDUCER_H
#define SKEWJOIN_REDUCER_H

#include "join/table.h"

typedef struct JoinMatches
{
	const Batch *probe;	  /* the probe input's columns */
	const RowIndex *rows; /* those that have a match; all_rows if every one has */
	int nrows;
	const uint32 *keys; /* by probe row: the key's id in the table */
	uint64 npairs;		/* the joined rows that they stand for */
} JoinMatches;

typedef struct JoinReducer JoinReducer;

struct JoinReducer
{
	bool (*absorb)(JoinReducer *reducer, const JoinTable *table, const JoinMatches *matches);

	/* The table is about to be replaced, or the join to end: use its rows now. */
	void (*flush)(JoinReducer *reducer, const JoinTable *table);
};

#endif /* SKEWJOIN_REDUCER_H */
