/*
 * profile.c
 *		skewjoin.profile(): how evenly a query's work fell on tasks and workers.
 */
#include "postgres.h"

#include <math.h>

#include "executor/instrument.h"

#include "executor/metrics.h"
#include "functions/inputs.h"
#include "functions/result_rows.h"
#include "functions/run_query.h"
#include "functions/run_sql.h"
#include "sorting.h"

typedef struct Profile
{
	UserQuery query;
	ResultRows *result;
} Profile;

SQL_FUNCTION(skewjoin_profile);

/* Always one of the values: of two in the middle, the median is the upper. */
static double
quartile(const NodeMetric *sorted, int quarters)
{
	return sorted->values[Min((int64) sorted->nvalues * quarters / 4, sorted->nvalues - 1)];
}

static void
add_summary(ResultRows *result, const char *node, NodeMetric *metric)
{
	qsort(metric->values, metric->nvalues, sizeof(double), compare_doubles);
	result_text(result, node);
	result_text(result, metric->name);
	for (int quarters = 0; quarters <= 4; quarters++)
		result_float(result, rint(quartile(metric, quarters) * 1000) / 1000);
	result_float(result, quartile(metric, 4) == 0
							 ? 1
							 : rint(quartile(metric, 4) / quartile(metric, 2) * 100) / 100);
}

static void
run_and_summarize(void *arg)
{
	Profile *profile = arg;
	QueryDesc *run =
		query_run(query_rewritten(profile->query.tree), profile->query.sql, NULL, INSTRUMENT_ROWS);
	List *nodes = query_skew_nodes(run);
	ListCell *cell;

	if (nodes == NIL)
		ereport(NOTICE, (errmsg("the plan has no SkewJoin or SkewAggregate to profile"),
						 errhint("skewjoin.advise() says why, and skewjoin.force takes every "
								 "join that the node can run.")));
	foreach(cell, nodes)
	{
		PlanState *node = lfirst(cell);
		char *label =
			psprintf("%s %d", skew_node_name(node->plan), foreach_current_index(cell) + 1);
		ListCell *metric;

		foreach(metric, skew_node_metrics(node))
			add_summary(profile->result, label, lfirst(metric));
	}
	query_end(run);
}

Datum
skewjoin_profile(PG_FUNCTION_ARGS)
{
	Profile profile = {user_query_parse(arg_text(fcinfo, 0, "query")), result_begin(fcinfo, 8)};

	run_read_only(run_and_summarize, &profile);
	return (Datum) 0;
}
