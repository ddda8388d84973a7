/*
 * output.h
 *		Turns lists of probe and build rows into batches of joined rows.
 */
#ifndef SKEWJOIN_OUTPUT_H
#define SKEWJOIN_OUTPUT_H

#include "batch/expr.h"
#include "join/join.h"

/* A list of clauses over the joined row. */
typedef struct JoinedQual
{
	BatchExpr *expr; /* NULL if the list is empty */
	Bitmapset *columns;
} JoinedQual;

struct JoinProgram
{
	const JoinSpec *spec;
	JoinedQual condition;
	JoinedQual filter;
	BatchExpr *bounds[2][2];  /* by bound, then JoinSide */
	Bitmapset *bound_columns; /* of the build side */
	Bitmapset *columns;		  /* all that anything reads */
};

/* Joined rows, not yet fetched.  A side that comes from nowhere is NULL. */
typedef struct RowList
{
	int nrows;
	const Batch *batches[2]; /* by JoinSide; at most one is set */
	const RowIndex *batch_rows;
	const JoinTable *table;
	const uint32 *table_rows;
} RowList;

typedef struct Output Output;

extern Output *output_create(const JoinProgram *program);

/* Fetch some columns.  The batch lasts until any of these functions is next called. */
extern Batch *output_fetch(Output *output, const RowList *rows, const Bitmapset *columns);

/* Remove the rows for which the qual is not true. */
extern void output_restrict(Output *output, RowList *rows, const JoinedQual *qual);

/* Apply the join's filter and fetch its output columns.  Returns NULL if no row is left. */
extern Batch *output_emit(Output *output, RowList rows);

#endif /* SKEWJOIN_OUTPUT_H */
