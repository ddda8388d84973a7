/*
 * join.h
 *		The hash join, as its plan node sees it.
 */
#ifndef SKEWJOIN_JOIN_H
#define SKEWJOIN_JOIN_H

#include "batch/source.h"
#include "join/reducer.h"
#include "join/report.h"

/* The compiled expressions, which serve every run. */
typedef struct JoinProgram JoinProgram;

/* One participant's part in one run. */
typedef struct JoinRun JoinRun;

extern JoinProgram *join_compile(const JoinSpec *spec);

/*
 * Begin a run; nothing is read before join_next.  Each input yields the
 * columns that the spec describes, keys first.  Call this and join_next in the
 * team's memory context.
 */
extern JoinRun *join_start(const JoinProgram *program, Team *team, Source *const inputs[2],
						   JoinReport *report);

/* Call before the first join_next. */
extern void join_set_reducer(JoinRun *join, JoinReducer *reducer);

/* See Source.  "columns" are of the joined row. */
extern void join_add_filter(JoinRun *join, KeyFilter *filter, const int *columns);

/* The next non-empty batch of joined rows, or NULL.  Only spec->output_columns are valid. */
extern Batch *join_next(JoinRun *join);

/* The joined rows that went to the reducer instead. */
extern uint64 join_reduced_rows(const JoinRun *join);

/*
 * This participant will ask for no more rows while the others run, whether or
 * not it has had them all.  Call before team_leave.
 */
extern void join_stop(JoinRun *join);

#endif /* SKEWJOIN_JOIN_H */
