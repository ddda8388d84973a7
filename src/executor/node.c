/*
 * node.c
 *		The life of one of our plan nodes: runs, rescans and parallel state.
 *
 * A run starts when the first row is asked for.  It stops after the last, or at
 * a rescan or shutdown, and then holds no memory, pin or file.
 *
 * Workers keep their reports in the query's segment.  PostgreSQL has no
 * callback between the workers' end and the segment's, so the leader collects
 * the reports as it detaches.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "executor/node_io.h"

typedef struct NodeShared
{
	TeamShared team;
	pg_atomic_uint32 claimed_children; /* a bit each */
	int nworkers;
} NodeShared;

static const CustomExecMethods node_exec_methods;

/* Runs */

void
node_start(SkewNode *node)
{
	MemoryContext caller_context;

	if (node->team != NULL || node->exhausted)
		return;
	caller_context = MemoryContextSwitchTo(node->run_context);
	node->team = node->shared ? team_join(&node->shared->team, node->area) : team_create_solo();
	node->report->took_part = true;
	node->methods->start(node);
	MemoryContextSwitchTo(caller_context);
}

Batch *
node_next_batch(SkewNode *node)
{
	MemoryContext caller_context;
	Batch *batch;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (node->exhausted)
		return NULL;
	node_start(node);

	caller_context = MemoryContextSwitchTo(node->run_context);
	batch = node->methods->next(node);
	MemoryContextSwitchTo(caller_context);

	if (batch != NULL)
		node->report->rows += batch->nrows;
	else
		node_stop(node);
	return batch;
}

void
node_measure_memory(SkewNode *node)
{
	team_measure_memory(node->team);
	node->report->peak_memory = Max(node->report->peak_memory, node->team->peak_memory);
}

void
node_stop(SkewNode *node)
{
	MemoryContext caller_context;

	node->exhausted = true;
	if (node->team == NULL)
		return;
	node_discard_rows(node);
	node_measure_memory(node);

	/* The inputs go first, since they may hold this run's filters and reducer. */
	caller_context = MemoryContextSwitchTo(node->run_context);
	for (int i = 0; i < list_length(node->css.custom_ps); i++)
		node->inputs[i]->reset(node->inputs[i]);
	if (node->methods->stop != NULL)
		node->methods->stop(node);
	node->report->disk_bytes += node->team->disk_used;
	team_leave(node->team);
	MemoryContextSwitchTo(caller_context);

	node->team = NULL;
	MemoryContextReset(node->run_context);
}

bool
node_claim_child(SkewNode *node, int child)
{
	uint32 bit = 1U << child;

	return node->shared == NULL ||
		   (pg_atomic_fetch_or_u32(&node->shared->claimed_children, bit) & bit) == 0;
}

/* Beginning and end */

static void
open_inputs(SkewNode *node)
{
	const CustomScan *plan = (CustomScan *) node->css.ss.ps.plan;
	const List *is_partial = linitial(plan->custom_private);

	for (int i = 0; i < list_length(plan->custom_plans); i++)
	{
		node->inputs[i] = node_open_child(node, i);
		if (plan->scan.plan.parallel_aware && !list_nth_int(is_partial, i))
			node->inputs[i] = elected_source_create(node->inputs[i], node, i);
	}
}

static void
node_begin(CustomScanState *state, EState *estate, int eflags)
{
	SkewNode *node = (SkewNode *) state;
	const CustomScan *plan = (CustomScan *) state->ss.ps.plan;
	int ncolumns = list_length(plan->custom_scan_tlist);
	ListCell *cell;

	foreach(cell, plan->custom_plans)
		state->custom_ps = lappend(state->custom_ps, ExecInitNode(lfirst(cell), estate, eflags));
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	node->run_context =
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin run", ALLOCSET_DEFAULT_SIZES);
	node->nreports = 1;
	node->reports = palloc0(node->methods->report_size);
	node->report = (NodeReport *) node->reports;
	node->scan_columns = palloc(sizeof(int) * ncolumns);
	for (int i = 0; i < ncolumns; i++)
		node->scan_columns[i] = i;

	open_inputs(node);
	node->methods->prepare(node);
}

static void
node_rescan(CustomScanState *state)
{
	SkewNode *node = (SkewNode *) state;
	ListCell *cell;

	node_stop(node);
	node->exhausted = false;
	foreach(cell, state->custom_ps)
	{
		PlanState *child = lfirst(cell);

		/* A child whose parameters changed is rescanned when it is next read. */
		if (state->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(child, state->ss.ps.chgParam);
		if (child->chgParam == NULL)
			ExecReScan(child);
	}
}

static void
node_end(CustomScanState *state)
{
	SkewNode *node = (SkewNode *) state;
	bool is_worker = state->ss.ps.plan->parallel_aware && IsParallelWorker();
	ListCell *cell;

	node_stop(node);
	if (node->nreports > 0 && !is_worker && node->methods->finish != NULL)
		node->methods->finish(node);
	foreach(cell, state->custom_ps)
		ExecEndNode(lfirst(cell));
}

/* Parallel state */

static char *
worker_reports(NodeShared *shared)
{
	return (char *) shared + MAXALIGN(sizeof(NodeShared));
}

static Size
node_estimate_shared(CustomScanState *state, ParallelContext *parallel)
{
	return add_size(MAXALIGN(sizeof(NodeShared)),
					mul_size(parallel->nworkers, ((SkewNode *) state)->methods->report_size));
}

/* Runs as the segment is detached, also after an error, so it only copies. */
static void
collect_reports(dsm_segment *segment, Datum argument)
{
	SkewNode *node = (SkewNode *) DatumGetPointer(argument);
	Size size = node->methods->report_size;

	memcpy(node->reports + size, worker_reports(node->shared), size * node->shared->nworkers);
	node->segment = NULL;
	node->shared = NULL;
}

static void
cancel_collection(void *argument)
{
	SkewNode *node = argument;

	if (node->segment != NULL)
		cancel_on_dsm_detach(node->segment, collect_reports, PointerGetDatum(node));
}

static void
make_room_for_reports(SkewNode *node, int nreports)
{
	Size size = node->methods->report_size;

	if (nreports <= node->nreports)
		return;
	node->reports = repalloc(node->reports, size * nreports);
	memset(node->reports + size * node->nreports, 0, size * (nreports - node->nreports));
	node->report = (NodeReport *) node->reports;
	node->nreports = nreports;
}

static void
node_initialize_shared(CustomScanState *state, ParallelContext *parallel, void *space)
{
	SkewNode *node = (SkewNode *) state;
	EState *estate = state->ss.ps.state;
	Size size = node->methods->report_size;
	NodeShared *shared = space;

	/* Without a segment there will be no workers. */
	if (parallel->seg == NULL)
		return;

	make_room_for_reports(node, parallel->nworkers + 1);
	team_shared_init(&shared->team, parallel->nworkers + 1, parallel->seg);
	pg_atomic_init_u32(&shared->claimed_children, 0);
	shared->nworkers = parallel->nworkers;
	memcpy(worker_reports(shared), node->reports + size, size * shared->nworkers);

	if (node->on_free.func == NULL)
	{
		node->on_free = (MemoryContextCallback){.func = cancel_collection, .arg = node};
		MemoryContextRegisterResetCallback(estate->es_query_cxt, &node->on_free);
	}
	on_dsm_detach(parallel->seg, collect_reports, PointerGetDatum(node));
	node->segment = parallel->seg;
	node->shared = shared;
	node->area = estate->es_query_dsa;
}

static void
node_reinitialize_shared(CustomScanState *state, ParallelContext *parallel, void *space)
{
	SkewNode *node = (SkewNode *) state;

	if (node->shared == NULL)
		return;

	/* The leader's own rescan may be still to come. */
	if (node->team != NULL)
		node_stop(node);
	team_reset(&node->shared->team, node->area);
	pg_atomic_write_u32(&node->shared->claimed_children, 0);
}

static void
node_initialize_worker(CustomScanState *state, shm_toc *toc, void *space)
{
	SkewNode *node = (SkewNode *) state;

	node->shared = space;
	node->area = state->ss.ps.state->es_query_dsa;
	node->report =
		(NodeReport *) (worker_reports(space) + node->methods->report_size * ParallelWorkerNumber);
}

/* This also follows each FETCH from a cursor, whose run is never shared and has to go on. */
static void
node_shutdown(CustomScanState *state)
{
	SkewNode *node = (SkewNode *) state;

	if (node->shared != NULL)
		node_stop(node);
	else if (node->team != NULL)
		node_measure_memory(node);
}

static void
node_explain(CustomScanState *state, List *ancestors, ExplainState *es)
{
	SkewNode *node = (SkewNode *) state;

	node->methods->explain(node, ancestors, es);
}

static const CustomExecMethods node_exec_methods = {
	.CustomName = "skewjoin",
	.BeginCustomScan = node_begin,
	.ExecCustomScan = node_next_row,
	.EndCustomScan = node_end,
	.ReScanCustomScan = node_rescan,
	.EstimateDSMCustomScan = node_estimate_shared,
	.InitializeDSMCustomScan = node_initialize_shared,
	.ReInitializeDSMCustomScan = node_reinitialize_shared,
	.InitializeWorkerCustomScan = node_initialize_worker,
	.ShutdownCustomScan = node_shutdown,
	.ExplainCustomScan = node_explain,
};

/* Access */

Node *
node_create_state(const SkewNodeMethods *methods)
{
	SkewNode *node = palloc0(methods->state_size);

	NodeSetTag(node, T_CustomScanState);
	node->css.methods = &node_exec_methods;
	node->methods = methods;
	return (Node *) node;
}

List *
node_private(const SkewNode *node)
{
	return list_copy_tail(((CustomScan *) node->css.ss.ps.plan)->custom_private, 1);
}

SkewNode *
node_from_planstate(PlanState *planstate, const SkewNodeMethods *methods)
{
	SkewNode *node = (SkewNode *) planstate;

	if (!IsA(planstate, CustomScanState) || node->css.methods != &node_exec_methods)
		return NULL;
	return methods == NULL || node->methods == methods ? node : NULL;
}

SkewNode *
node_batch_child(const SkewNode *node, int child)
{
	return node->batch_children[child];
}

static Node *
renumber_mutator(Node *expr, void *columns)
{
	Var *var;

	if (expr == NULL)
		return NULL;
	if (!IsA(expr, Var))
		return expression_tree_mutator(expr, renumber_mutator, columns);
	var = copyObjectImpl(expr);
	var->varattno = (AttrNumber) (((const int *) columns)[var->varattno - 1] + 1);
	return (Node *) var;
}

Node *
renumber_columns(Node *expr, const int *columns)
{
	return renumber_mutator(expr, unconstify(int *, columns));
}

List *
node_output_exprs(const SkewNode *node)
{
	List *exprs = NIL;
	ListCell *cell;

	foreach(cell, node->css.ss.ps.plan->targetlist)
		exprs = lappend(exprs, renumber_columns((Node *) lfirst_node(TargetEntry, cell)->expr,
												node->scan_columns));
	return exprs;
}

int
node_report_count(const SkewNode *node)
{
	return node->nreports;
}

const NodeReport *
node_report(const SkewNode *node, int participant)
{
	return (const NodeReport *) (node->reports + node->methods->report_size * participant);
}
