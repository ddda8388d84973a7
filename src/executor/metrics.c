/*
 * metrics.c
 *		What our plan nodes measured, as series of numbers.
 */
#include "postgres.h"

#include "executor/aggregate_node.h"
#include "executor/join_node.h"
#include "executor/metrics.h"

#define KILOBYTE 1024.0

const char *
skew_node_name(const Plan *plan)
{
	const CustomScanMethods *methods;

	if (!IsA(plan, CustomScan))
		return NULL;
	methods = ((const CustomScan *) plan)->methods;
	return methods == &join_scan_methods || methods == &aggregate_scan_methods ? methods->CustomName
																			   : NULL;
}

static NodeMetric *
metric_create(const char *name, int capacity)
{
	NodeMetric *metric = palloc(sizeof(NodeMetric));

	*metric = (NodeMetric){.name = name, .values = palloc(sizeof(double) * capacity)};
	return metric;
}

static void
metric_add(NodeMetric *metric, double value)
{
	metric->values[metric->nvalues++] = value;
}

static List *
task_metrics(const SkewNode *node)
{
	JoinSummary summary = join_node_summary(node);
	NodeMetric *rows = metric_create("task rows", summary.ntasks);
	NodeMetric *time = metric_create("task time (ms)", summary.ntasks);
	NodeMetric *spill = metric_create("task spill (kB)", summary.ntasks);

	for (int i = 0; i < summary.ntasks; i++)
	{
		metric_add(rows, summary.tasks[i].rows);
		metric_add(time, summary.tasks[i].milliseconds);
		metric_add(spill, summary.tasks[i].spilled_bytes / KILOBYTE);
	}
	return rows->nvalues > 0 ? list_make3(rows, time, spill) : NIL;
}

static List *
participant_metrics(const SkewNode *node)
{
	NodeMetric *rows = metric_create("worker rows", node_report_count(node));
	NodeMetric *memory = metric_create("worker memory (kB)", node_report_count(node));

	for (int i = 0; i < node_report_count(node); i++)
	{
		const NodeReport *report = node_report(node, i);

		if (!report->took_part)
			continue;
		metric_add(rows, (double) report->rows);
		metric_add(memory, (double) report->peak_memory / KILOBYTE);
	}
	return rows->nvalues > 0 ? list_make2(rows, memory) : NIL;
}

List *
skew_node_metrics(PlanState *planstate)
{
	const SkewNode *node = node_from_planstate(planstate, NULL);

	if (node == NULL)
		return NIL;
	return list_concat(node->methods == &join_node_methods ? task_metrics(node) : NIL,
					   participant_metrics(node));
}
