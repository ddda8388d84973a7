/*
 * scan.c
 *		Run a sequential scan a batch at a time, in place of its plan node.
 *
 * The node is never executed, but its descriptor and its instrumentation are
 * used, so parallel set-up, rescans and EXPLAIN work as ever.
 *
 * A batch goes through the quals in the planner's order, which row security
 * relies on, and only then through the joins' filters.  Each test loads just
 * the columns that it reads, for the rows that are left.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"

#include "batch/expr.h"
#include "batch/heap/deform.h"
#include "batch/heap/pages.h"
#include "batch/heap/scan.h"

/* Consecutive quals that need no column beyond those of the first, or a join's filter. */
typedef struct Test
{
	Bitmapset *columns;
	Bitmapset *live; /* the columns that are read after it */
	List *clauses;
	BatchExpr *qual;
	KeyFilter *filter;
	int *key_columns;
	Vector *keys;
} Test;

/* What exists only while the scan is being read, as one of many partitions seldom is. */
typedef struct Workspace
{
	MemoryContext context;
	Deformer *deformer;
	PageReader *reader; /* NULL while only samples are taken */
	PinnedTuples pinned;
} Workspace;

typedef struct ScanSource
{
	Source source;
	ScanState *node;
	MemoryContext context;
	List *quals;
	List *filters;
	Bitmapset *output_columns;
	Bitmapset *wanted_columns;
	Workspace *work;
	bool exhausted;
} ScanSource;

static List *
target_exprs(const Plan *plan)
{
	return get_tlist_exprs(plan->targetlist, true);
}

bool
scan_is_supported(PlanState *node)
{
	Relation relation;

	if (!IsA(node, SeqScanState) || node->state->es_epq_active != NULL ||
		node->state->es_snapshot->snapshot_type != SNAPSHOT_MVCC)
		return false;
	relation = ((ScanState *) node)->ss_currentRelation;
	if (relation->rd_tableam != GetHeapamTableAmRoutine())
		return false;
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		if (TupleDescAttr(RelationGetDescr(relation), i)->attlen < -1)
			return false;
	}
	return batch_scan_qual_is_supported(node->plan->qual, node->state->es_plannedstmt) &&
		   batch_expr_is_supported((Node *) target_exprs(node->plan)) &&
		   batch_expr_reads_only_columns((Node *) node->plan->qual) &&
		   batch_expr_reads_only_columns((Node *) target_exprs(node->plan));
}

void
rescan_if_changed(PlanState *node)
{
	MemoryContext caller;

	if (node->chgParam == NULL)
		return;
	caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	ExecReScan(node);
	MemoryContextSwitchTo(caller);
}

/* Returns the workspace with no tuples in it. */
static Workspace *
open_workspace(ScanSource *self)
{
	Workspace *work = self->work;
	MemoryContext caller;

	rescan_if_changed(&self->node->ps);
	if (work != NULL)
	{
		pages_unpin(&work->pinned);
		return work;
	}

	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(self->context, "skewjoin scan", ALLOCSET_DEFAULT_SIZES));
	work = palloc(sizeof(Workspace));
	work->context = CurrentMemoryContext;
	work->deformer =
		deformer_create(RelationGetDescr(self->node->ss_currentRelation), self->wanted_columns);
	work->reader = NULL;
	work->pinned.npins = 0;
	pages_unpin(&work->pinned);
	MemoryContextSwitchTo(caller);
	return self->work = work;
}

static void
close_workspace(ScanSource *self)
{
	Workspace *work = self->work;

	if (work == NULL)
		return;
	self->work = NULL;
	pages_unpin(&work->pinned);
	if (work->reader != NULL)
		pages_end(work->reader);
	MemoryContextDelete(work->context);
}

static void
begin_reading(ScanSource *self)
{
	ScanState *node = self->node;
	MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);

	if (node->ss_currentScanDesc == NULL)
		node->ss_currentScanDesc =
			table_beginscan(node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);
	MemoryContextSwitchTo(self->work->context);
	self->work->reader = pages_begin(node->ss_currentScanDesc);
	MemoryContextSwitchTo(caller);
}

static void
load_columns(Deformer *deformer, const Bitmapset *columns)
{
	int column = -1;

	while ((column = bms_next_member(columns, column)) >= 0)
		deformer_load(deformer, column);
}

static void
apply_tests(Deformer *deformer, Batch *batch, List *tests)
{
	RowIndex passed[BATCH_ROWS];
	ListCell *cell;

	foreach(cell, tests)
	{
		Test *test = lfirst(cell);
		KeyFilter *filter = test->filter;
		int npassed;

		if (batch->nrows == 0)
			break;
		load_columns(deformer, test->columns);
		if (filter == NULL)
			npassed = batch_qual_select(test->qual, batch, all_rows, batch->nrows, passed);
		else
		{
			for (int i = 0; i < filter->ncolumns; i++)
				test->keys[i] = batch->columns[test->key_columns[i]];
			npassed = filter->select(filter, test->keys, batch->nrows, passed);
		}
		deformer_keep(deformer, passed, npassed, test->live);
	}
}

static Batch *
apply_quals(ScanSource *self)
{
	Workspace *work = self->work;
	Batch *batch = deformer_begin(work->deformer, &work->pinned);

	apply_tests(work->deformer, batch, self->quals);
	return batch;
}

/* Rows that only a join's filter drops still count as the scan's output. */
static Batch *
read_batch(ScanSource *self, double *nqualified)
{
	Workspace *work = self->work;

	if (work->reader == NULL)
		begin_reading(self);
	while (pages_read(work->reader, &work->pinned))
	{
		Batch *batch = apply_quals(self);

		*nqualified += batch->nrows;
		InstrCountFiltered1(self->node, work->pinned.ntuples - batch->nrows);
		apply_tests(work->deformer, batch, self->filters);
		if (batch->nrows > 0)
		{
			load_columns(work->deformer, self->output_columns);
			return batch;
		}
		pages_unpin(&work->pinned);
	}
	close_workspace(self);
	self->exhausted = true;
	return NULL;
}

static Batch *
scan_next(Source *source)
{
	ScanSource *self = (ScanSource *) source;
	Instrumentation *instrument = self->node->ps.instrument;
	double nqualified = 0;
	Batch *batch;

	if (self->exhausted)
		return NULL;
	open_workspace(self);
	if (instrument != NULL)
		InstrStartNode(instrument);
	batch = read_batch(self, &nqualified);
	if (instrument != NULL)
		InstrStopNode(instrument, nqualified);
	return batch;
}

static Batch *
scan_sample(Source *source, int step, int nsteps, double *share)
{
	ScanSource *self = (ScanSource *) source;
	Workspace *work = open_workspace(self);
	Batch *batch;

	*share += pages_sample(self->node->ss_currentRelation, self->node->ps.state->es_snapshot, step,
						   nsteps, &work->pinned);
	batch = apply_quals(self);
	load_columns(work->deformer, self->output_columns);
	return batch;
}

void
scan_source_end_sample(Source *scan)
{
	ScanSource *self = (ScanSource *) scan;

	if (self->work != NULL && self->work->reader == NULL)
		close_workspace(self);
}

static void
scan_reset(Source *source)
{
	ScanSource *self = (ScanSource *) source;
	ListCell *cell;

	close_workspace(self);
	foreach(cell, self->filters)
	{
		Test *test = lfirst(cell);

		bms_free(test->columns);
		pfree(test->key_columns);
		pfree(test->keys);
	}
	list_free_deep(self->filters);
	self->filters = NIL;
	self->exhausted = false;
}

static void
scan_add_filter(Source *source, KeyFilter *filter, const int *columns)
{
	ScanSource *self = (ScanSource *) source;
	MemoryContext caller = MemoryContextSwitchTo(self->context);
	Test *test = palloc0(sizeof(Test));

	test->filter = filter;
	test->live = self->output_columns;
	test->keys = palloc(sizeof(Vector) * filter->ncolumns);
	test->key_columns = palloc(sizeof(int) * filter->ncolumns);
	for (int i = 0; i < filter->ncolumns; i++)
	{
		test->key_columns[i] = columns[i];
		test->columns = bms_add_member(test->columns, columns[i]);
	}
	self->filters = lappend(self->filters, test);
	MemoryContextSwitchTo(caller);
}

static void
compile_quals(ScanSource *self)
{
	Test *test = NULL;
	ListCell *cell;

	foreach(cell, self->node->ps.plan->qual)
	{
		Bitmapset *columns = batch_expr_columns(lfirst(cell));

		if (test == NULL || !bms_is_subset(columns, test->columns))
		{
			test = palloc0(sizeof(Test));
			test->columns = columns;
			self->quals = lappend(self->quals, test);
		}
		test->clauses = lappend(test->clauses, lfirst(cell));
	}

	self->wanted_columns = self->output_columns;
	for (int i = list_length(self->quals) - 1; i >= 0; i--)
	{
		test = list_nth(self->quals, i);
		test->qual = batch_qual_compile(test->clauses, &self->node->ps);
		test->live = self->wanted_columns;
		self->wanted_columns = bms_union(test->live, test->columns);
	}
}

Source *
scan_source_create(PlanState *node)
{
	ScanSource *self = palloc0(sizeof(ScanSource));

	self->source = (Source){scan_next, scan_reset, scan_sample, scan_add_filter};
	self->node = (ScanState *) node;
	self->context = CurrentMemoryContext;
	self->output_columns = batch_expr_columns((Node *) target_exprs(node->plan));
	compile_quals(self);
	return &self->source;
}

Source *
scan_source_project(Source *scan)
{
	PlanState *node = &((ScanSource *) scan)->node->ps;

	return projection_source_create(scan, target_exprs(node->plan), node);
}
