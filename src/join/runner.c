/*
 * runner.c
 *		Takes tasks from a queue and runs them.
 *
 * Build rows that do not fit are dealt with in one of two ways.  If they have
 * many keys, the task's rows are shuffled again, privately, and become a queue
 * of their own.  Otherwise they are loaded a part at a time, and all the probe
 * rows meet each part; that always works, whatever the keys.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/runner.h"

/* Each level keeps a file open, and divides its rows at least eightfold. */
#define MAX_DEPTH 6

typedef enum RunnerStep
{
	STEP_TAKE_TASK,
	STEP_LOAD_PART,
	STEP_PROBE,
	STEP_BUILD_ROWS,
	STEP_UNMATCHED,
	STEP_END_TASK
} RunnerStep;

/* A queue of tasks, and the rows that they name. */
typedef struct Level
{
	struct Level *parent; /* NULL for the team's level; the others are private */
	Team *team;
	Shuffle shuffle;
	TaskQueue *queue;
} Level;

struct Runner
{
	Workbench *bench;
	Level *level;
	RunnerStep step;
	Task task;
	StoreRange unloaded; /* build rows of the parts to come */

	/* A bit for each probe row that has matched, if there are several parts */
	uint8 *matched;
	int64 first_row; /* of the batch in hand */
	int nrows;

	instr_time start_time;
	int64 start_pages;
};

Runner *
runner_start(Workbench *bench, const Shuffle *shuffle, TaskQueue *queue)
{
	Runner *runner = palloc0(sizeof(Runner));

	runner->bench = bench;
	runner->level = palloc(sizeof(Level));
	*runner->level = (Level){NULL, bench->team, *shuffle, queue};
	return runner;
}

static void
leave_level(Runner *runner)
{
	Level *level = runner->level;

	runner->bench->team->disk_used += level->team->disk_used;
	runner->level = level->parent;
	team_leave(level->team);
	MemoryContextDelete(level->team->context);
}

void
runner_stop(Runner *runner)
{
	while (runner->level->parent != NULL)
		leave_level(runner);
}

static void
reshuffle_side(Runner *runner, Level *level, JoinSide side)
{
	Workbench *bench = runner->bench;
	const JoinInputSpec *input = &bench->spec->inputs[side];
	Shuffle *shuffle = &level->shuffle;
	Batch *batch;

	shuffle->stores[side] =
		store_attach(level->team, input_store_allocate(bench, side, level->team, shuffle->ncold),
					 input->types, bench->budget.buffer);
	store_reader_start(bench->readers[side], level->parent->shuffle.stores[side],
					   runner->task.ranges[side]);
	while ((batch = store_read(bench->readers[side])) != NULL)
		shuffle_rows(shuffle, side, bench->hashers[side], batch, all_rows, batch->nrows);
	team_measure_memory(bench->team);
	store_flush(shuffle->stores[side]);
}

static void
reshuffle(Runner *runner)
{
	Workbench *bench = runner->bench;
	StoreRange build = runner->task.ranges[BUILD];
	int depth = runner->level->shuffle.depth + 1;
	int npartitions = shuffle_partitions_for(
		bench->prober->table, range_extent(runner->level->shuffle.stores[BUILD], build),
		&bench->budget);
	MemoryContext previous;
	TaskCutter cutter;
	Level *level;

	workbench_unload(bench);
	table_release(bench->prober->table);
	previous = MemoryContextSwitchTo(
		AllocSetContextCreate(bench->team->context, "skewjoin reshuffle", ALLOCSET_SMALL_SIZES));
	level = palloc(sizeof(Level));
	*level = (Level){runner->level,
					 team_create_solo(),
					 {.depth = depth, .ncold = npartitions, .npartitions = npartitions}};
	runner->level = level;
	reshuffle_side(runner, level, BUILD);
	reshuffle_side(runner, level, PROBE);

	cutter = workbench_cutter(bench, level->team);
	cutter.reshuffle_limit = depth < MAX_DEPTH ? build.nrows / 4 * 3 : 0;
	tasks_add_partitions(&cutter, &level->shuffle, NULL);
	level->queue = team_address(level->team, tasks_cut(&cutter));
	MemoryContextSwitchTo(previous);
}

static bool
take_task(Runner *runner)
{
	for (;;)
	{
		TaskQueue *queue = runner->level->queue;
		uint32 next = pg_atomic_fetch_add_u32(&queue->next, 1);

		if (next < queue->ntasks)
		{
			runner->task = queue->tasks[next];
			return true;
		}
		if (runner->level->parent == NULL)
			return false;
		workbench_unload(runner->bench);
		leave_level(runner);
	}
}

static JoinSide
unmatched_side(const Task *task)
{
	return task->ranges[BUILD].nrows > 0 ? BUILD : PROBE;
}

static void
start_reading(Runner *runner, JoinSide side)
{
	TaskKind kind = runner->task.kind;
	Workbench *bench = runner->bench;
	bool is_aside = kind == TASK_RESIDENT || kind == TASK_NULL_KEYS;

	store_reader_start(bench->readers[side],
					   is_aside ? bench->aside[side] : runner->level->shuffle.stores[side],
					   runner->task.ranges[side]);
	runner->first_row = 0;
	runner->nrows = 0;
}

static RunnerStep
begin_task(Runner *runner)
{
	Workbench *bench = runner->bench;

	bench->prober->rows = 0;
	runner->start_pages = pgBufferUsage.temp_blks_read;
	if (bench->spec->observe)
		INSTR_TIME_SET_CURRENT(runner->start_time);
	runner->unloaded = runner->task.ranges[BUILD];
	switch (runner->task.kind)
	{
		case TASK_RESIDENT:
			workbench_load_resident(bench);
			start_reading(runner, PROBE);
			return STEP_PROBE;
		case TASK_JOIN:
			return STEP_LOAD_PART;
		case TASK_RESHUFFLE:
			reshuffle(runner);
			return STEP_TAKE_TASK;
		case TASK_UNMATCHED:
		case TASK_NULL_KEYS:
			start_reading(runner, unmatched_side(&runner->task));
			return STEP_UNMATCHED;
	}
	pg_unreachable();
}

static void
end_task(Runner *runner)
{
	Workbench *bench = runner->bench;

	if (runner->matched != NULL)
		pfree(runner->matched);
	runner->matched = NULL;
	if (bench->spec->observe && bench->prober->rows > 0)
		report_add_task(bench->report, bench->prober->rows, runner->start_time,
						(pgBufferUsage.temp_blks_read - runner->start_pages) * BLCKSZ);
}

static void
load_part(Runner *runner)
{
	Workbench *bench = runner->bench;
	Store *store = runner->level->shuffle.stores[BUILD];
	StoreRange part =
		table_split(bench->prober->table, store, &runner->unloaded, bench->budget.task_table);

	if (runner->unloaded.nrows > 0 && runner->matched == NULL &&
		(runner->task.outputs & OUTPUT_PROBE_ROWS) != 0)
		runner->matched = palloc_extended(runner->task.ranges[PROBE].nrows / 8 + 1,
										  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	workbench_load(bench, store, part, runner->task.outputs);
	start_reading(runner, PROBE);
}

static void
remember_matches(Runner *runner)
{
	const uint8 *fates = runner->bench->prober->fates;

	for (int i = 0; i < runner->nrows; i++)
	{
		int64 row = runner->first_row + i;

		runner->matched[row / 8] |= (fates[i] == ROW_MATCHED) << (row % 8);
	}
}

/* A row that matched in an earlier part needs nothing more, unless it is its pairs. */
static void
recall_matches(Runner *runner)
{
	Prober *prober = runner->bench->prober;

	for (int i = 0; i < runner->nrows; i++)
	{
		int64 row = runner->first_row + i;

		if ((runner->matched[row / 8] >> (row % 8) & 1) == 0)
			continue;
		prober->fates[i] = ROW_ELSEWHERE;
		if ((runner->task.outputs & OUTPUT_PAIRS) == 0)
			prober->keys[i] = 0;
	}

	/* Until the last part, no row is known to be unmatched. */
	for (int i = 0; runner->unloaded.nrows > 0 && i < runner->nrows; i++)
		prober->fates[i] = ROW_ELSEWHERE;
}

static Batch *
next_probed(Runner *runner)
{
	Prober *prober = runner->bench->prober;
	Batch *batch;

	while ((batch = probe_next(prober)) == NULL)
	{
		if (runner->matched != NULL)
			remember_matches(runner);
		batch = store_read(runner->bench->readers[PROBE]);
		if (batch == NULL)
			break;
		runner->first_row += runner->nrows;
		runner->nrows = batch->nrows;
		probe_look_up(prober, batch);
		if (runner->matched != NULL)
			recall_matches(runner);
		probe_match(prober, runner->task.outputs);
	}
	return batch;
}

/* Does the prober now know all that the loaded rows match, and is it the one to output them? */
static bool
settle_marks(Runner *runner)
{
	Workbench *bench = runner->bench;
	SharedMarks *shared;

	if ((runner->task.outputs & OUTPUT_BUILD_ROWS) == 0)
		return false;
	if (runner->task.marks == 0)
		return true;
	shared = team_address(bench->team, runner->task.marks);
	workbench_share_marks(bench, runner->task.marks);
	if (pg_atomic_sub_fetch_u32(&shared->unfinished, 1) > 0)
		return false;
	memcpy(bench->prober->marks, shared->marks, bench->prober->table->nrows + 1);
	return true;
}

static Batch *
next_unmatched(Runner *runner)
{
	Workbench *bench = runner->bench;
	JoinSide side = unmatched_side(&runner->task);
	Batch *joined = NULL;
	Batch *batch;

	while (joined == NULL && (batch = store_read(bench->readers[side])) != NULL)
	{
		RowList rows = {.nrows = batch->nrows, .batch_rows = all_rows};

		rows.batches[side] = batch;
		bench->prober->rows += batch->nrows;
		joined = output_emit(bench->prober->output, rows);
	}
	return joined;
}

static RunnerStep
after_part(const Runner *runner)
{
	return runner->unloaded.nrows > 0 ? STEP_LOAD_PART : STEP_END_TASK;
}

Batch *
runner_next(Runner *runner)
{
	Batch *batch = NULL;

	while (batch == NULL)
	{
		switch (runner->step)
		{
			case STEP_TAKE_TASK:
				if (!take_task(runner))
					return NULL;
				runner->step = begin_task(runner);
				break;
			case STEP_LOAD_PART:
				load_part(runner);
				runner->step = STEP_PROBE;
				break;
			case STEP_PROBE:
				batch = next_probed(runner);
				if (batch == NULL)
					runner->step = settle_marks(runner) ? STEP_BUILD_ROWS : after_part(runner);
				break;
			case STEP_BUILD_ROWS:
				batch = probe_next_build_rows(runner->bench->prober, runner->task.outputs);
				if (batch == NULL)
					runner->step = after_part(runner);
				break;
			case STEP_UNMATCHED:
				batch = next_unmatched(runner);
				if (batch == NULL)
					runner->step = STEP_END_TASK;
				break;
			case STEP_END_TASK:
				end_task(runner);
				runner->step = STEP_TAKE_TASK;
				break;
		}
	}
	return batch;
}
