/*
 * run_query.h
 *		Planning and running a query tree, for callers that need more than its rows.
 */
#ifndef SKEWJOIN_RUN_QUERY_H
#define SKEWJOIN_RUN_QUERY_H

#include "executor/execdesc.h"
#include "utils/tuplestore.h"

/* A copy of an analysed SELECT, with views expanded and row security applied. */
extern Query *query_rewritten(const Query *analysed);

/*
 * Run a rewritten SELECT to its end, with workers, under the active snapshot.
 * Its rows go to "store", or nowhere if that is NULL.  The plan's state can be
 * read until query_end.
 */
extern QueryDesc *query_run(Query *query, const char *sql, Tuplestorestate *store,
							int instrument_options);
extern void query_end(QueryDesc *run);

/* The PlanStates of the run's SkewJoin and SkewAggregate nodes, in the order of EXPLAIN. */
extern List *query_skew_nodes(const QueryDesc *run);

#endif /* SKEWJOIN_RUN_QUERY_H */
