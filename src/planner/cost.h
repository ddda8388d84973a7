/*
 * cost.h
 *		What reading and joining batches costs, in the planner's units.
 */
#ifndef SKEWJOIN_COST_H
#define SKEWJOIN_COST_H

#include "planner/input.h"
#include "planner/join_recipe.h"

/* Below this cost a stock plan leaves too little to gain. */
extern Cost cost_worth_improving(void);

/* Of reading a table's pages as batches of "target". */
extern Cost cost_heap_batches(const RelOptInfo *rel, const PathTarget *target, int workers);

/* Of one participant turning rows from slots into batches, and the reverse. */
extern Cost cost_from_slots(double rows, const PathTarget *target);
extern Cost cost_to_slots(double rows, const PathTarget *target);

/* Set the costs of "join", up to delivering its rows as batches.  The inputs are by JoinSide. */
extern void cost_join(const JoinRecipe *recipe, const InputPath *inputs, int workers,
					  InputPath *join);

/* The size of a table that would take as long to scan as the join's pairs take to produce. */
extern double join_work_in_pages(const JoinClauses *clauses);

#endif /* SKEWJOIN_COST_H */
