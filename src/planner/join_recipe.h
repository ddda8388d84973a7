/*
 * join_recipe.h
 *		One join's clauses, sorted by the part that they play in a SkewJoin.
 */
#ifndef SKEWJOIN_JOIN_RECIPE_H
#define SKEWJOIN_JOIN_RECIPE_H

#include "join/spec.h"
#include "planner/pin.h"

/* What does not depend on which side is hashed. */
typedef struct JoinClauses
{
	/* RestrictInfos */
	List *all;
	List *keys;
	List *condition;
	List *filter;

	double pairs;  /* of rows with equal keys */
	Cost key_cost; /* per row of either side */
	Cost condition_cost;
	Cost filter_cost;
} JoinClauses;

typedef struct JoinRecipe
{
	const JoinClauses *clauses;
	RelOptInfo *sides[2];
	PathTarget *target; /* the relation's, before anything was projected */
	int outputs;
	JoinPin pin;
	int nbounds;
	RangeBound bounds[2];
} JoinRecipe;

/* Returns NULL, or why the node cannot run the join; see verdict.h. */
extern const char *join_clauses_sort(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
									 RelOptInfo *inner, JoinType type, List *restrictions,
									 JoinClauses *clauses);

extern void join_recipe_find_bounds(JoinRecipe *recipe);

/* Which operand, 0 or 1, of a clause that compares the two sides reads this one? */
extern int operand_of_side(const RestrictInfo *clause, const RelOptInfo *side);

/* The entry that is this Var or PlaceHolderVar, whichever joins have made it nullable; or NULL. */
extern Expr *find_same_column(const List *exprs, const Expr *column);

#endif /* SKEWJOIN_JOIN_RECIPE_H */
