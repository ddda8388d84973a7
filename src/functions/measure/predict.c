/*
 * predict.c
 *		skewjoin.predict() and hot_keys(): each join's size and heaviest keys.
 */
#include "postgres.h"

#include "tcop/tcopprot.h"

#include "functions/inputs.h"
#include "functions/measure/counts.h"
#include "functions/measure/flatten.h"
#include "functions/measure/join_counts.h"
#include "functions/measure/top_keys.h"
#include "functions/measure/tree_sql.h"
#include "functions/result_rows.h"
#include "functions/run_query.h"
#include "functions/sql_text.h"

/* A side looks unique if at most this share of its keys repeat. */
#define NEARLY_UNIQUE 0.1

/* A join multiplies rows if its output is this many times its input. */
#define MULTIPLYING_FACTOR 2

typedef struct Prediction
{
	Argument query;
	int top;
	List *joins;	   /* JoinCounts */
	double *estimates; /* the planner's, for each of them */
} Prediction;

SQL_FUNCTION(skewjoin_predict);
SQL_FUNCTION(skewjoin_hot_keys);

static void
count_query(void *arg)
{
	Prediction *prediction = arg;

	prediction->joins =
		count_joins(flatten_all_levels(user_query_parse(prediction->query).tree), prediction->top);
}

static void
count_and_estimate_query(void *arg)
{
	Prediction *prediction = arg;
	ListCell *cell;

	count_query(prediction);
	prediction->estimates = palloc0(list_length(prediction->joins) * sizeof(double));
	foreach(cell, prediction->joins)
	{
		const JoinCounts *counts = lfirst(cell);
		const char *sql;

		if (!counts->is_counted)
			continue;
		sql = tree_rows_sql(counts->join);
		prediction->estimates[foreach_current_index(cell)] =
			pg_plan_query(query_rewritten(analyze_argument(prediction->query, sql)), sql, 0, NULL)
				->planTree->plan_rows;
	}
}

static bool
only_looks_unique(const JoinCounts *counts, Side side)
{
	return counts->join->type != JOIN_SEMI && counts->join->type != JOIN_ANTI &&
		   counts->repeated_keys[side] > 0 &&
		   counts->repeated_keys[side] <= counts->sides[side].keys * NEARLY_UNIQUE;
}

static const char *
verdict(const JoinCounts *counts)
{
	double input = counts->sides[SIDE_LEFT].rows + counts->sides[SIDE_RIGHT].rows;
	List *findings = NIL;

	if (!counts->is_counted)
		return "not counted: an input has a LATERAL reference";
	if (counts->hot_key != NULL)
		findings = list_make1(psprintf("skewed: %s", counts->hot_key == counts->placeholder
														 ? describe_placeholder(counts)
														 : describe_hot_key(counts)));
	else
		findings = list_make1(counts->join->operators == NIL ? "no equality key" : "balanced");
	if (counts->placeholder != NULL && counts->placeholder != counts->hot_key)
		findings = lappend(findings, describe_placeholder(counts));

	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		if (only_looks_unique(counts, side))
			findings = lappend(
				findings,
				psprintf("%s side looks unique, but duplicates of %.0f of its keys add %.0f rows",
						 side_name(side), counts->repeated_keys[side],
						 counts->repeat_output[side]));
	}
	if (input > 0 && counts->output.rows >= input * MULTIPLYING_FACTOR)
		findings =
			lappend(findings, psprintf("output is %.0fx the input", counts->output.rows / input));

	if (!FLOAT8_FITS_IN_INT64(counts->output.rows))
		findings = lappend(findings, psprintf("%.3g rows exceed bigint", counts->output.rows));
	else if (!counts->is_exact)
		findings = lappend(findings, join_tree_is_exact(counts->join) ? "rounded" : "upper bound");
	return sql_text_join(findings, "; ");
}

static void
result_count(ResultRows *result, double count, bool is_known)
{
	result_datum(result, Int64GetDatum(count_to_int64(count)), !is_known);
}

Datum
skewjoin_predict(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 8);
	Prediction prediction = {.query = arg_text(fcinfo, 0, "query"), .top = 1};
	ListCell *cell;

	run_read_only(count_and_estimate_query, &prediction);
	foreach(cell, prediction.joins)
	{
		const JoinCounts *counts = lfirst(cell);
		const JoinTree *join = counts->join;

		result_int(result, counts->id);
		result_text(result, join->conditions == NIL
								? "true"
								: tree_exprs_text(join, join->conditions, " AND "));
		result_count(result, counts->sides[SIDE_LEFT].rows, counts->is_counted);
		result_count(result, counts->sides[SIDE_RIGHT].rows, counts->is_counted);
		result_count(result, counts->output.rows, counts->is_counted);
		result_bool(result, counts->is_exact);
		result_count(result, prediction.estimates[foreach_current_index(cell)], counts->is_counted);
		result_text(result, verdict(counts));
	}
	return (Datum) 0;
}

static void
add_hot_keys(ResultRows *result, const JoinCounts *counts)
{
	ListCell *cell;

	foreach(cell, counts->top)
	{
		const KeyCounts *key = lfirst(cell);

		result_int(result, counts->id);
		result_text(result, key->text);
		result_int(result, count_to_int64(key->rows[SIDE_LEFT]));
		result_int(result, count_to_int64(key->rows[SIDE_RIGHT]));
		result_int(result, count_to_int64(key->output));
		result_float(result, key->output / Max(counts->output.rows, 1));
		result_bool(result, key->is_placeholder);
		result_bar(result, key->output, ((KeyCounts *) linitial(counts->top))->output);
	}
}

Datum
skewjoin_hot_keys(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 8);
	Prediction prediction = {.query = arg_text(fcinfo, 0, "query"),
							 .top = arg_int(fcinfo, 1, "top", 1, MAX_TOP)};
	ListCell *cell;

	run_read_only(count_query, &prediction);
	foreach(cell, prediction.joins)
	{
		const JoinCounts *counts = lfirst(cell);

		if (counts->join->operators != NIL)
			add_hot_keys(result, counts);
	}
	return (Datum) 0;
}
