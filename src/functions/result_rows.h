/*
 * result_rows.h
 *		Building the rows that a set-returning function returns.
 *
 * Add one value for each declared column, in order; the last completes the
 * row.  The function then returns (Datum) 0.
 */
#ifndef SKEWJOIN_RESULT_ROWS_H
#define SKEWJOIN_RESULT_ROWS_H

#include "fmgr.h"

typedef struct ResultRows ResultRows;

extern ResultRows *result_begin(FunctionCallInfo fcinfo, int ncolumns);

extern void result_datum(ResultRows *result, Datum value, bool isnull);
extern void result_bool(ResultRows *result, bool value);
extern void result_int(ResultRows *result, int64 value); /* integer or bigint */
extern void result_float(ResultRows *result, double value);
extern void result_text(ResultRows *result, const char *value); /* NULL gives NULL */

/* A bar that is full at "largest", and empty only at 0. */
extern void result_bar(ResultRows *result, double value, double largest);

#endif /* SKEWJOIN_RESULT_ROWS_H */
