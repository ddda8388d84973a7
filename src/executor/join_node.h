/*
 * join_node.h
 *		Custom Scan (SkewJoin).
 */
#ifndef SKEWJOIN_JOIN_NODE_H
#define SKEWJOIN_JOIN_NODE_H

#include "executor/node.h"
#include "join/reducer.h"
#include "join/report.h"

extern const CustomScanMethods join_scan_methods;
extern const SkewNodeMethods join_node_methods;

/* The node's batches are joined rows, as this describes them. */
extern const JoinSpec *join_node_spec(const SkewNode *node);

/* Does the join output pairs, with no condition or filter beyond its keys? */
extern bool join_node_can_reduce(const SkewNode *node);

/* Offer the matches of the next run to a reducer.  Call before reading from the node. */
extern void join_node_set_reducer(SkewNode *node, JoinReducer *reducer);

/* What the participants saw and did. */
extern JoinSummary join_node_summary(const SkewNode *node);

#endif /* SKEWJOIN_JOIN_NODE_H */
