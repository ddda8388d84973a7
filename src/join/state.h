/*
 * state.h
 *		One run of a join, as its phases share it.  Private to this folder.
 */
#ifndef SKEWJOIN_STATE_H
#define SKEWJOIN_STATE_H

#include "storage/barrier.h"
#include "storage/condition_variable.h"

#include "join/filter.h"
#include "join/join.h"
#include "join/observer.h"
#include "join/runner.h"

/* Deferred probe rows are kept apart by fan-out, so that equal ranges are equal work. */
#define FANOUT_CLASSES 8

typedef enum StreamState
{
	STREAM_OPEN,
	STREAM_CUTTING,	 /* the last streamer is cutting the tasks */
	STREAM_CLOSED,	 /* the queue is ready */
	STREAM_ABANDONED /* someone needed no more rows, so there will be no tasks */
} StreamState;

typedef struct SharedSample
{
	TeamRef hashes;
	pg_atomic_uint32 next_step;
	int64 nrows;
	int64 value_bytes;
	double share; /* of the input; 0 if that is not known */
} SharedSample;

/* Plain fields are written under the team's lock, or by one participant between barriers. */
typedef struct JoinShared
{
	Barrier barrier;
	TeamRef aside[2];

	/* Loading */
	TeamRef staged;
	bool stopped_early; /* so not all build rows are staged */

	/* Sampling */
	SharedSample samples[2];

	/* Choosing */
	HotKeys hot_keys;
	int npartitions; /* cold ones */
	TeamRef stores[2];
	TeamRef bloom;
	uint32 bloom_words;
	TeamRef histogram;

	/* Streaming */
	StreamState stream_state;
	int nstreaming;
	pg_atomic_uint64 absences; /* see stream.c */
	ConditionVariable stream_ended;
	double deferred_pairs[FANOUT_CLASSES];
	TeamRef resident_marks;
	TeamRef queue;
} JoinShared;

typedef enum JoinStep
{
	JOIN_PREPARING,
	JOIN_STREAMING,
	JOIN_RUNNING_TASKS
} JoinStep;

struct JoinRun
{
	Workbench bench;
	Source *inputs[2];
	JoinShared *shared;
	JoinStep step;

	/* Set by the silent phases */
	JoinStrategy strategy; /* broadcast only if that is what runs */
	Store *staged;
	bool overflowed; /* are there more build rows than one table holds? */
	Store *sampled;	 /* probe rows that were consumed to sample them; may be NULL */
	int64 null_build_rows;
	Shuffle shuffle;
	bool *is_settled; /* by partition: resident, or without build rows */
	EarlyFilter filter;
	Observer *observer; /* NULL if nobody is watching */

	/* Streaming */
	bool is_streamer;
	bool is_away;
	double deferred_pairs[FANOUT_CLASSES];
	instr_time stream_start;

	Runner *runner;
};

/* build.c: the silent phases */
extern void join_prepare(JoinRun *join);

/* sample.c */
extern void sample_inputs(JoinRun *join);
extern TableExtent sample_choose_hot_keys(JoinRun *join);

/* stream.c */
extern void stream_enlist(JoinRun *join);
extern void stream_begin(JoinRun *join);
extern Batch *stream_next(JoinRun *join);
extern void stream_abandon(JoinRun *join);

/* Returns the tasks, or NULL if this participant is to have no part in them. */
extern TaskQueue *stream_end(JoinRun *join);

/* schedule.c.  The cutter is NULL before the tasks are cut. */
extern TeamRef schedule_tasks(JoinRun *join);
extern JoinStrategy strategy_that_ran(const JoinRun *join, const TaskCutter *cutter);

static inline Store *
attach_input_store(JoinRun *join, JoinSide side, TeamRef ref, Size buffer_size)
{
	return store_attach(join->bench.team, ref, join->bench.spec->inputs[side].types, buffer_size);
}

/* They repay their set-up only over several batches.  A table copies its keys regardless. */
static inline void
allow_dictionaries(const JoinRun *join, JoinSide side, Store *store)
{
	const JoinSpec *spec = join->bench.spec;

	if (spec->inputs[side].estimated_rows >= 4 * BATCH_ROWS)
		store_allow_dictionaries(store, side == BUILD ? spec->nkeys : 0);
}

/* Does no probe row matter, since there is no build row for it to match? */
static inline bool
probe_side_is_moot(const JoinRun *join)
{
	return store_totals(join->staged).nrows == 0 &&
		   (join->bench.spec->outputs & OUTPUT_UNMATCHED_PROBE) == 0;
}

#endif /* SKEWJOIN_STATE_H */
