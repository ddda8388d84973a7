/*
 * run_query.c
 *		Planning and running a query tree, for callers that need more than its rows.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "executor/metrics.h"
#include "functions/run_query.h"

Query *
query_rewritten(const Query *analysed)
{
	return linitial_node(Query, QueryRewrite(copyObjectImpl(analysed)));
}

static DestReceiver *
receiver_for(Tuplestorestate *store)
{
	DestReceiver *receiver;

	if (store == NULL)
		return None_Receiver;
	receiver = CreateTuplestoreDestReceiver();
	SetTuplestoreDestReceiverParams(receiver, store, CurrentMemoryContext, false, NULL, NULL);
	return receiver;
}

QueryDesc *
query_run(Query *query, const char *sql, Tuplestorestate *store, int instrument_options)
{
	PlannedStmt *plan = pg_plan_query(query, sql, CURSOR_OPT_PARALLEL_OK, NULL);
	QueryDesc *run = CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot,
									 receiver_for(store), NULL, NULL, instrument_options);

	ExecutorStart(run, 0);
	executor_run_to_end(run);
	ExecutorFinish(run);
	return run;
}

void
query_end(QueryDesc *run)
{
	ExecutorEnd(run);
	run->dest->rDestroy(run->dest);
	FreeQueryDesc(run);
}

static bool
collect_skew_nodes(PlanState *node, void *nodes)
{
	/* A subplan that is used in two places is reached twice. */
	if (skew_node_name(node->plan) != NULL)
		*(List **) nodes = list_append_unique_ptr(*(List **) nodes, node);
	return planstate_tree_walker(node, collect_skew_nodes, nodes);
}

List *
query_skew_nodes(const QueryDesc *run)
{
	List *nodes = NIL;

	collect_skew_nodes(run->planstate, &nodes);
	return nodes;
}
