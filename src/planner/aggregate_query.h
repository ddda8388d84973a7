/*
 * aggregate_query.h
 *		A GROUP BY, plain aggregate or SELECT DISTINCT, in SkewAggregate's terms.
 */
#ifndef SKEWJOIN_AGGREGATE_QUERY_H
#define SKEWJOIN_AGGREGATE_QUERY_H

#include "nodes/pathnodes.h"

#include "aggregate/aggregation.h"

typedef struct AggregateQuery
{
	PathTarget *target;
	List *having;
	List *scan_row; /* keys and results: all that the target and HAVING read */
	int nkeys;
	List *operators;
	bool has_total;
} AggregateQuery;

/* These return false if the node cannot run the query. */
extern bool aggregate_query_for_grouping(PlannerInfo *root, RelOptInfo *grouped_rel,
										 const GroupPathExtraData *extra, AggregateQuery *query);
extern bool aggregate_query_for_distinct(PlannerInfo *root, RelOptInfo *input_rel,
										 AggregateQuery *query);

/* The plain columns from which the scan row can be computed. */
extern PathTarget *aggregate_query_columns(PlannerInfo *root, const AggregateQuery *query);

/* Restate the scan row over an input with these columns; false if it cannot be evaluated so. */
extern bool aggregate_query_bind(const AggregateQuery *query, List *columns, AggregationSpec *spec);

#endif /* SKEWJOIN_AGGREGATE_QUERY_H */
