/*
 * generic.c
 *		The accumulator that runs an aggregate's own support functions.
 *
 * Those functions ask their caller where states are to live, so each call is
 * made on behalf of an AggState that holds just enough to answer them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/nodeAgg.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "aggregate/accumulator.h"
#include "aggregate/results.h"

enum
{
	STATE_STATUS,
	STATE_VALUE
};

typedef enum Status
{
	STATUS_UNTOUCHED,
	STATUS_NULL,
	STATUS_PRESENT
} Status;

/* The calls are NULL for functions that the aggregate lacks. */
typedef struct Transition
{
	AggState *caller;
	Oid owner;
	Oid collation;
	ColumnType state_type;
	ColumnType result_type;
	NullableDatum initial;
	FunctionCallInfo advance;
	FunctionCallInfo combine;
	FunctionCallInfo serialize;
	FunctionCallInfo deserialize;
	FunctionCallInfo finalize;
} Transition;

/* Internal states that declare no size, such as array_agg's, grow with the input. */
bool
transition_is_supported(const Aggref *aggref)
{
	HeapTuple tuple = aggregate_catalog_row(aggref->aggfnoid);
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	bool supported = OidIsValid(form->aggcombinefn) && form->aggtransspace >= 0;

	if (aggref->aggtranstype == INTERNALOID)
		supported &= OidIsValid(form->aggserialfn) && OidIsValid(form->aggdeserialfn) &&
					 form->aggtransspace > 0;
	ReleaseSysCache(tuple);
	return supported;
}

static FunctionCallInfo
call_create(const Transition *transition, Expr *expr)
{
	FuncExpr *function = castNode(FuncExpr, expr);
	int nargs = list_length(function->args);
	FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(nargs));
	FmgrInfo *info = palloc(sizeof(FmgrInfo));

	check_may_execute(function->funcid, transition->owner, OBJECT_FUNCTION);
	fmgr_info(function->funcid, info);
	fmgr_info_set_expr((Node *) function, info);
	InitFunctionCallInfoData(*call, info, nargs, transition->collation, (Node *) transition->caller,
							 NULL);
	return call;
}

static void
create_calls(Transition *transition, Aggref *aggref, Form_pg_aggregate form)
{
	Oid state_type = aggref->aggtranstype;
	Oid types[FUNC_MAX_ARGS];
	int ntypes = get_aggregate_argtypes(aggref, types);
	Expr *expr;

	build_aggregate_transfn_expr(types, ntypes, 0, aggref->aggvariadic, state_type,
								 aggref->inputcollid, form->aggtransfn, InvalidOid, &expr, NULL);
	transition->advance = call_create(transition, expr);
	build_aggregate_transfn_expr(&state_type, 1, 0, aggref->aggvariadic, state_type,
								 aggref->inputcollid, form->aggcombinefn, InvalidOid, &expr, NULL);
	transition->combine = call_create(transition, expr);
	if (state_type == INTERNALOID)
	{
		build_aggregate_serialfn_expr(form->aggserialfn, &expr);
		transition->serialize = call_create(transition, expr);
		build_aggregate_deserialfn_expr(form->aggdeserialfn, &expr);
		transition->deserialize = call_create(transition, expr);
	}
	if (OidIsValid(form->aggfinalfn))
	{
		build_aggregate_finalfn_expr(types, form->aggfinalextra ? ntypes + 1 : 1, state_type,
									 aggref->aggtype, aggref->inputcollid, form->aggfinalfn, &expr);
		transition->finalize = call_create(transition, expr);
		for (int i = 1; i < transition->finalize->nargs; i++)
			transition->finalize->args[i].isnull = true;
	}
}

static NullableDatum
initial_state(HeapTuple aggregate, Oid state_type)
{
	NullableDatum state;
	Oid input_function;
	Oid parameter;

	state.value = SysCacheGetAttr(AGGFNOID, aggregate, Anum_pg_aggregate_agginitval, &state.isnull);
	if (!state.isnull)
	{
		getTypeInputInfo(state_type, &input_function, &parameter);
		state.value =
			OidInputFunctionCall(input_function, TextDatumGetCString(state.value), parameter, -1);
	}
	return state;
}

static Oid
function_owner(Oid function)
{
	return GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, ObjectIdGetDatum(function));
}

static Transition *
transition_create(Aggref *aggref, HeapTuple aggregate, PlanState *parent)
{
	Transition *transition = palloc0(sizeof(Transition));
	AggState *caller = makeNode(AggState);

	caller->ss.ps.state = parent->state;
	caller->tmpcontext = makeNode(ExprContext);
	caller->curpertrans = palloc0(sizeof(AggStatePerTransData));
	caller->curpertrans->aggref = aggref;

	transition->caller = caller;
	transition->owner = function_owner(aggref->aggfnoid);
	transition->collation = aggref->inputcollid;
	transition->state_type = column_type(aggref->aggtranstype);
	transition->result_type = column_type(aggref->aggtype);
	transition->initial = initial_state(aggregate, aggref->aggtranstype);
	create_calls(transition, aggref, (Form_pg_aggregate) GETSTRUCT(aggregate));
	return transition;
}

static const Transition *
transition_enter(Cells cells)
{
	const Transition *transition = cells.accumulator->transition;

	transition->caller->curaggcontext = cells.memory;
	transition->caller->tmpcontext->ecxt_per_tuple_memory = CurrentMemoryContext;
	return transition;
}

static inline bool
call_is_void(FunctionCallInfo call, int first_argument)
{
	for (int i = first_argument; call->flinfo->fn_strict && i < call->nargs; i++)
	{
		if (call->args[i].isnull)
			return true;
	}
	return false;
}

static inline NullableDatum
call_invoke(FunctionCallInfo call, NullableDatum first_argument)
{
	NullableDatum result = {.isnull = true};

	call->args[0] = first_argument;
	if (!call_is_void(call, 0))
	{
		call->isnull = false;
		result.value = FunctionCallInvoke(call);
		result.isnull = call->isnull;
	}
	return result;
}

/* A function may return its own state, changed in place, or an expanded object made to last. */
static void
state_store(Cells cells, uint32 group, NullableDatum state)
{
	ColumnType type = cells.accumulator->transition->state_type;
	MemoryContext lasting = cells.memory->ecxt_per_tuple_memory;
	Datum *cell = &cells.arrays[STATE_VALUE][group];
	Datum value = state.isnull ? 0 : state.value;

	if (!type.byval && value != *cell)
	{
		MemoryContext previous = MemoryContextSwitchTo(lasting);

		if (!state.isnull)
			value = datumTransfer(value, false, type.length);
		MemoryContextSwitchTo(previous);
		if (DatumIsReadWriteExpandedObject(*cell, *cell == 0, type.length))
			DeleteExpandedObject(*cell);
		else if (*cell != 0)
			pfree(DatumGetPointer(*cell));
	}
	*cell = value;
	cells.arrays[STATE_STATUS][group] = state.isnull ? STATUS_NULL : STATUS_PRESENT;
}

static inline NullableDatum
state_load(Cells cells, uint32 group)
{
	if (cells.arrays[STATE_STATUS][group] == STATUS_UNTOUCHED)
		state_store(cells, group, cells.accumulator->transition->initial);
	return (NullableDatum){cells.arrays[STATE_VALUE][group],
						   cells.arrays[STATE_STATUS][group] == STATUS_NULL};
}

/* Call the transition or combine function, whose other arguments are in place. */
static inline void
state_advance(Cells cells, uint32 group, FunctionCallInfo call)
{
	if (call_is_void(call, 1))
		return;

	/* A strict function with no initial state starts from its first input. */
	if (call->flinfo->fn_strict && cells.accumulator->transition->initial.isnull &&
		cells.arrays[STATE_STATUS][group] == STATUS_UNTOUCHED)
		state_store(cells, group, call->args[1]);
	else
		state_store(cells, group, call_invoke(call, state_load(cells, group)));
	MemoryContextReset(CurrentMemoryContext);
	CHECK_FOR_INTERRUPTS();
}

static void
generic_update(Cells cells, const Update *update)
{
	FunctionCallInfo call = transition_enter(cells)->advance;

	for (int i = 0; i < update->count; i++)
	{
		int row = update->rows[i];

		for (int argument = 1; argument < call->nargs; argument++)
		{
			Vector vector = update->arguments[argument - 1];

			call->args[argument] = (NullableDatum){vector.values[row], vector_is_null(vector, row)};
		}
		state_advance(cells, update->groups[i], call);
	}
}

static void
generic_merge(Cells cells, const Merge *merge)
{
	const Transition *transition = transition_enter(cells);
	const Datum *statuses = merge->cells[STATE_STATUS].values;
	Vector values = merge->cells[STATE_VALUE];

	for (int i = 0; i < merge->count; i++)
	{
		NullableDatum state = {values.values[i],
							   statuses[i] == STATUS_NULL || vector_is_null(values, i)};

		if (statuses[i] == STATUS_UNTOUCHED)
			continue;

		/* Combining with a new state could differ from having been that state all along. */
		if (transition->deserialize == NULL &&
			cells.arrays[STATE_STATUS][merge->groups[i]] == STATUS_UNTOUCHED)
		{
			state_store(cells, merge->groups[i], state);
			continue;
		}
		if (transition->deserialize != NULL)
			state = call_invoke(transition->deserialize, state);
		transition->combine->args[1] = state;
		state_advance(cells, merge->groups[i], transition->combine);
	}
}

static Datum
generic_flatten(Cells cells, Datum value)
{
	const Transition *transition = transition_enter(cells);

	if (transition->serialize != NULL)
	{
		NullableDatum bytes = call_invoke(transition->serialize, (NullableDatum){value, false});

		return bytes.isnull ? 0 : bytes.value;
	}
	if (transition->state_type.length == -1 && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		return datumCopy(value, false, -1);
	return value;
}

NullableDatum
transition_result(Cells cells, uint32 group)
{
	const Transition *transition = transition_enter(cells);
	NullableDatum result = state_load(cells, group);
	ColumnType type = transition->result_type;

	result.value =
		MakeExpandedObjectReadOnly(result.value, result.isnull, transition->state_type.length);
	if (transition->finalize != NULL)
		result = call_invoke(transition->finalize, result);
	if (!result.isnull)
		result.value = type.byval ? datum_sign_extend(result.value, type.length)
								  : datumCopy(result.value, false, type.length);
	return result;
}

#define GENERIC_KIND(is_unweighted)                                                                \
	{                                                                                              \
		.diet = TAKES_ARGUMENTS, .ncells = 2, .has_value = true, .unweighted = (is_unweighted),    \
		.update = generic_update, .merge = generic_merge, .flatten = generic_flatten               \
	}

static const AccumulatorKind generic_kind = GENERIC_KIND(true);

/* An aggregate with a sort operator is a minimum or maximum, which ignores repeats. */
static const AccumulatorKind generic_extreme_kind = GENERIC_KIND(false);

/* The caller adds the arguments and filter. */
Accumulator
transition_accumulator(Aggref *aggref, PlanState *parent)
{
	HeapTuple tuple = aggregate_catalog_row(aggref->aggfnoid);
	bool is_extreme = OidIsValid(((Form_pg_aggregate) GETSTRUCT(tuple))->aggsortop);
	Transition *transition = transition_create(aggref, tuple, parent);

	ReleaseSysCache(tuple);
	return (Accumulator){.kind = is_extreme ? &generic_extreme_kind : &generic_kind,
						 .transition = transition,
						 .value_type = transition->serialize ? column_type(BYTEAOID)
															 : transition->state_type};
}
