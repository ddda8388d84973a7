/*
 * probe.h
 *		The one probe loop: batches of probe rows against the loaded table.
 *
 * For each batch, call probe_look_up, probe_match, and probe_next until it
 * returns NULL.  In between, the caller may take rows away.
 */
#ifndef SKEWJOIN_PROBE_H
#define SKEWJOIN_PROBE_H

#include "join/candidates.h"
#include "join/reducer.h"

/* Pairs are listed this many at a time, past the end if need be, so short runs need no loop. */
#define RUN_STEP 8

typedef enum RowFate
{
	ROW_UNMATCHED,
	ROW_MATCHED,
	ROW_ELSEWHERE /* whether it is output on its own is not decided here */
} RowFate;

typedef struct Prober
{
	JoinTable *table;
	KeyHasher *hasher;
	Output *output;
	JoinReducer *reducer;
	bool *marks; /* which build rows have matched; NULL unless the join outputs them */
	uint64 rows; /* probe plus output rows, since the caller last cleared this */
	uint64 reduced_pairs;

	/* By row of the batch */
	uint32 keys[BATCH_ROWS];
	uint8 fates[BATCH_ROWS];

	Cursors cursors; /* rows that have pairs to come */
	uint64 npairs;	 /* at most; 0 if the table's keys are unique */

	/* Private to probe.c */
	const JoinProgram *program;
	Candidates *candidates;
	const Batch *batch;
	int outputs;
	int position;	/* in "cursors" */
	int window_end; /* where the cursors must be looked over again */
	uint32 next_build_row;
	RowIndex probe_rows[BATCH_ROWS + RUN_STEP];
	uint32 build_rows[BATCH_ROWS + RUN_STEP];
} Prober;

extern Prober *prober_create(const JoinProgram *program, KeyHasher *const hashers[2]);

/* Call one after loading the table, and the other before it changes or the join ends. */
extern void probe_enter_table(Prober *prober);
extern void probe_leave_table(Prober *prober);

/* Sets "keys" and "fates".  The batch must last until probe_next returns NULL. */
extern void probe_look_up(Prober *prober, const Batch *batch);

/* Sets "cursors" and "npairs".  "outputs" are the JoinOutputs to produce or to mark for. */
extern void probe_match(Prober *prober, int outputs);

/* Call after removing cursors. */
extern void probe_rewind(Prober *prober);

extern Batch *probe_next(Prober *prober);

/* After the last probe row: the build rows that the marks select, until NULL. */
extern Batch *probe_next_build_rows(Prober *prober, int outputs);

#endif /* SKEWJOIN_PROBE_H */
