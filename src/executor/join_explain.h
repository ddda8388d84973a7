/*
 * join_explain.h
 *		What a SkewJoin says of itself, in EXPLAIN and in the log.
 */
#ifndef SKEWJOIN_JOIN_EXPLAIN_H
#define SKEWJOIN_JOIN_EXPLAIN_H

#include "executor/node.h"

extern void join_explain(SkewNode *node, List *ancestors, ExplainState *es);

/* One line, if the join was as skewed as skewjoin.log_min_ratio. */
extern void join_log_skew(SkewNode *node);

#endif /* SKEWJOIN_JOIN_EXPLAIN_H */
