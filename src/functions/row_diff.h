/*
 * row_diff.h
 *		Comparing two results as multisets of rows, in bounded memory.
 */
#ifndef SKEWJOIN_ROW_DIFF_H
#define SKEWJOIN_ROW_DIFF_H

#include "access/tupdesc.h"
#include "utils/tuplestore.h"

typedef struct StoredResult
{
	TupleDesc columns;
	Tuplestorestate *rows;
} StoredResult;

/* The arrays are indexed like the results; rows are given as record text. */
typedef struct RowDiff
{
	int64 unmatched[2];		  /* the rows that the other result lacks */
	char *first_unmatched[2]; /* NULL if there is none */
	char *rounded[2];		  /* a pair that matches only up to float rounding, or NULLs */
} RowDiff;

/* Both results have the same number of columns. */
extern RowDiff row_diff(const StoredResult results[2]);

#endif /* SKEWJOIN_ROW_DIFF_H */
