/*
 * selection.h
 *		Lists of a batch's rows, made from flags.
 */
#ifndef SKEWJOIN_SELECTION_H
#define SKEWJOIN_SELECTION_H

#include "batch/batch.h"

/* Of the given rows, select those whose flag is as wanted.  "passed" may be "rows". */
extern int select_flagged(const bool *flags, bool wanted, const RowIndex *rows, int nrows,
						  RowIndex *passed);

/* Of the first "nrows", select those that have an id, or those whose id is 0. */
extern int select_by_id(const uint32 *ids, bool is_found, int nrows, RowIndex *passed);

/* Is this non-empty selection 0, 1, 2, ...? */
static inline bool
rows_are_dense(const RowIndex *rows, int nrows)
{
	return rows[nrows - 1] == nrows - 1;
}

/* The values of a non-empty selection, side by side: in "room", unless they are so already. */
static inline const Datum *
pack_values(const Datum *values, const RowIndex *rows, Size nrows, Datum *room)
{
	if (rows_are_dense(rows, (int) nrows))
		return values;
	UNROLL
	for (Size i = 0; i < nrows; i++)
		room[i] = values[rows[i]];
	return room;
}

#endif /* SKEWJOIN_SELECTION_H */
