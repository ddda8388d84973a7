/*
 * aggregation.h
 *		A complete GROUP BY, from input batches to batches of keys and results.
 */
#ifndef SKEWJOIN_AGGREGATION_H
#define SKEWJOIN_AGGREGATION_H

#include "aggregate/preaggregate.h"
#include "batch/source.h"

/* The expressions are over the input's batches. */
typedef struct AggregationSpec
{
	List *keys;
	List *operators;
	List *results;	/* Aggrefs, and columns to be taken from any one row */
	bool has_total; /* is there a group even when there are no rows? */
} AggregationSpec;

typedef struct AggregationPlan AggregationPlan;
typedef struct Aggregation Aggregation;

/* What the node evaluates for each input row: keys, arguments and filters. */
extern List *aggregate_row_exprs(const AggregationSpec *spec);

extern AggregationPlan *aggregation_compile(const AggregationSpec *spec, PlanState *parent);

/* The input is these "outputs" of a join's joined row.  Pre-aggregate if allowed and possible. */
extern void aggregation_read_join(AggregationPlan *plan, const JoinSpec *join, List *outputs,
								  bool may_preaggregate, PlanState *parent);

/* One participant's part in one run, in the current memory context.  It adds to the counts. */
extern Aggregation *aggregation_start(const AggregationPlan *plan, Team *team,
									  PreaggregateCounts *counts);

/* For the join, if the plan pre-aggregates; else NULL. */
extern JoinReducer *aggregation_reducer(const Aggregation *self);

/* Read the input, unless the others have already finished it. */
extern void aggregation_consume(Aggregation *self, Source *input);

/* The keys and then the results of some groups, or NULL.  Only the first call waits for others. */
extern Batch *aggregation_next(Aggregation *self);
extern void aggregation_stop(Aggregation *self);

#endif /* SKEWJOIN_AGGREGATION_H */
