/*
 * ranks.h
 *		A set of integers that numbers them 1, 2, 3, ... in ascending order.
 */
#ifndef SKEWJOIN_RANKS_H
#define SKEWJOIN_RANKS_H

#include "batch/batch.h"

/* Starts zeroed. */
typedef struct Ranks
{
	uint64 min;
	uint64 span; /* how many integers, from "min" on, may be members */
	uint32 count;
	struct RankWord *words;
} Ranks;

extern Size ranks_size(uint64 span);

/* Begin, add all the members in any order and with any repeats, and finish. */
extern void ranks_begin(Ranks *ranks, MemoryContext context, int64 min, uint64 span);
extern void ranks_add(Ranks *ranks, const Datum *values, int nrows);
extern void ranks_finish(Ranks *ranks);
extern void ranks_release(Ranks *ranks);

/* The number of each value, or 0 if it is no member. */
extern void ranks_find(const Ranks *ranks, const Datum *values, int nrows, uint32 *ids);

#endif /* SKEWJOIN_RANKS_H */
