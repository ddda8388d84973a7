/*
 * expr.h
 *		The batch evaluator, for filters, keys, conditions and arguments.
 *
 * A Var reads the batch's column varattno - 1, whatever its varno.  Only the
 * columns that an expression names need be valid.  Params are read when the
 * expression is evaluated.  "parent" is any node of the running plan.
 */
#ifndef SKEWJOIN_EXPR_H
#define SKEWJOIN_EXPR_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

typedef struct BatchExpr BatchExpr;

/*
 * May this expression, or list of them, run ahead of its consumer and out of
 * row order?  It has no volatile or set-returning function and no subplan.
 */
extern bool batch_expr_is_supported(Node *expr);

/*
 * The same for the clauses of a scan, which may also test a hashed subquery.
 * The planner passes no statement, so a subquery is taken to be uncorrelated.
 */
extern bool batch_scan_qual_is_supported(List *clauses, const PlannedStmt *statement);

/* For the planner: the cost of one row, in the planner's units. */
extern Cost batch_expr_cost(Node *expr);

extern BatchExpr *batch_expr_compile(Expr *expr, PlanState *parent);

/*
 * Evaluate the selected rows (all_rows is fastest); each result stands at its
 * row's position.  Other rows raise no error.  The vector lasts until this
 * expression is next evaluated, and no longer than the batch.
 */
extern Vector batch_expr_eval(BatchExpr *expr, const Batch *batch, const RowIndex *rows, int nrows);

/*
 * The same for rows that the query might never have evaluated: returns false
 * instead of raising an error or calling a function that is not known to be
 * harmless.
 */
extern bool batch_expr_try(BatchExpr *expr, const Batch *batch, const RowIndex *rows, int nrows,
						   Vector *result);

/*
 * Evaluate a numeric expression, leaving results that fit as the unboxed or
 * wide decimals of decimal.h.
 */
extern Vector batch_expr_eval_decimal(BatchExpr *expr, const Batch *batch, const RowIndex *rows,
									  int nrows);

/* Compile an implicitly ANDed list; a clause sees only rows that passed those before it. */
extern BatchExpr *batch_qual_compile(List *clauses, PlanState *parent);

/* Write the selected rows for which the qual is true to "passed", which may be "rows". */
extern int batch_qual_select(BatchExpr *qual, const Batch *batch, const RowIndex *rows, int nrows,
							 RowIndex *passed);

/* Does it, or a list of them, read no whole row and no system column? */
extern bool batch_expr_reads_only_columns(Node *expr);

/* The batch columns that an expression, or list of them, reads. */
extern Bitmapset *batch_expr_columns(Node *expr);

#endif /* SKEWJOIN_EXPR_H */
