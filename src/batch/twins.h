/*
 * twins.h
 *		Find the rows of a batch that hold the very same Datums as an earlier one.
 */
#ifndef SKEWJOIN_TWINS_H
#define SKEWJOIN_TWINS_H

#include "batch/batch.h"

/*
 * Give each row a twin: an earlier row with the same Datums and NULLs, or else
 * itself.  A twin is its own twin.  A few are overlooked.  No Datum is followed.
 */
extern void find_twins(const Vector *columns, int ncolumns, int nrows, RowIndex *twins);

#endif /* SKEWJOIN_TWINS_H */
