/*
 * results.c
 *		Which accumulators an aggregate needs, and how its value follows from them.
 *
 * Only built-in aggregates are recognised, by OID.  Their last step is left to
 * PostgreSQL's own functions, so that types and scales are its own.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "aggregate/results.h"
#include "batch/decimal.h"

typedef enum Formula
{
	FORMULA_GENERIC,
	FORMULA_COUNT,
	FORMULA_VALUE, /* the accumulator's own */
	FORMULA_MEAN,  /* that, as a numeric, over the count */
	FORMULA_MOMENTS,
	FORMULA_FIRST
} Formula;

typedef struct Recipe
{
	Formula formula;
	const AccumulatorKind *kind;
	Oid final_function;
	bool ignores_repeats;
} Recipe;

struct AggregateResult
{
	Formula formula;
	const Accumulator *rows;
	const Accumulator *nulls;
	const Accumulator *value;
	FmgrInfo final_function;
};

HeapTuple
aggregate_catalog_row(Oid aggregate)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
	return tuple;
}

void
check_may_execute(Oid function, Oid user, ObjectType type)
{
	AclResult verdict = function_aclcheck(function, user, ACL_EXECUTE);

	if (verdict != ACLCHECK_OK)
		aclcheck_error(verdict, type, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

static const AccumulatorKind *
extreme_kind(Oid type, Oid sort_operator)
{
	const AccumulatorKind *kinds;

	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case MONEYOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			kinds = integer_extreme_kinds;
			break;
		case FLOAT4OID:
			kinds = float4_extreme_kinds;
			break;
		case FLOAT8OID:
			kinds = float8_extreme_kinds;
			break;
		case NUMERICOID:
			kinds = numeric_extreme_kinds;
			break;
		case TEXTOID:
			kinds = text_extreme_kinds;
			break;
		default:
			return NULL;
	}
	return &kinds[sort_operator != lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr];
}

static Recipe
built_in_recipe(const Aggref *aggref, Form_pg_aggregate form)
{
	if (OidIsValid(form->aggsortop))
	{
		const AccumulatorKind *kind = extreme_kind(aggref->aggtype, form->aggsortop);

		return (Recipe){kind ? FORMULA_VALUE : FORMULA_GENERIC, kind, .ignores_repeats = true};
	}
	if (form->aggtransfn == F_FLOAT4_ACCUM)
		return (Recipe){FORMULA_MOMENTS, &float4_moments_kind, form->aggfinalfn};
	if (form->aggtransfn == F_FLOAT8_ACCUM)
		return (Recipe){FORMULA_MOMENTS, &float8_moments_kind, form->aggfinalfn};
	switch (aggref->aggfnoid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return (Recipe){FORMULA_COUNT};
		case F_SUM_INT2:
		case F_SUM_INT4:
			return (Recipe){FORMULA_VALUE, &int64_sum_kind};
		case F_SUM_INT8:
			return (Recipe){FORMULA_VALUE, &int128_sum_kind};
		case F_SUM_NUMERIC:
			return (Recipe){FORMULA_VALUE, &numeric_sum_kind};
		case F_SUM_FLOAT4:
			return (Recipe){FORMULA_VALUE, &float4_sum_kind};
		case F_SUM_FLOAT8:
			return (Recipe){FORMULA_VALUE, &float8_sum_kind};
		case F_AVG_INT2:
		case F_AVG_INT4:
			return (Recipe){FORMULA_MEAN, &int64_sum_kind};
		case F_AVG_INT8:
			return (Recipe){FORMULA_MEAN, &int128_sum_kind};
		case F_AVG_NUMERIC:
			return (Recipe){FORMULA_MEAN, &numeric_sum_kind};
		default:
			return (Recipe){FORMULA_GENERIC};
	}
}

static bool
is_built_in(const Aggref *aggref)
{
	return aggref->aggfnoid < FirstGenbkiObjectId;
}

static Recipe
find_recipe(const Aggref *aggref)
{
	Recipe recipe = {FORMULA_GENERIC};

	if (is_built_in(aggref))
	{
		HeapTuple tuple = aggregate_catalog_row(aggref->aggfnoid);

		recipe = built_in_recipe(aggref, (Form_pg_aggregate) GETSTRUCT(tuple));
		ReleaseSysCache(tuple);
	}
	return recipe;
}

bool
aggregate_needs_distinct(const Aggref *aggref)
{
	return aggref->aggdistinct != NIL && !find_recipe(aggref).ignores_repeats;
}

/*
 * PostgreSQL sorts distinct values, and we turn filtered ones into NULLs.  Only
 * of a built-in aggregate do we know that it minds neither.
 */
static bool
distinct_is_supported(const Aggref *aggref)
{
	return is_built_in(aggref) && list_length(aggref->args) == 1 &&
		   grouping_is_hashable(aggref->aggdistinct);
}

AggregateSupport
aggregate_support(const Aggref *aggref)
{
	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder != NIL ||
		(aggregate_needs_distinct(aggref) && !distinct_is_supported(aggref)))
		return AGGREGATE_UNSUPPORTED;
	if (find_recipe(aggref).formula != FORMULA_GENERIC)
		return AGGREGATE_NATIVE;
	return transition_is_supported(aggref) ? AGGREGATE_GENERIC : AGGREGATE_UNSUPPORTED;
}

/* "input" says what the accumulators are to be fed. */
static void
add_native(AggregateResult *result, Recipe recipe, Accumulator input, Layout *layout,
		   PlanState *parent)
{
	Accumulator counter = {.kind = &row_count_kind, .source = input.source, .filter = input.filter};

	if (recipe.formula == FORMULA_MOMENTS)
		fmgr_info(recipe.final_function, &result->final_function);
	else if (recipe.formula != FORMULA_FIRST)
	{
		result->rows = layout_add(layout, counter, parent);
		counter.kind = &null_count_kind;
		counter.arguments = input.arguments;
		if (input.arguments != NIL)
			result->nulls = layout_add(layout, counter, parent);
	}
	if (recipe.kind != NULL && input.arguments != NIL)
	{
		input.kind = recipe.kind;
		input.value_type = column_type(exprType(linitial(input.arguments)));
		result->value = layout_add(layout, input, parent);
	}
}

AggregateResult *
result_create(Expr *expr, int source, Layout *layout, PlanState *parent)
{
	AggregateResult *result = palloc0(sizeof(AggregateResult));
	Recipe recipe = {FORMULA_FIRST, &first_value_kind};
	Accumulator input = {.arguments = list_make1(expr)};

	if (IsA(expr, Aggref))
	{
		Aggref *aggref = (Aggref *) expr;

		check_may_execute(aggref->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
		recipe = find_recipe(aggref);
		if (recipe.formula == FORMULA_GENERIC)
			input = transition_accumulator(aggref, parent);
		input.arguments = get_tlist_exprs(aggref->args, true);
		input.filter = aggref->aggfilter;
		input.collation = aggref->inputcollid;
	}
	input.source = source;
	result->formula = recipe.formula;
	if (recipe.formula == FORMULA_GENERIC)
		result->value = layout_add(layout, input, parent);
	else
		add_native(result, recipe, input, layout, parent);
	return result;
}

static void
count_inputs(const AggregateResult *result, const States *states, uint32 first, int count,
			 Datum *counts)
{
	memcpy(counts, states->cells[result->rows->first_cell] + first, sizeof(Datum) * count);
	if (result->nulls != NULL)
	{
		const Datum *nulls = states->cells[result->nulls->first_cell] + first;

		for (int i = 0; i < count; i++)
			counts[i] -= nulls[i];
	}
}

static inline Datum
accumulated_value(Cells cells, uint32 group)
{
	const AccumulatorKind *kind = cells.accumulator->kind;

	if (kind->ncells == 1)
		return cells.arrays[0][group];
	if (kind == &int128_sum_kind)
		return int128_sum_result(cells, group);
	if (kind == &numeric_sum_kind)
		return numeric_sum_result(cells, group);
	return kept_value_result(cells, group);
}

static Datum
mean(Cells cells, uint32 group, int64 count)
{
	Datum sum = accumulated_value(cells, group);

	if (cells.accumulator->kind == &int64_sum_kind)
		sum = NumericGetDatum(decimal_to_numeric((int64) sum, 0));
	return DirectFunctionCall2(numeric_div, sum, NumericGetDatum(decimal_to_numeric(count, 0)));
}

static void
finish_moments(const AggregateResult *result, Cells cells, uint32 first, int count,
			   VectorBuffer *into)
{
	LOCAL_FCINFO(call, 1);
	Datum zeros[MAX_CELLS] = {0};
	int ncells = cells.accumulator->kind->ncells;
	ArrayType *state =
		construct_array(zeros, ncells, FLOAT8OID, sizeof(float8), true, TYPALIGN_DOUBLE);
	Datum *moments = (Datum *) ARR_DATA_PTR(state);

	InitFunctionCallInfoData(*call, unconstify(FmgrInfo *, &result->final_function), 1, InvalidOid,
							 NULL, NULL);
	call->args[0] = (NullableDatum){PointerGetDatum(state), false};
	for (int i = 0; i < count; i++)
	{
		for (int cell = 0; cell < ncells; cell++)
			moments[cell] = cells.arrays[cell][first + i];
		call->isnull = false;
		into->values[i] = FunctionCallInvoke(call);
		into->nulls[i] = call->isnull;
	}
}

static void
finish_each(NullableDatum (*finish)(Cells, uint32), Cells cells, uint32 first, int count,
			VectorBuffer *into)
{
	for (int i = 0; i < count; i++)
	{
		NullableDatum value = finish(cells, first + i);

		into->values[i] = value.value;
		into->nulls[i] = value.isnull;
		CHECK_FOR_INTERRUPTS();
	}
}

/* Replace each count of inputs by the result. */
static void
finish_native(Formula formula, Cells cells, uint32 first, int count, VectorBuffer *into)
{
	for (int i = 0; i < count; i++)
	{
		int64 ninputs = (int64) into->values[i];

		into->nulls[i] = ninputs == 0;
		if (ninputs > 0)
			into->values[i] = formula == FORMULA_MEAN ? mean(cells, first + i, ninputs)
													  : accumulated_value(cells, first + i);
	}
}

Vector
result_compute(const AggregateResult *result, States *states, uint32 first, int count,
			   VectorBuffer *into)
{
	Cells cells;

	if (result->rows != NULL)
		count_inputs(result, states, first, count, into->values);
	if (result->formula == FORMULA_COUNT)
		return (Vector){into->values, NULL};

	cells = states_cells(states, result->value);
	if (result->formula == FORMULA_GENERIC)
		finish_each(transition_result, cells, first, count, into);
	else if (result->formula == FORMULA_FIRST)
		finish_each(first_value_result, cells, first, count, into);
	else if (result->formula == FORMULA_MOMENTS)
		finish_moments(result, cells, first, count, into);
	else
		finish_native(result->formula, cells, first, count, into);
	return (Vector){into->values, into->nulls};
}
