/*
 * join_plan.c
 *		What the planner tells a SkewJoin, and how a CustomScan carries it.
 */
#include "postgres.h"

#include "executor/join_plan.h"

/* The planner fixes the Vars and finds the Params of custom_exprs only. */
enum
{
	EXPRS_KEYS,
	EXPRS_CONDITION,
	EXPRS_FILTER,
	EXPRS_BOUNDS
};

enum
{
	PRIVATE_BOUND_IS_UPPER,
	PRIVATE_OUTPUTS,
	PRIVATE_STRATEGY,
	PRIVATE_SALT,
	PRIVATE_HOT_KEYS,
	PRIVATE_PROBE_ROWS,
	PRIVATE_BUILD_ROWS,
	PRIVATE_BUILD_ROWS_PER_KEY,
	PRIVATE_KEY_TABLES,
	PRIVATE_KEY_ATTRIBUTES
};

/* The exponent keeps it from being read back as an Integer. */
static Float *
make_double(double value)
{
	return makeFloat(psprintf("%e", value));
}

void
join_plan_store(const JoinPlan *join, CustomScan *plan)
{
	void *private[] = {
		[PRIVATE_BOUND_IS_UPPER] = join->bound_is_upper,
		[PRIVATE_OUTPUTS] = makeInteger(join->outputs),
		[PRIVATE_STRATEGY] = makeInteger((int) join->strategy),
		[PRIVATE_SALT] = makeInteger(join->salt),
		[PRIVATE_HOT_KEYS] = join->hot_keys,
		[PRIVATE_PROBE_ROWS] = make_double(join->rows[PROBE]),
		[PRIVATE_BUILD_ROWS] = make_double(join->rows[BUILD]),
		[PRIVATE_BUILD_ROWS_PER_KEY] = make_double(join->build_rows_per_key),
		[PRIVATE_KEY_TABLES] = join->key_tables,
		[PRIVATE_KEY_ATTRIBUTES] = join->key_attributes,
	};

	plan->custom_exprs = list_make4(join->keys, join->condition, join->filter, join->bounds);
	for (int i = 0; i < (int) lengthof(private); i++)
		plan->custom_private = lappend(plan->custom_private, private[i]);
}

JoinPlan
join_plan_load(const SkewNode *node)
{
	const List *exprs = ((CustomScan *) node->css.ss.ps.plan)->custom_exprs;
	const List *private = node_private(node);

	return (JoinPlan){
		.keys = list_nth(exprs, EXPRS_KEYS),
		.condition = list_nth(exprs, EXPRS_CONDITION),
		.filter = list_nth(exprs, EXPRS_FILTER),
		.bounds = list_nth(exprs, EXPRS_BOUNDS),
		.bound_is_upper = list_nth(private, PRIVATE_BOUND_IS_UPPER),
		.outputs = intVal(list_nth(private, PRIVATE_OUTPUTS)),
		.strategy = (JoinStrategy) intVal(list_nth(private, PRIVATE_STRATEGY)),
		.salt = intVal(list_nth(private, PRIVATE_SALT)),
		.hot_keys = list_nth(private, PRIVATE_HOT_KEYS),
		.rows = {floatVal(list_nth(private, PRIVATE_PROBE_ROWS)),
				 floatVal(list_nth(private, PRIVATE_BUILD_ROWS))},
		.build_rows_per_key = floatVal(list_nth(private, PRIVATE_BUILD_ROWS_PER_KEY)),
		.key_tables = list_nth(private, PRIVATE_KEY_TABLES),
		.key_attributes = list_nth(private, PRIVATE_KEY_ATTRIBUTES),
	};
}

Expr *
key_operand(const OpExpr *key, int position)
{
	Expr *operand = list_nth(key->args, position);

	while (IsA(operand, RelabelType))
		operand = ((RelabelType *) operand)->arg;
	return operand;
}
