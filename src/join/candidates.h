/*
 * candidates.h
 *		Which of a key's build rows a probe row need be compared with.
 */
#ifndef SKEWJOIN_CANDIDATES_H
#define SKEWJOIN_CANDIDATES_H

#include "join/output.h"

/* Probe rows, each with the positions that it has yet to visit. */
typedef struct Cursors
{
	int count;
	RowIndex rows[BATCH_ROWS];
	uint32 next[BATCH_ROWS];
	uint32 end[BATCH_ROWS];
} Cursors;

typedef struct Candidates Candidates;

/* The memory that candidates take for each build row; 0 if this join has no use for them. */
extern Size candidates_row_size(const JoinSpec *spec);

extern Candidates *candidates_create(const JoinProgram *program, const JoinTable *table,
									 Output *output);

/* Call before the table changes. */
extern void candidates_forget(Candidates *candidates);

/*
 * Narrow cursors that span their keys' rows.  If "marks" is given, rows that
 * it has marked may be left out, and stay out until candidates_forget.
 */
extern void candidates_narrow(Candidates *candidates, const Batch *probe, const uint32 *keys,
							  const bool *marks, Cursors *cursors);

/* The table's row at each position; NULL while positions are rows. */
extern const uint32 *candidates_order(const Candidates *candidates);

#endif /* SKEWJOIN_CANDIDATES_H */
