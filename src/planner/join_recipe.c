/*
 * join_recipe.c
 *		One join's clauses, sorted by the part that they play in a SkewJoin.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "batch/expr.h"
#include "batch/key.h"
#include "executor/join_plan.h"
#include "planner/join_recipe.h"

/* Of hashing and comparing one value, as multiples of cpu_operator_cost */
static const double key_costs[] = {
	[KEY_INTEGER] = 0.1, [KEY_FLOAT] = 0.15, [KEY_BYTES] = 0.6, [KEY_PADDED] = 0.7,
	[KEY_UUID] = 0.3,	 [KEY_NUMERIC] = 1,	 [KEY_OTHER] = 2,
};

int
operand_of_side(const RestrictInfo *clause, const RelOptInfo *side)
{
	return bms_is_subset(clause->left_relids, side->relids) ? 0 : 1;
}

static bool
compares_sides(const RestrictInfo *clause, const RelOptInfo *a, const RelOptInfo *b)
{
	bool a_is_left = operand_of_side(clause, a) == 0;

	return clause->can_join && bms_is_subset(clause->left_relids, (a_is_left ? a : b)->relids) &&
		   bms_is_subset(clause->right_relids, (a_is_left ? b : a)->relids);
}

static bool
is_key(const RestrictInfo *clause, const RelOptInfo *outer, const RelOptInfo *inner)
{
	Oid operator= clause->hashjoinoperator;

	return OidIsValid(operator) && compares_sides(clause, outer, inner) && op_strict(operator) &&
		   OidIsValid(get_commutator(operator));
}

static KeyKind
kind_of_key(const RestrictInfo *key)
{
	return key_kind(key->hashjoinoperator, ((OpExpr *) key->clause)->inputcollid);
}

Expr *
find_same_column(const List *exprs, const Expr *column)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		Expr *expr = lfirst(cell);

		if (IsA(expr, Var) && IsA(column, Var) &&
			((Var *) expr)->varno == ((Var *) column)->varno &&
			((Var *) expr)->varattno == ((Var *) column)->varattno)
			return expr;
		if (IsA(expr, PlaceHolderVar) && IsA(column, PlaceHolderVar) &&
			((PlaceHolderVar *) expr)->phid == ((PlaceHolderVar *) column)->phid)
			return expr;
	}
	return NULL;
}

static bool
inputs_supply(Node *expr, const RelOptInfo *outer, const RelOptInfo *inner)
{
	List *columns = pull_var_clause(expr, PVC_INCLUDE_PLACEHOLDERS);
	ListCell *cell;

	foreach(cell, columns)
	{
		if (find_same_column(outer->reltarget->exprs, lfirst(cell)) == NULL &&
			find_same_column(inner->reltarget->exprs, lfirst(cell)) == NULL)
			return false;
	}
	return true;
}

static bool
has_identical_partner(const Expr *column, const RelOptInfo *side, const List *keys)
{
	ListCell *cell;

	/* The first key that is this column is the one whose partner the node outputs. */
	foreach(cell, keys)
	{
		const RestrictInfo *key = lfirst(cell);
		KeyKind kind;

		if (!equal(key_operand((OpExpr *) key->clause, operand_of_side(key, side)), column))
			continue;
		kind = kind_of_key(key);
		return kind == KEY_INTEGER || kind == KEY_BYTES || kind == KEY_UUID;
	}
	return false;
}

/* A semi join passes on columns of its inner side if a later join could compare them. */
static bool
semi_join_can_output(const RelOptInfo *joinrel, const RelOptInfo *inner, const List *keys)
{
	ListCell *cell;

	foreach(cell, joinrel->reltarget->exprs)
	{
		const Expr *column = find_same_column(inner->reltarget->exprs, lfirst(cell));

		if (column != NULL && !has_identical_partner(column, inner, keys))
			return false;
	}
	return true;
}

static double
estimate_pairs(PlannerInfo *root, const RelOptInfo *outer, const RelOptInfo *inner, List *keys)
{
	SpecialJoinInfo inner_join = {.type = T_SpecialJoinInfo,
								  .min_lefthand = outer->relids,
								  .min_righthand = inner->relids,
								  .syn_lefthand = outer->relids,
								  .syn_righthand = inner->relids,
								  .jointype = JOIN_INNER};
	double pairs = outer->rows * inner->rows;
	ListCell *cell;

	/* This matches the two sides' most common values, so it sees a key that is hot on both. */
	foreach(cell, keys)
		pairs *= clause_selectivity(root, lfirst(cell), 0, JOIN_INNER, &inner_join);
	return clamp_row_est(pairs);
}

static void
add_clause(JoinClauses *clauses, RestrictInfo *clause, bool is_filter, bool is_hashed)
{
	if (is_filter)
	{
		clauses->filter = lappend(clauses->filter, clause);
		clauses->filter_cost += batch_expr_cost((Node *) clause->clause);
	}
	else if (is_hashed)
	{
		clauses->keys = lappend(clauses->keys, clause);
		clauses->key_cost += cpu_operator_cost * key_costs[kind_of_key(clause)] +
							 batch_expr_cost((Node *) ((OpExpr *) clause->clause)->args) / 2;
	}
	else
	{
		clauses->condition = lappend(clauses->condition, clause);
		clauses->condition_cost += batch_expr_cost((Node *) clause->clause);
	}
}

const char *
join_clauses_sort(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer, RelOptInfo *inner,
				  JoinType type, List *restrictions, JoinClauses *clauses)
{
	const char *placeholder = "a subquery's output has to be computed at the join";
	bool has_placeholders = root->placeholder_list != NIL;
	ListCell *cell;

	if (!bms_is_empty(outer->lateral_relids) || !bms_is_empty(inner->lateral_relids))
		return "an input refers laterally to another table";

	*clauses = (JoinClauses){.all = restrictions};
	foreach(cell, restrictions)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);

		/* The planner tests these once, above the node. */
		if (clause->pseudoconstant)
			continue;
		if (!batch_expr_is_supported((Node *) clause->clause))
			return "the join condition has a volatile function or a subquery";
		if (has_placeholders && !inputs_supply((Node *) clause->clause, outer, inner))
			return placeholder;
		add_clause(clauses, clause,
				   IS_OUTER_JOIN(type) && RINFO_IS_PUSHED_DOWN(clause, joinrel->relids),
				   is_key(clause, outer, inner));
	}
	if (has_placeholders && !inputs_supply((Node *) joinrel->reltarget->exprs, outer, inner))
		return placeholder;
	if (type == JOIN_SEMI && !semi_join_can_output(joinrel, inner, clauses->keys))
		return "a later join compares a value from inside EXISTS or IN";

	clauses->pairs = type == JOIN_INNER && clauses->condition == NIL
						 ? joinrel->rows
						 : estimate_pairs(root, outer, inner, clauses->keys);
	return NULL;
}

/* Types with the same answer order alike as int64s; InvalidOid for the rest. */
static Oid
ordered_kind(const Expr *expr)
{
	Oid type = exprType((const Node *) expr);

	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return INT8OID;
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return type;
		default:
			return InvalidOid;
	}
}

static bool
bound_from_clause(const JoinRecipe *recipe, const RestrictInfo *clause, RangeBound *bound)
{
	const OpExpr *comparison = (OpExpr *) clause->clause;
	int build_operand;
	int strategy;
	Oid kind;

	if (!compares_sides(clause, recipe->sides[PROBE], recipe->sides[BUILD]))
		return false;
	build_operand = operand_of_side(clause, recipe->sides[BUILD]);
	bound->exprs[BUILD] = list_nth(comparison->args, build_operand);
	bound->exprs[PROBE] = list_nth(comparison->args, 1 - build_operand);
	kind = ordered_kind(bound->exprs[BUILD]);
	if (!OidIsValid(kind) || kind != ordered_kind(bound->exprs[PROBE]))
		return false;

	strategy = get_op_opfamily_strategy(
		comparison->opno, lookup_type_cache(kind, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
	bound->is_upper = (strategy < BTEqualStrategyNumber) == (build_operand == 0);
	return strategy != InvalidStrategy && strategy != BTEqualStrategyNumber;
}

static bool
read_same_columns(Expr *a, Expr *b)
{
	return equal(pull_var_clause((Node *) a, PVC_INCLUDE_PLACEHOLDERS),
				 pull_var_clause((Node *) b, PVC_INCLUDE_PLACEHOLDERS));
}

/* A key's rows are sorted by the first bound, so the second does most if it orders them alike. */
void
join_recipe_find_bounds(JoinRecipe *recipe)
{
	const List *condition = recipe->clauses->condition;
	ListCell *first;
	ListCell *second;
	RangeBound pair[2];

	recipe->nbounds = 0;
	foreach(first, condition)
	{
		if (!bound_from_clause(recipe, lfirst(first), &pair[0]))
			continue;
		if (recipe->nbounds == 0)
			recipe->bounds[recipe->nbounds++] = pair[0];
		for_each_from(second, condition, foreach_current_index(first) + 1)
		{
			if (!bound_from_clause(recipe, lfirst(second), &pair[1]) ||
				pair[1].is_upper == pair[0].is_upper)
				continue;
			memcpy(recipe->bounds, pair, sizeof(pair));
			recipe->nbounds = lengthof(pair);
			if (read_same_columns(pair[0].exprs[BUILD], pair[1].exprs[BUILD]))
				return;
		}
	}
}
