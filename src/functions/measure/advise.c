/*
 * advise.c
 *		skewjoin.advise(): the fixes for a query's worst join, and its other skew.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/snapmgr.h"

#include "executor/metrics.h"
#include "functions/inputs.h"
#include "functions/measure/advice.h"
#include "functions/measure/counts.h"
#include "functions/measure/flatten.h"
#include "functions/measure/top_keys.h"
#include "functions/measure/tree_sql.h"
#include "functions/result_rows.h"
#include "functions/run_query.h"
#include "functions/sql_text.h"
#include "planner/verdict.h"
#include "settings.h"

typedef struct Consultation
{
	Argument query;
	List *declined; /* the planner's reasons */
	bool plans_join;
	bool plans_aggregate;
	List *advice;
} Consultation;

typedef struct Groups
{
	int nkeys;
	Tally tally;
	TopKeys *largest;
} Groups;

SQL_FUNCTION(skewjoin_advise);

static void
inspect_plan(Consultation *consultation, UserQuery query)
{
	PlannedStmt *plan =
		plan_with_verdicts(query_rewritten(query.tree), query.sql, &consultation->declined);
	QueryDesc *run = CreateQueryDesc(plan, query.sql, GetActiveSnapshot(), InvalidSnapshot,
									 None_Receiver, NULL, NULL, 0);
	ListCell *cell;

	ExecutorStart(run, EXEC_FLAG_EXPLAIN_ONLY);
	foreach(cell, query_skew_nodes(run))
	{
		if (strcmp(skew_node_name(((PlanState *) lfirst(cell))->plan), "SkewJoin") == 0)
			consultation->plans_join = true;
		else
			consultation->plans_aggregate = true;
	}
	query_end(run);
}

static double
hot_work(const JoinCounts *counts)
{
	const KeyCounts *key = counts->hot_key;

	return key == NULL ? 0 : key->rows[SIDE_LEFT] + key->rows[SIDE_RIGHT] + key->output;
}

/* The one with the costliest hot key, or else the largest output; NULL if none was counted. */
static const JoinCounts *
worst_join(const List *joins)
{
	const JoinCounts *worst = NULL;
	ListCell *cell;

	foreach(cell, joins)
	{
		const JoinCounts *counts = lfirst(cell);

		if (counts->is_counted &&
			(worst == NULL || hot_work(counts) > hot_work(worst) ||
			 (hot_work(counts) == hot_work(worst) && counts->output.rows > worst->output.rows)))
			worst = counts;
	}
	return worst;
}

static void
advise_on_joins(Consultation *consultation, const List *joins)
{
	const JoinCounts *worst = worst_join(joins);
	ListCell *cell;

	consultation->advice = join_fixes(worst, skewjoin_preaggregate && consultation->plans_join &&
												 consultation->plans_aggregate);
	if (worst == NULL || list_length(joins) == 1)
		return;
	foreach(cell, consultation->advice)
	{
		Advice *advice = lfirst(cell);

		advice->reason = psprintf("join %d: %s", worst->id, advice->reason);
	}
}

static void
add_group(TupleTableSlot *row, void *arg)
{
	Groups *groups = arg;
	double rows = row_count(row, groups->nkeys);

	tally_add(&groups->tally, rows);
	top_keys_offer(groups->largest, row, rows, 0);
}

/* A phrase on the hot group of these SortGroupClauses; NULL if there is none. */
static char *
describe_hot_group(const JoinTree *tree, const char *keyword, List *clauses)
{
	List *keys = get_sortgrouplist_exprs(clauses, tree->query->targetList);
	Groups groups = {list_length(keys), .largest = top_keys_create(1, list_length(keys))};
	const TupleTableSlot *largest;
	double rows;

	if (keys == NIL || checkExprHasSubLink((Node *) keys))
		return NULL;
	counts_for_each_key(tree_counts_sql(tree, keys), join_tree_is_plain(tree), add_group, &groups);
	if (groups.tally.keys == 0)
		return NULL;
	largest = linitial(top_keys_finish(groups.largest));
	rows = row_count(largest, groups.nkeys);
	if (!tally_is_hot(groups.tally, rows, skewjoin_skew_factor))
		return NULL;
	return psprintf("key %s holds %s%s of %s %s",
					key_in_prose(row_key_text(largest, 0, groups.nkeys)),
					join_tree_is_exact(tree) ? "" : "about ", tally_share_text(groups.tally, rows),
					keyword, tree_exprs_text(tree, keys, ", "));
}

static void
advise_on_groups(Consultation *consultation, Query *level)
{
	const JoinTree *tree = join_tree_build(level);
	const char *finding;
	ListCell *cell;

	if (tree == NULL || !join_tree_is_countable(tree))
		return;
	finding = describe_hot_group(tree, "GROUP BY", level->groupClause);
	if (finding != NULL)
		consultation->advice =
			advice_append(consultation->advice, (Advice){"group by", true, finding, FORCE_SQL});

	/* A window over groups sees the groups, not the rows that were counted. */
	if (level->hasAggs || level->groupClause != NIL || !level->hasWindowFuncs)
		return;
	foreach(cell, level->windowClause)
	{
		finding = describe_hot_group(tree, "PARTITION BY",
									 lfirst_node(WindowClause, cell)->partitionClause);
		if (finding != NULL)
			consultation->advice = advice_append(
				consultation->advice,
				(Advice){"window", true,
						 psprintf("%s; splitting it would change the answer", finding), NULL});
	}
}

static Advice
explain_plan(const Consultation *consultation, bool has_hot_join)
{
	if (!skewjoin_enabled)
		return (Advice){"planner", has_hot_join, "skewjoin.enabled is off",
						has_hot_join ? "SET skewjoin.enabled = on;" : NULL};
	if (consultation->declined != NIL)
		return (Advice){"planner", false,
						psprintf("SkewJoin declined a join because %s",
								 sql_text_join(consultation->declined, ", and because "))};
	if (consultation->plans_join)
		return (Advice){"planner", false, "the plan uses SkewJoin, which picks its own fix"};
	return (Advice){"planner", has_hot_join, "SkewJoin was not chosen: its cost is higher",
					has_hot_join ? FORCE_SQL : NULL};
}

static bool
any_applies(const List *advice)
{
	ListCell *cell;

	foreach(cell, advice)
	{
		if (((Advice *) lfirst(cell))->applies)
			return true;
	}
	return false;
}

static void
consult(void *arg)
{
	Consultation *consultation = arg;
	UserQuery query = user_query_parse(consultation->query);
	List *levels;
	List *joins;
	bool has_hot_join;
	ListCell *cell;

	inspect_plan(consultation, query);
	levels = flatten_all_levels(query.tree);
	joins = count_joins(levels, 1);
	advise_on_joins(consultation, joins);
	has_hot_join = any_applies(consultation->advice);
	foreach(cell, levels)
		advise_on_groups(consultation, lfirst(cell));

	if (joins != NIL || consultation->declined != NIL)
		consultation->advice =
			advice_append(consultation->advice, explain_plan(consultation, has_hot_join));
	if (!any_applies(consultation->advice))
		consultation->advice = list_concat(
			advice_append(NIL, (Advice){"none", false, "nothing to do: no hot key found"}),
			consultation->advice);
}

static void
add_rows(ResultRows *result, const List *all, bool applies, int *rank)
{
	ListCell *cell;

	foreach(cell, all)
	{
		const Advice *advice = lfirst(cell);

		if (advice->applies != applies)
			continue;
		result_int(result, ++*rank);
		result_text(result, advice->fix);
		result_bool(result, advice->applies);
		result_text(result, advice->reason);
		result_text(result, advice->sql);
	}
}

Datum
skewjoin_advise(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 5);
	Consultation consultation = {.query = arg_text(fcinfo, 0, "query")};
	int rank = 0;

	run_read_only(consult, &consultation);
	add_rows(result, consultation.advice, true, &rank);
	add_rows(result, consultation.advice, false, &rank);
	return (Datum) 0;
}
