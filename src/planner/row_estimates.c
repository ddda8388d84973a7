/*
 * row_estimates.c
 *		Better estimates for filters that the planner can only guess at.
 *
 * It takes "extract(year FROM day) = 2024" to keep one row in 200, and then
 * plans an index lookup for each of what turn out to be millions.  But the
 * column's statistics are a fair sample of it, and such a clause can be tried
 * on them.  The sample is too small to show that a filter keeps few rows, so
 * estimates are only ever raised.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "batch/expr.h"
#include "planner/input.h"
#include "planner/row_estimates.h"
#include "settings.h"

#define MIN_TUPLES 10000

/* A smaller difference may be the sample's own error. */
#define MIN_CORRECTION 4

/* A clause on one column, compiled */
typedef struct Trial
{
	BatchExpr *clause;
	ColumnType type;
	Batch *row; /* ends with the column */
	bool has_failed;
} Trial;

static bool
find_parameter(Node *expr, void *context)
{
	return expr != NULL &&
		   (IsA(expr, Param) || expression_tree_walker(expr, find_parameter, context));
}

bool
expr_has_parameter(Node *expr)
{
	return find_parameter(expr, NULL);
}

/* Only if it is computed: a column that lacks them is no better known to us. */
bool
expr_lacks_statistics(PlannerInfo *root, Node *expr)
{
	VariableStatData variable;
	bool is_known;

	if (IsA(strip_implicit_coercions(expr), Var))
		return false;
	examine_variable(root, expr, 0, &variable);
	is_known = variable.statsTuple != NULL || variable.isunique;
	ReleaseVariableStats(variable);
	return !is_known;
}

/* Does it compare something computed, for which there are no statistics? */
static bool
is_guessed(PlannerInfo *root, Node *clause)
{
	List *operands = NIL;
	ListCell *cell;

	if (IsA(clause, OpExpr))
		operands = ((OpExpr *) clause)->args;
	else if (IsA(clause, ScalarArrayOpExpr))
		operands = ((ScalarArrayOpExpr *) clause)->args;
	foreach(cell, operands)
	{
		if (contain_var_clause(lfirst(cell)))
			return expr_lacks_statistics(root, lfirst(cell));
	}
	return false;
}

static bool
is_off_limits(Oid function, void *context)
{
	return function >= FirstGenbkiObjectId ||
		   function_aclcheck(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK;
}

/* Compiling checks privileges, which the query may never come to need. */
static bool
may_fail_to_compile(Node *expr, void *context)
{
	return expr != NULL &&
		   (IsA(expr, CoerceToDomain) || check_functions_in_node(expr, is_off_limits, context) ||
			expression_tree_walker(expr, may_fail_to_compile, context));
}

/* NULL unless the clause reads one column and nothing else. */
static Var *
only_column(Node *clause)
{
	List *columns = list_concat_unique(NIL, pull_var_clause(clause, PVC_INCLUDE_PLACEHOLDERS));
	Var *column = linitial(columns);

	if (list_length(columns) > 1 || !IsA(column, Var) || column->varattno <= 0 ||
		expr_has_parameter(clause) || !batch_expr_is_supported(clause) ||
		may_fail_to_compile(clause, NULL))
		return NULL;
	return column;
}

static bool
passes(Trial *trial, Datum value, bool is_null)
{
	Batch *batch = trial->row;
	Vector result;

	batch->columns[batch->ncolumns - 1] = (Vector){&value, &is_null};
	trial->has_failed =
		trial->has_failed || !batch_expr_try(trial->clause, batch, all_rows, 1, &result);
	return !trial->has_failed && !vector_is_null(result, 0) && result.values[0];
}

/* Adds the rows that one kind of statistic covers to *covered, and returns those that pass. */
static Selectivity
try_values(Trial *trial, HeapTuple statistics, int kind, Selectivity *covered)
{
	ColumnType type = trial->type;
	Selectivity rest = 1 - *covered;
	Selectivity passed = 0;
	AttStatsSlot slot;

	get_attstatsslot(&slot, statistics, kind, InvalidOid,
					 ATTSTATSSLOT_VALUES | (kind == STATISTIC_KIND_MCV ? ATTSTATSSLOT_NUMBERS : 0));
	for (int i = 0; i < slot.nvalues; i++)
	{
		Selectivity share = kind == STATISTIC_KIND_MCV ? slot.numbers[i] : rest / slot.nvalues;
		Datum value = type.byval ? datum_sign_extend(slot.values[i], type.length) : slot.values[i];

		*covered += share;
		passed += passes(trial, value, false) ? share : 0;
	}
	return passed;
}

/* Returns 0 if nothing is learnt.  Nothing is called that could fail, or reveal a value. */
static Selectivity
try_on_statistics(Expr *clause, const Var *column, HeapTuple statistics)
{
	PlanState parent = {.state = CreateExecutorState()};
	MemoryContext caller = MemoryContextSwitchTo(parent.state->es_query_cxt);
	Expr *runnable = copyObject(clause);
	Selectivity covered = ((Form_pg_statistic) GETSTRUCT(statistics))->stanullfrac;
	Selectivity passed;
	Trial trial = {.type = column_type(column->vartype), .row = batch_create(column->varattno)};

	trial.row->nrows = 1;
	fix_opfuncids((Node *) runnable);
	trial.clause = batch_expr_compile(runnable, &parent);
	passed = passes(&trial, 0, true) ? covered : 0;
	passed += try_values(&trial, statistics, STATISTIC_KIND_MCV, &covered);
	passed += try_values(&trial, statistics, STATISTIC_KIND_HISTOGRAM, &covered);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(parent.state);
	return trial.has_failed ? 0 : Min(passed, 1);
}

/* A copy of the clause with its measured selectivity, or else the clause itself. */
static RestrictInfo *
measure_clause(PlannerInfo *root, RestrictInfo *clause)
{
	Var *column =
		is_guessed(root, (Node *) clause->clause) ? only_column((Node *) clause->clause) : NULL;
	VariableStatData variable;
	Selectivity measured = 0;
	RestrictInfo *copy;

	if (column == NULL)
		return clause;
	examine_variable(root, (Node *) column, 0, &variable);
	if (variable.statsTuple != NULL && variable.acl_ok)
		measured = try_on_statistics(clause->clause, column, variable.statsTuple);
	ReleaseVariableStats(variable);
	if (measured <= 0)
		return clause;
	copy = makeNode(RestrictInfo);
	*copy = *clause;
	copy->norm_selec = measured;
	return copy;
}

static void
revise_paths(const RelOptInfo *rel, List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL)
			path->rows = clamp_row_est(rel->rows / (path->parallel_workers > 0
														? parallel_divisor(path->parallel_workers)
														: 1));
	}
}

static void
revise_table(PlannerInfo *root, RelOptInfo *rel)
{
	List *measured = NIL;
	bool has_news = false;
	double rows;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		measured = lappend(measured, measure_clause(root, lfirst(cell)));
		has_news |= llast(measured) != lfirst(cell);
	}
	if (!has_news)
		return;
	rows = rel->tuples * clauselist_selectivity(root, measured, 0, JOIN_INNER, NULL);
	if (rows < rel->rows * MIN_CORRECTION)
		return;
	rel->rows = clamp_row_est(rows);
	revise_paths(rel, rel->pathlist);
	revise_paths(rel, rel->partial_pathlist);
}

/* Its paths were made from its members' revised ones. */
static void
revise_parent(PlannerInfo *root, RelOptInfo *rel)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *member = lfirst(cell);

		if (member->parent_relid == rel->relid)
			rows += root->simple_rel_array[member->child_relid]->rows;
	}
	rel->rows = Max(rel->rows, rows);
	rel->tuples = Max(rel->tuples, rows);
}

void
row_estimates_revise(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry)
{
	if (!skewjoin_enabled || bms_membership(root->all_baserels) != BMS_MULTIPLE ||
		IS_DUMMY_REL(rel))
		return;
	if (entry->inh)
		revise_parent(root, rel);
	else if (entry->rtekind == RTE_RELATION && entry->tablesample == NULL &&
			 rel->fdwroutine == NULL && rel->tuples >= MIN_TUPLES)
		revise_table(root, rel);
}
