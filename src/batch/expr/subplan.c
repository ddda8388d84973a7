/*
 * subplan.c
 *		"x IN (SELECT ...)" where the planner has chosen to hash the subquery's values.
 *
 * That is its plan for NOT IN, and for an IN or EXISTS under an OR.  The values
 * are read when a row first needs them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"

#include "batch/expr/term.h"
#include "batch/keyset.h"
#include "batch/source.h"

/* One for each subquery, however many partitions' scans test it. */
typedef struct ValueSet
{
	dlist_node link;
	MemoryContextCallback on_query_end;
	PlanState *subquery;
	KeyHasher *hasher;
	KeySet *values;
	bool has_null;
	VectorBuffer packed;
} ValueSet;

typedef struct SetTest
{
	const SubPlan *subplan;
	PlanState *subquery;
	BatchExpr *tested;
	ValueSet *set; /* NULL until it is needed */
} SetTest;

/* Those of the queries that are running */
static dlist_head value_sets = DLIST_STATIC_INIT(value_sets);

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

	/* A subquery that reads no outer value need not be run again at a rescan. */
	return IsA(value, Param) && list_length(subplan->paramIds) == 1 &&
		   ((const Param *) value)->paramid == linitial_int(subplan->paramIds) &&
		   batch_expr_is_supported(linitial(test->args)) &&
		   (statement == NULL || bms_is_empty(exec_subplan_get_plan(statement, subplan)->extParam));
}

static KeyHasher *
hasher_for(const SubPlan *subplan, KeyUse use)
{
	const OpExpr *equality = castNode(OpExpr, subplan->testexpr);

	return key_hasher_create(list_make1_oid(equality->opno), list_make1_oid(equality->inputcollid),
							 use);
}

static void
read_values(ValueSet *set, const SubPlan *subplan)
{
	KeyHasher *hasher = hasher_for(subplan, KEY_FOR_BUILD);
	Source *source = heap_source_create(set->subquery, slot_source_create);
	Batch *batch;

	if (source == NULL)
		source = slot_source_create(set->subquery);
	set->hasher = hasher_for(subplan, KEY_FOR_PROBE);
	set->values = keyset_create(hasher, false);

	/* A stock node may have run it already. */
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
forget_set(void *set)
{
	dlist_delete(&((ValueSet *) set)->link);
}

static ValueSet *
find_set(const SetTest *test)
{
	MemoryContext query_context = test->subquery->state->es_query_cxt;
	MemoryContext caller;
	ValueSet *set;
	dlist_iter each;

	dlist_foreach(each, &value_sets)
	{
		set = dlist_container(ValueSet, link, each.cur);
		if (set->subquery == test->subquery)
			return set;
	}
	caller = MemoryContextSwitchTo(query_context);
	set = palloc0(sizeof(ValueSet));
	set->subquery = test->subquery;
	read_values(set, test->subplan);
	set->on_query_end = (MemoryContextCallback){.func = forget_set, .arg = set};
	MemoryContextRegisterResetCallback(query_context, &set->on_query_end);
	dlist_push_head(&value_sets, &set->link);
	MemoryContextSwitchTo(caller);
	return set;
}

static void
evaluate_subplan(Term *term, const RowIndex *rows, int nrows)
{
	SetTest *test = term->state;
	ValueSet *set = test->set = test->set != NULL ? test->set : find_set(test);
	Datum *results = term_begin_result(term);
	uint32 ids[BATCH_ROWS];
	Vector tested;

	/* What began as EXISTS is false where IN would be NULL. */
	bool may_be_null = !test->subplan->unknownEqFalse;

	/* Nothing is in an empty set, not even NULL, and PostgreSQL does not evaluate it. */
	if (set->values->nkeys == 0 && !(set->has_null && may_be_null))
	{
		term_fill(term, false, rows, nrows);
		return;
	}
	tested = vector_gather(batch_expr_eval(test->tested, term->owner->batch, rows, nrows), rows,
						   nrows, &set->packed);
	key_hash(set->hasher, &tested, nrows);
	keyset_find(set->values, set->hasher, ids);
	for (int i = 0; i < nrows; i++)
		results[rows[i]] = (ids[i] != 0) & !vector_is_null(tested, i);
	if (may_be_null && (tested.nulls != NULL || set->has_null))
	{
		bool *nulls = term_result_nulls(term);

		for (int i = 0; i < nrows; i++)
			nulls[rows[i]] = vector_is_null(tested, i) | (set->has_null & (ids[i] == 0));
	}
}

Term *
subplan_term(Scope scope, SubPlan *subplan)
{
	SetTest *test = palloc0(sizeof(SetTest));
	Term *term = term_create(scope.owner, BOOLOID, NIL, evaluate_subplan);

	test->subplan = subplan;
	test->subquery = list_nth(scope.owner->estate->es_subplanstates, subplan->plan_id - 1);
	test->tested =
		batch_expr_compile(linitial(castNode(OpExpr, subplan->testexpr)->args), test->subquery);
	term->row_mask = PG_UINT32_MAX;
	term->state = test;
	return term;
}
