/*
 * top_rows.h
 *		Under ORDER BY ... LIMIT, drop the rows that are already known not to be wanted.
 */
#ifndef SKEWJOIN_TOP_ROWS_H
#define SKEWJOIN_TOP_ROWS_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

typedef struct TopRows TopRows;

/* For one run of the sort's input; NULL unless the sort keeps few rows. */
extern TopRows *top_rows_create(const SortState *sort);

/* Takes the columns of the sort's next rows.  Selects those that it has to see. */
extern int top_rows_select(TopRows *top, const Vector *columns, int nrows, RowIndex *passed);

#endif /* SKEWJOIN_TOP_ROWS_H */
