/*
 * subplan.c
 *		"x IN (SELECT ...)" where the planner has chosen to hash the subquery's values.
 *
 * That is its plan for NOT IN, and for an IN or EXISTS under an OR.  The values
 * are read when a row first needs them, into a set that takes less memory than
 * PostgreSQL's own would.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "batch/expr/term.h"
#include "batch/keyset.h"
#include "batch/source.h"

typedef struct ValueSet
{
	const OpExpr *test;
	PlanState *subquery;
	BatchExpr *tested;
	KeyHasher *hasher;
	KeySet *values; /* NULL until they are read */
	bool has_null;
	VectorBuffer packed;
} ValueSet;

/* A subquery that reads no outer value is run once, however often the plan is rescanned. */
bool
subplan_is_supported(const SubPlan *subplan, const PlannedStmt *statement)
{
	const OpExpr *test = (const OpExpr *) subplan->testexpr;
	const Node *value;

	if (!subplan->useHashTable || !IsA(test, OpExpr))
		return false;
	value = lsecond(test->args);
	while (IsA(value, RelabelType))
		value = (const Node *) ((const RelabelType *) value)->arg;
	return IsA(value, Param) && list_length(subplan->paramIds) == 1 &&
		   ((const Param *) value)->paramid == linitial_int(subplan->paramIds) &&
		   batch_expr_is_supported(linitial(test->args)) &&
		   (statement == NULL || bms_is_empty(exec_subplan_get_plan(statement, subplan)->extParam));
}

static KeyHasher *
hasher_for(const OpExpr *test, KeyUse use)
{
	return key_hasher_create(list_make1_oid(test->opno), list_make1_oid(test->inputcollid), use);
}

static void
read_values(ValueSet *set)
{
	KeyHasher *hasher = hasher_for(set->test, KEY_FOR_BUILD);
	Source *source = heap_source_create(set->subquery, slot_source_create);
	Batch *batch;

	if (source == NULL)
		source = slot_source_create(set->subquery);
	set->hasher = hasher_for(set->test, KEY_FOR_PROBE);
	set->values = keyset_create(hasher, false);

	/* The scans of a table's partitions share the subquery. */
	ExecReScan(set->subquery);
	while ((batch = source->next(source)) != NULL)
	{
		RowIndex rows[BATCH_ROWS];
		uint32 ids[BATCH_ROWS];
		int nrows = key_select_not_null(batch->columns, 1, batch->nrows, rows);
		Vector values = vector_gather(batch->columns[0], rows, nrows, &set->packed);

		CHECK_FOR_INTERRUPTS();
		set->has_null |= nrows < batch->nrows;
		key_hash(hasher, &values, nrows);
		keyset_insert(set->values, hasher, ids);
	}
	source->reset(source);
}

static void
evaluate_subplan(Term *term, const RowIndex *rows, int nrows)
{
	ValueSet *set = term->state;
	Datum *results = term_begin_result(term);
	uint32 ids[BATCH_ROWS];
	Vector tested;

	if (set->values == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(term->owner->estate->es_query_cxt);

		read_values(set);
		MemoryContextSwitchTo(caller);
	}

	/* Nothing is in an empty set, not even NULL, and PostgreSQL does not evaluate it. */
	if (set->values->nkeys == 0 && !set->has_null)
	{
		term_fill(term, false, rows, nrows);
		return;
	}
	tested = vector_gather(batch_expr_eval(set->tested, term->owner->batch, rows, nrows), rows,
						   nrows, &set->packed);
	key_hash(set->hasher, &tested, nrows);
	keyset_find(set->values, set->hasher, ids);
	for (int i = 0; i < nrows; i++)
		results[rows[i]] = ids[i] != 0;
	if (tested.nulls != NULL || set->has_null)
	{
		bool *nulls = term_result_nulls(term);

		for (int i = 0; i < nrows; i++)
			nulls[rows[i]] = vector_is_null(tested, i) | (set->has_null & (ids[i] == 0));
	}
}

Term *
subplan_term(Scope scope, SubPlan *subplan)
{
	ValueSet *set = palloc0(sizeof(ValueSet));
	Term *term = term_create(scope.owner, BOOLOID, NIL, evaluate_subplan);

	set->test = castNode(OpExpr, subplan->testexpr);
	set->subquery = list_nth(scope.owner->estate->es_subplanstates, subplan->plan_id - 1);
	set->tested = batch_expr_compile(linitial(set->test->args), set->subquery);
	term->row_mask = PG_UINT32_MAX;
	term->state = set;
	return term;
}
