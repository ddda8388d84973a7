/*
 * flatten.h
 *		A query with its joins brought into one join tree.
 *
 * EXISTS and IN become semi and anti joins, and plain subqueries, views and
 * WITH queries are merged in.  Every Var of the level refers to a table of the
 * join tree, never to a join.  The result is for generating SQL, and lacks
 * what the planner would need.
 */
#ifndef SKEWJOIN_FLATTEN_H
#define SKEWJOIN_FLATTEN_H

#include "nodes/parsenodes.h"

/* A flattened copy of an analysed SELECT. */
extern Query *flatten_query(const Query *query);

/* The same for it and, before it, each uncorrelated query in FROM that could not be merged. */
extern List *flatten_all_levels(const Query *query);

/* A range table entry that only keeps a number in use. */
extern RangeTblEntry *unused_table(void);

#endif /* SKEWJOIN_FLATTEN_H */
