/*
 * node_input.c
 *		How rows enter one of our plan nodes.
 *
 * Between two of our nodes they stay in batches, even across stock nodes that
 * only filter and project.  That bypasses ExecProcNode, so its rescan check and
 * its instrumentation are repeated here.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/tlist.h"

#include "batch/expr.h"
#include "batch/heap/scan.h"
#include "executor/node_io.h"

/* The scan rows that pass a plan node's qual */

typedef struct PlanSource
{
	Source source;
	PlanState *planstate;
	SkewNode *node; /* if the plan node is ours... */
	Source *input;	/* ...and otherwise what it reads */

	BatchExpr *qual;	/* NULL if there is none */
	Bitmapset *columns; /* those that the target list reads */
	Batch *passed;
	VectorBuffer *buffers;
} PlanSource;

static Batch *
next_scan_rows(PlanSource *self)
{
	return self->node != NULL ? node_next_batch(self->node) : self->input->next(self->input);
}

/* NULL if no row passes. */
static Batch *
apply_qual(PlanSource *self, const Batch *batch)
{
	RowIndex rows[BATCH_ROWS];
	int nrows = batch_qual_select(self->qual, batch, all_rows, batch->nrows, rows);
	VectorBuffer *buffer = self->buffers;
	int column = -1;

	InstrCountFiltered1(self->planstate, batch->nrows - nrows);
	self->passed->nrows = nrows;
	while ((column = bms_next_member(self->columns, column)) >= 0)
		self->passed->columns[column] =
			vector_gather(batch->columns[column], rows, nrows, buffer++);
	return nrows > 0 ? self->passed : NULL;
}

static Batch *
plan_source_next(Source *source)
{
	PlanSource *self = (PlanSource *) source;
	Instrumentation *instrument = self->planstate->instrument;
	Batch *passed = NULL;
	Batch *batch;

	rescan_if_changed(self->planstate);
	if (instrument != NULL)
		InstrStartNode(instrument);
	while (passed == NULL && (batch = next_scan_rows(self)) != NULL)
		passed = self->qual != NULL ? apply_qual(self, batch) : batch;
	if (instrument != NULL)
		InstrStopNode(instrument, passed != NULL ? passed->nrows : 0);
	return passed;
}

static void
plan_source_reset(Source *source)
{
	PlanSource *self = (PlanSource *) source;

	if (self->node != NULL)
		node_stop(self->node);
	else
		self->input->reset(self->input);
}

static void
plan_source_add_filter(Source *source, KeyFilter *filter, const int *columns)
{
	SkewNode *node = ((PlanSource *) source)->node;
	MemoryContext caller_context;

	rescan_if_changed(&node->css.ss.ps);
	node_start(node);
	if (node->exhausted)
		return;
	caller_context = MemoryContextSwitchTo(node->run_context);
	node->methods->add_filter(node, filter, columns);
	MemoryContextSwitchTo(caller_context);
}

/* Takes "self" with its plan node and input set, and the expressions as they read that input. */
static Source *
plan_source_create(PlanSource self, List *qual, List *targets)
{
	PlanSource *source = palloc(sizeof(PlanSource));

	self.source = (Source){plan_source_next, plan_source_reset};
	if (self.node != NULL && self.node->methods->add_filter != NULL)
		self.source.add_filter = plan_source_add_filter;
	if (qual != NIL)
	{
		self.qual = batch_qual_compile(qual, self.planstate);
		self.columns = batch_expr_columns((Node *) targets);
		self.passed = batch_create(Max(bms_prev_member(self.columns, -1) + 1, 0));
		self.buffers = palloc(sizeof(VectorBuffer) * bms_num_members(self.columns));
	}
	*source = self;
	return projection_source_create(&source->source, targets, self.planstate);
}

/* What a stock node reads, if all that it does is filter and project; otherwise NULL. */
static PlanState *
projected_plan(PlanState *planstate)
{
	if (planstate->state->es_epq_active != NULL)
		return NULL;
	if (IsA(planstate, SubqueryScanState))
		return ((SubqueryScanState *) planstate)->subplan;
	if (IsA(planstate, ResultState) && ((Result *) planstate->plan)->resconstantqual == NULL)
		return outerPlanState(planstate);
	return NULL;
}

static Source *open_plan(PlanState *planstate);

/* NULL if the plan's rows can only be had in slots. */
static Source *
open_batches(PlanState *planstate)
{
	const Plan *plan = planstate->plan;
	SkewNode *node = node_from_planstate(planstate, NULL);
	PlanState *below = projected_plan(planstate);
	List *targets = get_tlist_exprs(plan->targetlist, true);
	Node *exprs = (Node *) list_make2(plan->qual, targets);
	Source *input;

	check_stack_depth();
	if (node == NULL && below == NULL)
		return heap_source_create(planstate, open_plan);
	if (!batch_expr_is_supported(exprs))
		return NULL;
	if (node != NULL)
		return plan_source_create(
			(PlanSource){.planstate = planstate, .node = node},
			(List *) renumber_columns((Node *) plan->qual, node->scan_columns),
			node_output_exprs(node));
	input = batch_expr_reads_only_columns(exprs) ? open_batches(below) : NULL;
	if (input == NULL)
		return NULL;
	return plan_source_create((PlanSource){.planstate = planstate, .input = input}, plan->qual,
							  targets);
}

static Source *
open_plan(PlanState *planstate)
{
	Source *batches = open_batches(planstate);

	return batches != NULL ? batches : slot_source_create(planstate);
}

Source *
node_open_child(SkewNode *node, int child)
{
	PlanState *planstate = list_nth(node->css.custom_ps, child);
	Source *batches = open_batches(planstate);

	if (batches == NULL)
		return slot_source_create(planstate);
	if (planstate->plan->qual == NIL)
		node->batch_children[child] = node_from_planstate(planstate, NULL);
	return batches;
}

/* A child that only one participant may read */

typedef struct ElectedSource
{
	Source source;
	Source *input;
	SkewNode *node;
	int child;
	bool is_elected;
} ElectedSource;

static Batch *
elected_next(Source *source)
{
	ElectedSource *self = (ElectedSource *) source;

	self->is_elected = self->is_elected || node_claim_child(self->node, self->child);
	return self->is_elected ? self->input->next(self->input) : NULL;
}

static void
elected_reset(Source *source)
{
	ElectedSource *self = (ElectedSource *) source;

	self->is_elected = false;
	self->input->reset(self->input);
}

static Batch *
elected_sample(Source *source, int step, int nsteps, double *share)
{
	Source *input = ((ElectedSource *) source)->input;

	return input->sample(input, step, nsteps, share);
}

static void
elected_add_filter(Source *source, KeyFilter *filter, const int *columns)
{
	Source *input = ((ElectedSource *) source)->input;

	input->add_filter(input, filter, columns);
}

Source *
elected_source_create(Source *input, SkewNode *node, int child)
{
	ElectedSource *self = palloc(sizeof(ElectedSource));

	*self = (ElectedSource){.source = {.next = elected_next,
									   .reset = elected_reset,
									   .sample = input->sample ? elected_sample : NULL,
									   .add_filter = input->add_filter ? elected_add_filter : NULL},
							.input = input,
							.node = node,
							.child = child};
	return &self->source;
}
