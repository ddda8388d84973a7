/*
 * aggregate_node.c
 *		Custom Scan (SkewAggregate): connects an aggregation to its plan and child.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "executor/aggregate_node.h"
#include "executor/join_node.h"
#include "settings.h"

enum
{
	PRIVATE_KEYS,
	PRIVATE_OPERATORS,
	PRIVATE_RESULTS,
	PRIVATE_HAS_TOTAL
};

typedef struct AggregateReport
{
	NodeReport node;
	PreaggregateCounts counts;
} AggregateReport;

typedef struct AggregateNode
{
	SkewNode node;
	AggregationPlan *plan;
	Aggregation *run;
	bool has_consumed;
} AggregateNode;

List *
aggregate_node_private(const AggregationSpec *spec)
{
	return list_make4(spec->keys, spec->operators, spec->results, makeBoolean(spec->has_total));
}

static AggregationSpec
read_spec(const SkewNode *node)
{
	List *private = node_private(node);

	return (AggregationSpec){.keys = list_nth(private, PRIVATE_KEYS),
							 .operators = list_nth(private, PRIVATE_OPERATORS),
							 .results = list_nth(private, PRIVATE_RESULTS),
							 .has_total = boolVal(list_nth(private, PRIVATE_HAS_TOTAL))};
}

static void
aggregate_prepare(SkewNode *node)
{
	AggregateNode *self = (AggregateNode *) node;
	PlanState *planstate = &node->css.ss.ps;
	AggregationSpec spec = read_spec(node);
	SkewNode *child = node_batch_child(node, 0);

	self->plan = aggregation_compile(&spec, planstate);
	node->inputs[0] = portion_source_create(node->inputs[0], aggregate_row_exprs(&spec));
	if (child != NULL && child->methods == &join_node_methods)
		aggregation_read_join(self->plan, join_node_spec(child), node_output_exprs(child),
							  skewjoin_preaggregate && join_node_can_reduce(child), planstate);
}

static void
aggregate_start(SkewNode *node)
{
	AggregateNode *self = (AggregateNode *) node;
	AggregateReport *report = (AggregateReport *) node->report;

	self->run = aggregation_start(self->plan, node->team, &report->counts);
	self->has_consumed = false;
	if (aggregation_reducer(self->run) != NULL)
		join_node_set_reducer(node_batch_child(node, 0), aggregation_reducer(self->run));
}

static Batch *
aggregate_next(SkewNode *node)
{
	AggregateNode *self = (AggregateNode *) node;
	Batch *batch;

	if (!self->has_consumed)
	{
		aggregation_consume(self->run, node->inputs[0]);
		node_measure_memory(node);
		self->has_consumed = true;
	}
	batch = aggregation_next(self->run);
	node_measure_memory(node);
	return batch;
}

static void
aggregate_stop(SkewNode *node)
{
	aggregation_stop(((AggregateNode *) node)->run);
}

static void
explain_preaggregation(const SkewNode *node, ExplainState *es)
{
	PreaggregateCounts total = {0};

	for (int i = 0; i < node_report_count(node); i++)
	{
		const AggregateReport *report = (const AggregateReport *) node_report(node, i);

		total.rows_before += report->counts.rows_before;
		total.rows_after += report->counts.rows_after;
	}
	if (total.rows_before == 0 && es->format == EXPLAIN_FORMAT_TEXT)
		return;
	ExplainPropertyUInteger("Rows Before Pre-aggregation", NULL, total.rows_before, es);
	ExplainPropertyUInteger("Rows After Pre-aggregation", NULL, total.rows_after, es);
}

static void
aggregate_explain(SkewNode *node, List *ancestors, ExplainState *es)
{
	CustomScan *plan = (CustomScan *) node->css.ss.ps.plan;
	int nkeys = list_length(read_spec(node).keys);

	if (nkeys > 0)
		node_explain_exprs(node, "Group Key", list_truncate(list_copy(plan->custom_exprs), nkeys),
						   false, ancestors, es);
	if (es->analyze)
	{
		explain_preaggregation(node, es);
		node_explain_resources(node, es);
	}
}

static const SkewNodeMethods aggregate_node_methods = {
	.name = "SkewAggregate",
	.state_size = sizeof(AggregateNode),
	.report_size = sizeof(AggregateReport),
	.prepare = aggregate_prepare,
	.start = aggregate_start,
	.next = aggregate_next,
	.stop = aggregate_stop,
	.explain = aggregate_explain,
};

static Node *
aggregate_create_state(CustomScan *plan)
{
	return node_create_state(&aggregate_node_methods);
}

const CustomScanMethods aggregate_scan_methods = {
	.CustomName = "SkewAggregate",
	.CreateCustomScanState = aggregate_create_state,
};
