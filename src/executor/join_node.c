/*
 * join_node.c
 *		Custom Scan (SkewJoin): connects a join to its plan and children.
 *
 * The plan speaks of the scan row, which is every column of both children.
 * The join is given narrower inputs: the keys, and then only those other
 * columns that something reads.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "batch/expr.h"
#include "executor/join_explain.h"
#include "executor/join_node.h"
#include "executor/join_plan.h"
#include "join/join.h"

typedef struct JoinNodeReport
{
	NodeReport node;
	JoinReport join;
} JoinNodeReport;

typedef struct JoinNode
{
	SkewNode node;
	JoinSpec spec;
	JoinProgram *program;
	JoinReducer *next_reducer;
	JoinRun *run;
} JoinNode;

static const List *
child_columns(const SkewNode *node, JoinSide side)
{
	return ((PlanState *) list_nth(node->css.custom_ps, side))->plan->targetlist;
}

/* Where a side's columns begin in the scan row. */
static int
first_scan_column(const SkewNode *node, JoinSide side)
{
	return side == PROBE ? 0 : list_length(child_columns(node, PROBE));
}

static int
first_joined_column(const JoinSpec *spec, JoinSide side)
{
	return side == PROBE ? 0 : joined_column(spec, 0);
}

/* A side's keys over its child's columns. */
static List *
side_keys(const SkewNode *node, const JoinPlan *plan, JoinSide side)
{
	int first = first_scan_column(node, side);
	int ncolumns = list_length(child_columns(node, side));
	int *child_column = palloc0(sizeof(int) * (first + ncolumns));
	List *keys = NIL;
	ListCell *cell;

	for (int i = 0; i < ncolumns; i++)
		child_column[first + i] = i;
	foreach(cell, plan->keys)
		keys =
			lappend(keys, renumber_columns((Node *) key_operand(lfirst(cell), side), child_column));
	return keys;
}

/* The position of the expression that is this column and nothing more, or -1. */
static int
find_column(const List *exprs, int column)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		if (IsA(lfirst(cell), Var) && lfirst_node(Var, cell)->varattno == column + 1)
			return foreach_current_index(cell);
	}
	return -1;
}

/* Narrow one input, and note in scan_columns where the needed columns are in the joined row. */
static void
prepare_input(JoinNode *self, const JoinPlan *plan, JoinSide side, const Bitmapset *needed)
{
	SkewNode *node = &self->node;
	JoinSpec *spec = &self->spec;
	List *exprs = side_keys(node, plan, side);
	ListCell *cell;

	foreach(cell, exprs)
		spec->key_types[side] = lappend_oid(spec->key_types[side], exprType(lfirst(cell)));
	foreach(cell, child_columns(node, side))
	{
		int column = foreach_current_index(cell);
		int scan_column = first_scan_column(node, side) + column;

		node->scan_columns[scan_column] = -1;
		if (!bms_is_member(scan_column, needed))
			continue;
		if (find_column(exprs, column) < 0)
			exprs = lappend(exprs, makeVarFromTargetEntry(OUTER_VAR, lfirst(cell)));
		node->scan_columns[scan_column] =
			first_joined_column(spec, side) + find_column(exprs, column);
	}
	spec->inputs[side] = (JoinInputSpec){list_length(exprs), column_types(exprs), plan->rows[side]};
	node->inputs[side] = projection_source_create(node->inputs[side], exprs, &node->css.ss.ps);
}

/*
 * A semi join outputs the rows of one side.  A later join may still compare a
 * key of the other side, which the planner allows only if it is identical to
 * its partner.
 */
static void
read_partner_keys(JoinNode *self, JoinSide kept)
{
	SkewNode *node = &self->node;
	JoinSide hidden = kept == PROBE ? BUILD : PROBE;
	int *columns = node->scan_columns + first_scan_column(node, hidden);

	for (int i = 0; i < list_length(child_columns(node, hidden)); i++)
	{
		int key = columns[i] - first_joined_column(&self->spec, hidden);

		if (key >= 0 && key < self->spec.nkeys)
			columns[i] = first_joined_column(&self->spec, kept) + key;
	}
}

static void
prepare_conditions(JoinSpec *spec, const JoinPlan *plan, const int *scan_columns)
{
	ListCell *cell;

	foreach(cell, plan->keys)
	{
		spec->operators = lappend_oid(spec->operators, lfirst_node(OpExpr, cell)->opno);
		spec->collations = lappend_oid(spec->collations, lfirst_node(OpExpr, cell)->inputcollid);
	}
	spec->condition = (List *) renumber_columns((Node *) plan->condition, scan_columns);
	spec->filter = (List *) renumber_columns((Node *) plan->filter, scan_columns);
	foreach(cell, plan->bounds)
	{
		List *exprs = (List *) renumber_columns(lfirst(cell), scan_columns);

		spec->bounds[spec->nbounds++] =
			(RangeBound){{linitial(exprs), lsecond(exprs)},
						 list_nth_int(plan->bound_is_upper, foreach_current_index(cell))};
	}
}

static void
join_node_prepare(SkewNode *node)
{
	JoinNode *self = (JoinNode *) node;
	PlanState *planstate = &node->css.ss.ps;
	JoinPlan plan = join_plan_load(node);
	Bitmapset *needed = batch_expr_columns((Node *) list_make3(
		get_tlist_exprs(planstate->plan->targetlist, true), plan.condition, plan.filter));

	/* The operators are not called this way, but the user must have the right to call them. */
	ExecInitQual(plan.keys, NULL);

	self->spec =
		(JoinSpec){.parent = planstate,
				   .outputs = plan.outputs,
				   .build_rows_per_key = plan.build_rows_per_key,
				   .nkeys = list_length(plan.keys),
				   .strategy = plan.strategy,
				   .salt = plan.salt,
				   .hot_keys = plan.hot_keys,
				   .observe = planstate->state->es_instrument != 0 || skewjoin_log_min_ratio >= 0};
	prepare_input(self, &plan, PROBE, needed);
	prepare_input(self, &plan, BUILD, needed);
	prepare_conditions(&self->spec, &plan, node->scan_columns);
	if (plan.outputs == OUTPUT_MATCHED_PROBE || plan.outputs == OUTPUT_MATCHED_BUILD)
		read_partner_keys(self, plan.outputs == OUTPUT_MATCHED_PROBE ? PROBE : BUILD);
	self->spec.output_columns = batch_expr_columns((Node *) node_output_exprs(node));
	self->program = join_compile(&self->spec);
}

static void
join_node_start(SkewNode *node)
{
	JoinNode *self = (JoinNode *) node;

	self->run = join_start(self->program, node->team, node->inputs,
						   &((JoinNodeReport *) node->report)->join);
	if (self->next_reducer != NULL)
		join_set_reducer(self->run, self->next_reducer);
	self->next_reducer = NULL;
}

static Batch *
join_node_next(SkewNode *node)
{
	return join_next(((JoinNode *) node)->run);
}

static void
join_node_stop(SkewNode *node)
{
	JoinRun *run = ((JoinNode *) node)->run;

	/* They count as output, so that EXPLAIN can compare them with the estimate. */
	node->report->rows += join_reduced_rows(run);
	if (node->css.ss.ps.instrument != NULL)
		InstrUpdateTupleCount(node->css.ss.ps.instrument, (double) join_reduced_rows(run));
	join_stop(run);
}

/* The join's own filter may be what hides rows from the user, so nothing overtakes it. */
static void
join_node_add_filter(SkewNode *node, KeyFilter *filter, const int *columns)
{
	JoinNode *self = (JoinNode *) node;

	if (self->spec.filter == NIL)
		join_add_filter(self->run, filter, columns);
}

const JoinSpec *
join_node_spec(const SkewNode *node)
{
	return &((const JoinNode *) node)->spec;
}

bool
join_node_can_reduce(const SkewNode *node)
{
	const JoinSpec *spec = join_node_spec(node);

	return (spec->outputs & OUTPUT_PAIRS) && spec->condition == NIL && spec->filter == NIL;
}

void
join_node_set_reducer(SkewNode *node, JoinReducer *reducer)
{
	((JoinNode *) node)->next_reducer = reducer;
}

JoinSummary
join_node_summary(const SkewNode *node)
{
	List *reports = NIL;

	for (int i = 0; i < node_report_count(node); i++)
	{
		const JoinNodeReport *report = (const JoinNodeReport *) node_report(node, i);

		reports = lappend(reports, unconstify(JoinReport *, &report->join));
	}
	return join_summarize(reports);
}

const SkewNodeMethods join_node_methods = {
	.name = "SkewJoin",
	.state_size = sizeof(JoinNode),
	.report_size = sizeof(JoinNodeReport),
	.prepare = join_node_prepare,
	.start = join_node_start,
	.next = join_node_next,
	.stop = join_node_stop,
	.add_filter = join_node_add_filter,
	.finish = join_log_skew,
	.explain = join_explain,
};

static Node *
join_create_state(CustomScan *plan)
{
	return node_create_state(&join_node_methods);
}

const CustomScanMethods join_scan_methods = {
	.CustomName = "SkewJoin",
	.CreateCustomScanState = join_create_state,
};
