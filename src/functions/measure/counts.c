/*
 * counts.c
 *		Statements that count rows by key.
 */
#include "postgres.h"

#include <math.h>

#include "lib/stringinfo.h"

#include "functions/measure/counts.h"
#include "functions/sql_text.h"

typedef struct CountRun
{
	const char *sql;
	bool force_nodes;
	RowCallback callback;
	void *arg;
} CountRun;

char *
grouped_sql(const List *columns, const char *aggregates, const char *from)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT %s%s%s FROM %s", sql_text_join(columns, ", "),
					 columns == NIL ? "" : ", ", aggregates, from);
	for (int i = 1; i <= list_length(columns); i++)
		appendStringInfo(&sql, "%s%d", i == 1 ? " GROUP BY " : ", ", i);
	if (columns == NIL)
		appendStringInfoString(&sql, " HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 0");
	return sql.data;
}

static void
run_counts(void *arg)
{
	const CountRun *run = arg;

	/* Counts are narrow: the usual price of passing a row would keep the workers out. */
	set_until_rollback("parallel_tuple_cost", "0");
	set_until_rollback("jit", "off");
	if (run->force_nodes)
		set_until_rollback("skewjoin.force", "on");
	sql_for_each_row(run->sql, run->callback, run->arg);
}

void
counts_for_each_key(const char *sql, bool force_nodes, RowCallback callback, void *arg)
{
	run_read_only(run_counts, &(CountRun){sql, force_nodes, callback, arg});
}

int64
count_to_int64(double count)
{
	return FLOAT8_FITS_IN_INT64(count) ? (int64) rint(count) : PG_INT64_MAX;
}
