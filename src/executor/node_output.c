/*
 * node_output.c
 *		How the rows of one of our plan nodes reach a stock parent: in slots.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/tlist.h"

#include "batch/expr.h"
#include "executor/node_io.h"
#include "executor/top_rows.h"

static ExecutorStart_hook_type previous_executor_start;

typedef struct RowOutput
{
	const Batch *batch;
	const RowIndex *rows; /* those of its rows that are output */
	int next_row;
	int nrows;

	/*
	 * The target list is computed for a whole batch when nobody could tell.
	 * Otherwise PostgreSQL computes it for each row that is asked for.
	 */
	BatchExpr **targets; /* NULL if it never can be */
	Vector *results;
	int ntargets;
	bool has_results;
	Bitmapset *scan_columns; /* those that the target list and the qual read */

	TopRows *top; /* of the current run, if there is any */
	RowIndex top_rows[BATCH_ROWS];
} RowOutput;

static RowOutput *
row_output_create(SkewNode *node)
{
	PlanState *planstate = &node->css.ss.ps;
	const Plan *plan = planstate->plan;
	MemoryContext caller_context = MemoryContextSwitchTo(planstate->state->es_query_cxt);
	RowOutput *output = palloc0(sizeof(RowOutput));
	TupleTableSlot *scan_slot = node->css.ss.ss_ScanTupleSlot;
	ListCell *cell;

	output->ntargets = list_length(plan->targetlist);
	output->scan_columns = batch_expr_columns(
		(Node *) list_concat(get_tlist_exprs(plan->targetlist, true), plan->qual));
	memset(scan_slot->tts_isnull, true, scan_slot->tts_tupleDescriptor->natts);
	if (plan->qual == NIL &&
		batch_expr_is_supported((Node *) get_tlist_exprs(plan->targetlist, true)))
	{
		List *exprs = node_output_exprs(node);

		output->targets = palloc(sizeof(BatchExpr *) * output->ntargets);
		output->results = palloc(sizeof(Vector) * output->ntargets);
		foreach(cell, exprs)
			output->targets[foreach_current_index(cell)] =
				batch_expr_compile(lfirst(cell), planstate);
	}
	MemoryContextSwitchTo(caller_context);
	return output;
}

static bool
compute_results(RowOutput *output)
{
	for (int i = 0; i < output->ntargets; i++)
	{
		if (!batch_expr_try(output->targets[i], output->batch, all_rows, output->nrows,
							&output->results[i]))
			return false;
	}
	return true;
}

static void
keep_top_rows(SkewNode *node, RowOutput *output)
{
	if (output->top == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(node->run_context);

		output->top = top_rows_create(node->sort);
		MemoryContextSwitchTo(caller_context);
	}
	if (output->top == NULL)
		return;
	output->rows = output->top_rows;
	output->nrows = top_rows_select(output->top, output->results, output->nrows, output->top_rows);
	node->report->outranked_rows += output->batch->nrows - output->nrows;
}

static bool
fetch_batch(SkewNode *node, RowOutput *output)
{
	output->batch = node_next_batch(node);
	if (output->batch == NULL)
		return false;
	output->rows = all_rows;
	output->next_row = 0;
	output->nrows = output->batch->nrows;
	output->has_results = output->targets != NULL && compute_results(output);
	if (output->has_results && node->sort != NULL)
		keep_top_rows(node, output);
	return true;
}

/* Does the work of ExecClearTuple and ExecStoreVirtualTuple without their calls. */
static inline TupleTableSlot *
store_results(TupleTableSlot *slot, RowOutput *output)
{
	const Vector *results = output->results;
	int ntargets = output->ntargets;
	int row = output->rows[output->next_row++];
	Datum *values = slot->tts_values;
	bool *nulls = slot->tts_isnull;

	if (unlikely(TTS_SHOULDFREE(slot)))
		ExecClearTuple(slot);
	for (int i = 0; i < ntargets; i++)
	{
		values[i] = results[i].values[row];
		nulls[i] = vector_is_null(results[i], row);
	}
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
	slot->tts_nvalid = (AttrNumber) ntargets;
	return slot;
}

/* NULL if the qual rejects the row. */
static TupleTableSlot *
project_row(SkewNode *node, RowOutput *output)
{
	PlanState *planstate = &node->css.ss.ps;
	TupleTableSlot *slot = ExecClearTuple(node->css.ss.ss_ScanTupleSlot);
	int row = output->rows[output->next_row++];
	int column = -1;

	while ((column = bms_next_member(output->scan_columns, column)) >= 0)
	{
		Vector vector = output->batch->columns[node->scan_columns[column]];

		slot->tts_values[column] = vector.values[row];
		slot->tts_isnull[column] = vector_is_null(vector, row);
	}
	ResetExprContext(planstate->ps_ExprContext);
	planstate->ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	if (!ExecQual(planstate->qual, planstate->ps_ExprContext))
	{
		InstrCountFiltered1(planstate, 1);
		return NULL;
	}
	return planstate->ps_ProjInfo != NULL ? ExecProject(planstate->ps_ProjInfo) : slot;
}

static pg_noinline TupleTableSlot *
find_next_row(SkewNode *node)
{
	RowOutput *output;
	TupleTableSlot *slot = NULL;

	if (node->output == NULL)
		node->output = row_output_create(node);
	output = node->output;
	while (slot == NULL)
	{
		if (output->next_row < output->nrows)
			slot = output->has_results ? store_results(node->css.ss.ps.ps_ResultTupleSlot, output)
									   : project_row(node, output);
		else if (!fetch_batch(node, output))
			break;
	}
	return slot;
}

TupleTableSlot *
node_next_row(CustomScanState *state)
{
	RowOutput *output = ((SkewNode *) state)->output;

	if (likely(output != NULL && output->has_results && output->next_row < output->nrows))
		return store_results(state->ss.ps.ps_ResultTupleSlot, output);
	return find_next_row((SkewNode *) state);
}

void
node_discard_rows(SkewNode *node)
{
	if (node->output == NULL)
		return;
	node->output->nrows = 0;
	node->output->top = NULL;
}

/* A plan node is not told its parent, so look for the one under the query's own ORDER BY. */
static void
start_executor(QueryDesc *query, int flags)
{
	(previous_executor_start != NULL ? previous_executor_start : standard_ExecutorStart)(query,
																						 flags);
	for (PlanState *plan = query->planstate; plan != NULL; plan = outerPlanState(plan))
	{
		SkewNode *node =
			IsA(plan, SortState) ? node_from_planstate(outerPlanState(plan), NULL) : NULL;

		if (node != NULL)
			node->sort = (SortState *) plan;
	}
}

void
node_output_install(void)
{
	previous_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
