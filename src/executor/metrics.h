/*
 * metrics.h
 *		What our plan nodes measured, as series of numbers.
 */
#ifndef SKEWJOIN_METRICS_H
#define SKEWJOIN_METRICS_H

#include "nodes/execnodes.h"

typedef struct NodeMetric
{
	const char *name; /* such as "task rows" */
	int nvalues;	  /* at least one */
	double *values;	  /* one per task or participant, in no order */
} NodeMetric;

/* "SkewJoin" or "SkewAggregate"; NULL for any other plan node. */
extern const char *skew_node_name(const Plan *plan);

/*
 * The NodeMetrics of a node that ran with instrumentation; NIL if it is not
 * ours.  Call between ExecutorFinish and ExecutorEnd.
 */
extern List *skew_node_metrics(PlanState *planstate);

#endif /* SKEWJOIN_METRICS_H */
