/*
 * sides.h
 *		Dividing a grouping's keys and accumulators between the sides of a join.
 */
#ifndef SKEWJOIN_SIDES_H
#define SKEWJOIN_SIDES_H

#include "aggregate/groups.h"
#include "batch/source.h"
#include "join/spec.h"

/* Its expressions are over the joined row.  Its layout's first cell counts its rows. */
typedef struct GroupingSide
{
	Grouping *grouping;
	List *key_positions; /* of its keys in the whole grouping */
	List *parts;		 /* its accumulators that the whole grouping needs */
	List *wholes;		 /* and where each is to be merged */
	Inflation inflation;
} GroupingSide;

typedef struct SplitGrouping
{
	const Grouping *whole;
	const JoinSpec *join;
	GroupingSide sides[2];	  /* by JoinSide */
	Bitmapset *build_columns; /* of the joined row, that the build side reads */
} SplitGrouping;

/*
 * The grouping reads the join's output columns, which are "outputs" of its
 * joined row.  Returns NULL if a key or accumulator needs both sides at once.
 */
extern SplitGrouping *grouping_split(const Grouping *whole, const JoinSpec *join, List *outputs,
									 PlanState *parent);

/* Do all of such a grouping's keys come from the build side? */
extern bool grouping_is_by_build(const Grouping *grouping, const JoinSpec *join, List *outputs);

#endif /* SKEWJOIN_SIDES_H */
