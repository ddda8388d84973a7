/*
 * verify.c
 *		skewjoin.verify(): do two queries, or two plans of one, return the same rows?
 *
 * Each query runs once, under the caller's snapshot, and its rows are stored.
 * Only then are they compared, so the times are those of the queries.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "utils/builtins.h"

#include "functions/inputs.h"
#include "functions/result_rows.h"
#include "functions/row_diff.h"
#include "functions/run_query.h"
#include "functions/run_sql.h"
#include "functions/sql_text.h"

/* The example shows this much of a row. */
#define MAX_EXAMPLE_BYTES 500

typedef enum TrialSettings
{
	SETTINGS_STOCK,
	SETTINGS_CURRENT,
	SETTINGS_FORCED
} TrialSettings;

typedef struct Trial
{
	UserQuery query;
	TrialSettings settings;
	StoredResult *result;
	int64 nrows;
	bool used_skewjoin;
	double milliseconds;
} Trial;

typedef struct Findings
{
	StoredResult results[2];
	RowDiff diff;
} Findings;

SQL_FUNCTION(skewjoin_verify);

static void
run_trial(void *arg)
{
	Trial *trial = arg;
	instr_time start;
	instr_time elapsed;
	QueryDesc *run;

	if (trial->settings != SETTINGS_CURRENT)
		set_until_rollback("skewjoin.enabled", trial->settings == SETTINGS_FORCED ? "on" : "off");
	if (trial->settings == SETTINGS_FORCED)
		set_until_rollback("skewjoin.force", "on");

	INSTR_TIME_SET_CURRENT(start);
	run = query_run(query_rewritten(trial->query.tree), trial->query.sql, trial->result->rows, 0);
	trial->used_skewjoin = query_skew_nodes(run) != NIL;
	query_end(run);
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);

	trial->milliseconds = (double) INSTR_TIME_GET_MICROSEC(elapsed) / 1000;
	trial->nrows = tuplestore_tuple_count(trial->result->rows);
}

static Trial
try_query(UserQuery query, TrialSettings settings, StoredResult *result)
{
	Trial trial = {.query = query, .settings = settings, .result = result};

	result->columns = ExecCleanTypeFromTL(query.tree->targetList);
	result->rows = tuplestore_begin_heap(false, false, work_mem);
	run_read_only(run_trial, &trial);
	return trial;
}

static void
compare_results(void *arg)
{
	Findings *findings = arg;

	/* Types such as point are compared as text, which must not hide any digit. */
	set_until_rollback("extra_float_digits", "1");
	findings->diff = row_diff(findings->results);
}

/* NULL if the results have the same types. */
static char *
describe_type_difference(TupleDesc a, TupleDesc b)
{
	if (a->natts != b->natts)
		return psprintf("the number of columns is %d in a and %d in b", a->natts, b->natts);
	for (int i = 0; i < a->natts; i++)
	{
		Oid type_a = TupleDescAttr(a, i)->atttypid;
		Oid type_b = TupleDescAttr(b, i)->atttypid;

		if (type_a != type_b)
			return psprintf("column %d is %s in a and %s in b", i + 1, format_type_be(type_a),
							format_type_be(type_b));
	}
	return NULL;
}

static char *
shortened(const char *row)
{
	int length = (int) strlen(row);
	int shown = pg_mbcliplen(row, length, MAX_EXAMPLE_BYTES);

	return psprintf("%s%s", pnstrdup(row, shown), shown < length ? "..." : "");
}

static char *
describe_differences(char *type_difference, const RowDiff *diff)
{
	List *remarks = type_difference != NULL ? list_make1(type_difference) : NIL;

	for (int side = 0; side < 2; side++)
		if (diff->first_unmatched[side] != NULL)
			remarks = lappend(remarks, psprintf("only in %c: %s", 'a' + side,
												shortened(diff->first_unmatched[side])));
	if (remarks != NIL)
		return sql_text_join(remarks, "; ");
	if (diff->rounded[0] != NULL)
		return psprintf("float rounding only: %s in a, %s in b", shortened(diff->rounded[0]),
						shortened(diff->rounded[1]));
	return NULL;
}

Datum
skewjoin_verify(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 10);
	UserQuery query = user_query_parse(arg_text(fcinfo, 0, "query"));
	bool has_rewrite = !PG_ARGISNULL(1);
	UserQuery rewrite = has_rewrite ? user_query_parse(arg_text(fcinfo, 1, "rewrite")) : query;
	Findings findings = {0};
	StoredResult *results = findings.results;
	Trial a = try_query(query, SETTINGS_STOCK, &results[0]);
	Trial b = try_query(rewrite, has_rewrite ? SETTINGS_CURRENT : SETTINGS_FORCED, &results[1]);
	char *type_difference = describe_type_difference(results[0].columns, results[1].columns);
	const RowDiff *diff = &findings.diff;

	if (results[0].columns->natts == results[1].columns->natts)
		run_read_only(compare_results, &findings);
	else
		findings.diff = (RowDiff){.unmatched = {a.nrows, b.nrows}};
	tuplestore_end(results[0].rows);
	tuplestore_end(results[1].rows);

	result_bool(result, type_difference == NULL && diff->unmatched[0] + diff->unmatched[1] == 0);
	result_int(result, a.nrows);
	result_int(result, b.nrows);
	result_int(result, diff->unmatched[0]);
	result_int(result, diff->unmatched[1]);
	result_bool(result, type_difference == NULL);
	result_text(result, describe_differences(type_difference, diff));
	result_bool(result, b.used_skewjoin);
	result_float(result, a.milliseconds);
	result_float(result, b.milliseconds);
	return (Datum) 0;
}
