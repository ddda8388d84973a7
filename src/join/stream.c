/*
 * stream.c
 *		Streams the probe side past the resident table, and stores what must wait.
 *
 * A row is joined at once if its key is resident or has no build rows.  The
 * others are shuffled.  Rows that would keep one participant busy for long are
 * deferred, so that they can be shared out.  The last streamer to finish cuts
 * all of that into tasks.
 *
 * Those who finish earlier would like to wait for the tasks.  But a streamer
 * that has returned a batch may be stuck until the leader reads its queue, or
 * may never be called again.  So they wait only as long as nobody stays away.
 * Leaving is always safe, because the one who cuts the tasks drains the queue.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/wait_event.h"

#include "batch/selection.h"
#include "join/state.h"

/* A batch is joined on the spot up to this many pairs; so is any row below this fan-out. */
#define PROMPT_PAIRS (64 * BATCH_ROWS)
#define PROMPT_FANOUT 32

/* Once this many batches' worth is deferred, there is enough to even out the work. */
#define DEFERRED_BATCHES 32

/* How long to wait for a streamer that stays away.  The leader may be the reason that it does. */
#define LEADER_PATIENCE_MS 5
#define WORKER_PATIENCE_MS 50

/* shared->absences counts comings and goings, and below that the streamers now away. */
#define MOVEMENT (INT64CONST(1) << 16)

void
stream_enlist(JoinRun *join)
{
	team_lock(join->bench.team);
	join->is_streamer = join->shared->stream_state == STREAM_OPEN;
	join->shared->nstreaming += join->is_streamer;
	team_unlock(join->bench.team);
}

void
stream_begin(JoinRun *join)
{
	Workbench *bench = &join->bench;

	if (!join->is_streamer)
		return;
	workbench_load_resident(bench);
	if (join->sampled != NULL)
		store_reader_start(bench->readers[PROBE], join->sampled, store_own_range(join->sampled, 0));
	if ((bench->spec->outputs & OUTPUT_UNMATCHED_PROBE) == 0 && !probe_side_is_moot(join))
		filter_push_down(&join->filter, join->inputs[PROBE]);
	if (join->observer != NULL)
		INSTR_TIME_SET_CURRENT(join->stream_start);
}

static Batch *
read_probe_rows(JoinRun *join)
{
	Batch *batch = join->sampled != NULL ? store_read(join->bench.readers[PROBE]) : NULL;

	if (batch != NULL || probe_side_is_moot(join))
		return batch;
	return join->inputs[PROBE]->next(join->inputs[PROBE]);
}

static int
select_cold_rows(const Prober *prober, const Batch *batch, int nkeys, RowIndex *rows)
{
	int nrows = select_by_id(prober->keys, false, batch->nrows, rows);

	for (int i = 0; i < nkeys; i++)
	{
		if (batch->columns[i].nulls != NULL)
			nrows = select_flagged(batch->columns[i].nulls, false, rows, nrows, rows);
	}
	return nrows;
}

static int
select_unsettled_rows(const JoinRun *join, const uint16 *partitions, RowIndex *rows, int nrows)
{
	const Shuffle *shuffle = &join->shuffle;
	int nrouted = shuffle->special != NULL ? shuffle->npartitions : shuffle->ncold;
	bool is_settled[BATCH_ROWS];

	if (memchr(join->is_settled, true, nrouted) == NULL)
		return nrows;
	for (int i = 0; i < nrows; i++)
		is_settled[rows[i]] = join->is_settled[partitions[rows[i]]];
	return select_flagged(is_settled, false, rows, nrows, rows);
}

static void
shuffle_cold_rows(JoinRun *join, const Batch *batch)
{
	const JoinSpec *spec = join->bench.spec;
	Prober *prober = join->bench.prober;
	RowIndex rows[BATCH_ROWS];
	uint16 partitions[BATCH_ROWS];
	int nrows = select_cold_rows(prober, batch, spec->nkeys, rows);

	if (nrows > 0 && !table_is_hashed(prober->table))
		key_hash(prober->hasher, batch->columns, batch->nrows);
	nrows = filter_hashed_rows(&join->filter, rows, nrows);
	if (nrows == 0)
		return;
	shuffle_route(&join->shuffle, prober->hasher, partitions);
	nrows = select_unsettled_rows(join, partitions, rows, nrows);
	store_append(join->shuffle.stores[PROBE], batch->columns, rows, nrows, partitions);
	for (int i = 0; (spec->outputs & OUTPUT_PROBE_ROWS) != 0 && i < nrows; i++)
		prober->fates[rows[i]] = ROW_ELSEWHERE;
}

static bool
is_worth_deferring(const JoinRun *join, uint64 npairs)
{
	double deferred = 0;

	if (join->bench.team->size == 1 || npairs <= PROMPT_PAIRS)
		return false;
	for (int i = 0; i < FANOUT_CLASSES; i++)
		deferred += join->deferred_pairs[i];
	return (double) npairs * DEFERRED_BATCHES > deferred;
}

static void
defer_heavy_rows(JoinRun *join, const Batch *batch)
{
	Prober *prober = join->bench.prober;
	Cursors *cursors = &prober->cursors;
	RowIndex rows[BATCH_ROWS];
	uint16 classes[BATCH_ROWS];
	int ndeferred = 0;
	int nkept = 0;

	prober->npairs = 0;
	for (int i = 0; i < cursors->count; i++)
	{
		RowIndex row = cursors->rows[i];
		uint32 fanout = cursors->end[i] - cursors->next[i];

		if (fanout < PROMPT_FANOUT || prober->npairs + fanout <= PROMPT_PAIRS / 4)
		{
			cursors->rows[nkept] = row;
			cursors->next[nkept] = cursors->next[i];
			cursors->end[nkept++] = cursors->end[i];
			prober->npairs += fanout;
			continue;
		}
		classes[row] = Min(pg_leftmost_one_pos32(fanout / PROMPT_FANOUT) / 2, FANOUT_CLASSES - 1);
		join->deferred_pairs[classes[row]] += fanout;
		prober->fates[row] = ROW_ELSEWHERE;
		rows[ndeferred++] = row;
	}
	cursors->count = nkept;
	probe_rewind(prober);
	store_append(join->bench.aside[PROBE], batch->columns, rows, ndeferred, classes);
}

static void
set_away(JoinRun *join, bool is_away)
{
	if (join->bench.team->size > 1 && is_away != join->is_away)
		pg_atomic_fetch_add_u64(&join->shared->absences, is_away ? MOVEMENT + 1 : MOVEMENT - 1);
	join->is_away = is_away;
}

Batch *
stream_next(JoinRun *join)
{
	Prober *prober = join->bench.prober;
	Batch *batch;

	if (!join->is_streamer)
		return NULL;
	set_away(join, false);
	while ((batch = probe_next(prober)) == NULL && (batch = read_probe_rows(join)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (join->observer != NULL)
			observe_batch(join->observer, PROBE, batch);
		probe_look_up(prober, batch);
		if (join->strategy != STRATEGY_BROADCAST)
			shuffle_cold_rows(join, batch);
		probe_match(prober, join->bench.spec->outputs);
		if (is_worth_deferring(join, prober->npairs))
			defer_heavy_rows(join, batch);
	}
	set_away(join, batch != NULL);
	return batch;
}

static void
set_stream_state(JoinRun *join, StreamState state)
{
	team_lock(join->bench.team);
	join->shared->stream_state = state;
	team_unlock(join->bench.team);
	ConditionVariableBroadcast(&join->shared->stream_ended);
}

static void
report_stream(JoinRun *join)
{
	if (join->observer == NULL)
		return;
	observer_publish(join->observer);
	observer_report(join->observer, strategy_that_ran(join, NULL), false);
	if (join->strategy == STRATEGY_BROADCAST && join->bench.prober->rows > 0)
		report_add_task(join->bench.report, join->bench.prober->rows, join->stream_start, 0);
}

/* This participant stays counted, so nobody will be the last to finish. */
void
stream_abandon(JoinRun *join)
{
	if (!join->is_streamer)
		return;
	join->is_streamer = false;
	report_stream(join);
	set_stream_state(join, STREAM_ABANDONED);
}

/* Returns whether this was the last streamer. */
static bool
hand_in(JoinRun *join)
{
	Workbench *bench = &join->bench;
	JoinShared *shared = join->shared;
	bool is_last;

	team_measure_memory(bench->team);
	if (join->strategy != STRATEGY_BROADCAST)
		store_flush(join->shuffle.stores[PROBE]);
	store_flush(bench->aside[PROBE]);
	report_stream(join);
	if (bench->prober->marks != NULL && bench->resident.extent.nrows > 0)
	{
		team_lock(bench->team);
		if (shared->resident_marks == 0)
			shared->resident_marks = marks_allocate(bench->team, bench->resident.extent.nrows);
		team_unlock(bench->team);
		workbench_share_marks(bench, shared->resident_marks);
	}

	team_lock(bench->team);
	for (int i = 0; i < FANOUT_CLASSES; i++)
		shared->deferred_pairs[i] += join->deferred_pairs[i];
	is_last = --shared->nstreaming == 0;
	if (is_last)
		shared->stream_state = STREAM_CUTTING;
	team_unlock(bench->team);
	join->is_streamer = false;
	return is_last;
}

/* Might there be more tasks than the last streamer would soon run by itself? */
static bool
expects_tasks(const JoinRun *join)
{
	const Workbench *bench = &join->bench;
	const JoinTable *table = bench->prober->table;

	return join->strategy != STRATEGY_BROADCAST || !bench->is_loaded ||
		   table->nrows - table->nkeys >= PROMPT_PAIRS / BATCH_ROWS ||
		   store_range(bench->aside[BUILD], 0, 1).nrows > PROMPT_PAIRS;
}

static bool
await_tasks(JoinRun *join)
{
	JoinShared *shared = join->shared;
	Team *team = join->bench.team;
	long patience = team->self == 0 ? LEADER_PATIENCE_MS : WORKER_PATIENCE_MS;
	StreamState state;

	for (;;)
	{
		uint64 absences = pg_atomic_read_u64(&shared->absences);

		team_lock(team);
		state = shared->stream_state;
		team_unlock(team);
		if (state == STREAM_CLOSED || state == STREAM_ABANDONED || !expects_tasks(join))
			break;
		if (ConditionVariableTimedSleep(&shared->stream_ended, patience,
										WAIT_EVENT_HASH_BATCH_ELECT) &&
			absences % MOVEMENT > 0 && absences == pg_atomic_read_u64(&shared->absences))
			break;
	}
	ConditionVariableCancelSleep();
	return state == STREAM_CLOSED;
}

TaskQueue *
stream_end(JoinRun *join)
{
	if (join->is_streamer && hand_in(join))
	{
		join->shared->queue = schedule_tasks(join);
		set_stream_state(join, STREAM_CLOSED);
	}
	else if (!await_tasks(join))
		return NULL;
	return join->shared->queue != 0 ? team_address(join->bench.team, join->shared->queue) : NULL;
}
