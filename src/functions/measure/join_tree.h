/*
 * join_tree.h
 *		A flattened query's joins, each with its keys, and its tables, each with its filters.
 *
 * Explicit joins keep their written order and sides.  In a FROM list, each
 * table joins as soon as a condition connects it.
 */
#ifndef SKEWJOIN_JOIN_TREE_H
#define SKEWJOIN_JOIN_TREE_H

#include "nodes/pathnodes.h"

typedef enum Side
{
	SIDE_LEFT,
	SIDE_RIGHT
} Side;

typedef struct JoinTree JoinTree;

/* A join, or a leaf. */
struct JoinTree
{
	Query *query;
	Relids relids;
	List *filters; /* on its output */

	/* A leaf: one table, followed by any that refer to it with LATERAL */
	List *tables;
	Relids lateral_references; /* to tables outside it */

	/* A join */
	JoinType type;
	JoinTree *sides[2];
	List *conditions; /* all of the following, as written */
	List *keys[2];
	List *operators; /* left key = right key */
	List *gates[2];	 /* conditions on one side, whose rows are kept even if they fail */
	List *residual;
};

/* NULL if the query reads no table. */
extern JoinTree *join_tree_build(Query *flat);

/* Its joins, inputs first. */
extern List *join_tree_joins(JoinTree *tree);

static inline bool
join_tree_is_leaf(const JoinTree *tree)
{
	return tree->tables != NIL;
}

/* Are the side's unmatched rows output? */
static inline bool
join_preserves(const JoinTree *join, Side side)
{
	return join->type == JOIN_FULL ||
		   (side == SIDE_LEFT ? join->type == JOIN_LEFT || join->type == JOIN_ANTI
							  : join->type == JOIN_RIGHT);
}

/* Can each leaf be counted by itself? */
extern bool join_tree_is_countable(const JoinTree *tree);

/* Is each leaf a table, filtered without a subquery? */
extern bool join_tree_is_plain(const JoinTree *tree);

/* Do counts by key give its rows exactly?  Otherwise they give an upper bound. */
extern bool join_tree_is_exact(const JoinTree *tree);

/* Might a row of this side go unmatched although the counts say that it has a match? */
extern bool join_may_miss(const JoinTree *join, Side side);

/* The relation that a leaf consists of; InvalidOid for anything else. */
extern Oid join_tree_relation(const JoinTree *tree);

#endif /* SKEWJOIN_JOIN_TREE_H */
