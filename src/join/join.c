/*
 * join.c
 *		One participant's way through a join.
 *
 * It prepares the build side with the others (build.c), streams probe rows
 * (stream.c), and then runs tasks until there are none (runner.c).
 */
#include "postgres.h"

#include "join/state.h"

static void
shared_init(void *root, void *arg)
{
	JoinShared *shared = root;
	const Workbench *bench = arg;
	Team *team = bench->team;

	BarrierInit(&shared->barrier, 0);
	ConditionVariableInit(&shared->stream_ended);
	pg_atomic_init_u64(&shared->absences, 0);
	shared->staged = input_store_allocate(bench, BUILD, team, 1);
	shared->aside[PROBE] = input_store_allocate(bench, PROBE, team, FANOUT_CLASSES);
	shared->aside[BUILD] = input_store_allocate(bench, BUILD, team, 1);
	for (int side = PROBE; side <= BUILD; side++)
	{
		shared->samples[side].hashes = store_allocate(team, 1, 1);
		pg_atomic_init_u32(&shared->samples[side].next_step, 0);
	}
}

JoinRun *
join_start(const JoinProgram *program, Team *team, Source *const inputs[2], JoinReport *report)
{
	JoinRun *join = palloc0(sizeof(JoinRun));
	Workbench *bench = &join->bench;

	workbench_init(bench, program, team, report);
	join->shared = team_root(team, sizeof(JoinShared), shared_init, bench);
	join->staged =
		attach_input_store(join, BUILD, join->shared->staged, bench->budget.small_buffer);
	allow_dictionaries(join, BUILD, join->staged);
	for (int side = PROBE; side <= BUILD; side++)
	{
		join->inputs[side] = inputs[side];
		bench->aside[side] =
			attach_input_store(join, side, join->shared->aside[side], bench->budget.small_buffer);
	}
	join->filter.hasher = bench->hashers[PROBE];
	join->filter.removed = &report->filtered_rows;
	return join;
}

void
join_set_reducer(JoinRun *join, JoinReducer *reducer)
{
	join->bench.prober->reducer = reducer;
}

void
join_add_filter(JoinRun *join, KeyFilter *filter, const int *columns)
{
	const JoinSpec *spec = join->bench.spec;
	int first_build_column = joined_column(spec, 0);
	JoinSide side = columns[0] < first_build_column ? PROBE : BUILD;
	Source *input = join->inputs[side];
	int *input_columns = palloc(sizeof(int) * filter->ncolumns);

	/* Dropping a row must not change what becomes of its partners. */
	if (input->add_filter == NULL ||
		(spec->outputs & (side == PROBE ? OUTPUT_BUILD_ROWS : OUTPUT_PROBE_ROWS)) != 0)
		return;
	for (int i = 0; i < filter->ncolumns; i++)
	{
		if ((columns[i] < first_build_column) != (side == PROBE))
			return;
		input_columns[i] = side == PROBE ? columns[i] : columns[i] - first_build_column;
	}
	input->add_filter(input, filter, input_columns);
}

Batch *
join_next(JoinRun *join)
{
	Batch *batch;

	if (join->step == JOIN_PREPARING)
	{
		/* First, since sampling may take probe rows that only this participant can join. */
		stream_enlist(join);
		join_prepare(join);
		stream_begin(join);
		join->step = JOIN_STREAMING;
	}
	if (join->step == JOIN_STREAMING)
	{
		TaskQueue *queue;

		if ((batch = stream_next(join)) != NULL)
			return batch;
		if ((queue = stream_end(join)) != NULL)
			join->runner = runner_start(&join->bench, &join->shuffle, queue);
		join->step = JOIN_RUNNING_TASKS;
	}
	if (join->runner != NULL && (batch = runner_next(join->runner)) != NULL)
		return batch;
	join->runner = NULL;
	workbench_unload(&join->bench);
	return NULL;
}

uint64
join_reduced_rows(const JoinRun *join)
{
	return join->bench.prober->reduced_pairs;
}

void
join_stop(JoinRun *join)
{
	stream_abandon(join);
	if (join->runner != NULL)
		runner_stop(join->runner);
}
