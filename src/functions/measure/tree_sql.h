/*
 * tree_sql.h
 *		SQL for a JoinTree.
 */
#ifndef SKEWJOIN_TREE_SQL_H
#define SKEWJOIN_TREE_SQL_H

#include "functions/measure/join_tree.h"

/*
 * A statement, as in counts.h, that counts a countable tree's rows by these
 * expressions, without producing any of its joins.  Unless the tree is a leaf,
 * the expressions must have no subquery.
 */
extern char *tree_counts_sql(const JoinTree *tree, List *exprs);

/* A statement with one row for each of the tree's, for the planner to estimate. */
extern char *tree_rows_sql(const JoinTree *tree);

/* Does the tree read a table that tree_counts_sql counts shard by shard? */
extern bool tree_has_shards(const JoinTree *tree);

/* Expressions for people to read, under the query's own names. */
extern char *tree_exprs_text(const JoinTree *tree, const List *exprs, const char *separator);

/* "(sql) AS alias (c1, ..., n)", for a statement of ncolumns columns and a count. */
extern char *counts_subquery(const char *sql, const char *alias, int ncolumns);

/* "c1", "c2", ... */
extern List *column_names(int ncolumns);

#endif /* SKEWJOIN_TREE_SQL_H */
