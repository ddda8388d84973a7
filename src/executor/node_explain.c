/*
 * node_explain.c
 *		The parts of EXPLAIN that both of our nodes show.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/ruleutils.h"

#include "executor/node.h"

void
node_explain_exprs(SkewNode *node, const char *label, List *exprs, bool as_condition,
				   List *ancestors, ExplainState *es)
{
	bool qualify = list_length(es->rtable) > 1 || es->verbose;
	List *context;
	List *texts = NIL;
	ListCell *cell;

	if (exprs == NIL)
		return;
	context = set_deparse_context_plan(es->deparse_cxt, node->css.ss.ps.plan, ancestors);
	if (as_condition)
	{
		ExplainPropertyText(
			label, deparse_expression((Node *) make_ands_explicit(exprs), context, qualify, false),
			es);
		return;
	}
	foreach(cell, exprs)
		texts = lappend(texts, deparse_expression(lfirst(cell), context, qualify, true));
	ExplainPropertyList(label, texts, es);
}

/* ExplainPropertyList would make strings of them in JSON. */
static void
explain_numbers(const char *label, List *numbers, ExplainState *es)
{
	ListCell *cell;

	if (es->format != EXPLAIN_FORMAT_JSON)
	{
		ExplainPropertyList(label, numbers, es);
		return;
	}
	ExplainOpenGroup(label, label, false, es);
	foreach(cell, numbers)
		appendStringInfo(es->str, "%s%s", foreach_current_index(cell) > 0 ? ", " : "",
						 (char *) lfirst(cell));
	ExplainCloseGroup(label, label, false, es);
}

static uint64
kilobytes(uint64 bytes)
{
	return (bytes + 1023) / 1024;
}

void
node_explain_resources(const SkewNode *node, ExplainState *es)
{
	uint64 outranked_rows = 0;
	uint64 peak_memory = 0;
	uint64 disk_bytes = node->team != NULL ? node->team->disk_used : 0; /* of an unfinished run */
	List *rows = NIL;

	for (int i = 0; i < node_report_count(node); i++)
	{
		const NodeReport *report = node_report(node, i);

		outranked_rows += report->outranked_rows;
		peak_memory = Max(peak_memory, report->peak_memory);
		disk_bytes += report->disk_bytes;
		if (i == 0 || report->took_part)
			rows = lappend(rows, psprintf(UINT64_FORMAT, report->rows));
	}
	if (outranked_rows > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyUInteger("Rows Removed by Limit", NULL, outranked_rows, es);
	ExplainPropertyUInteger("Peak Memory Usage", "kB", kilobytes(peak_memory), es);
	ExplainPropertyUInteger("Disk Usage", "kB", kilobytes(disk_bytes), es);
	explain_numbers("Participant Rows", rows, es);
}
