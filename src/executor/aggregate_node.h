/*
 * aggregate_node.h
 *		Custom Scan (SkewAggregate).
 */
#ifndef SKEWJOIN_AGGREGATE_NODE_H
#define SKEWJOIN_AGGREGATE_NODE_H

#include "aggregate/aggregation.h"
#include "executor/node.h"

extern const CustomScanMethods aggregate_scan_methods;

/*
 * The node's part of custom_private.  Its scan row is the keys and then the
 * results, and custom_exprs begins with the keys.
 */
extern List *aggregate_node_private(const AggregationSpec *spec);

#endif /* SKEWJOIN_AGGREGATE_NODE_H */
