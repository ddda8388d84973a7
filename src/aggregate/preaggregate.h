/*
 * preaggregate.h
 *		Aggregating a join's matches without producing them.
 */
#ifndef SKEWJOIN_PREAGGREGATE_H
#define SKEWJOIN_PREAGGREGATE_H

#include "aggregate/grouper.h"
#include "aggregate/sides.h"
#include "join/reducer.h"

typedef struct PreaggregateCounts
{
	uint64 rows_before; /* joined rows that were never produced */
	uint64 rows_after;	/* partial groups that took their place */
} PreaggregateCounts;

/* A reducer for one run, which feeds a grouper for each SplitGrouping and adds to the counts. */
extern JoinReducer *preaggregator_create(List *splits, Grouper **groupers, Size budget,
										 PreaggregateCounts *counts);

#endif /* SKEWJOIN_PREAGGREGATE_H */
