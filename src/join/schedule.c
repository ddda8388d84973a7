/*
 * schedule.c
 *		Lists what is left of a join once the probe side has been read.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/state.h"

static void
add_resident_work(JoinRun *join, TaskCutter *cutter)
{
	Workbench *bench = &join->bench;
	Task task = {TASK_RESIDENT, bench->spec->outputs, .marks = join->shared->resident_marks};

	for (int i = 0; i < FANOUT_CLASSES; i++)
	{
		task.ranges[PROBE] = store_range(bench->aside[PROBE], i, 1);
		task.cost = join->shared->deferred_pairs[i];

		/* Build rows need a task to output them, even if no probe row was deferred. */
		if (task.ranges[PROBE].nrows > 0 || (i == 0 && task.marks != 0))
			tasks_add(cutter, task, bench->aside[PROBE]);
	}
}

static void
add_null_keys(JoinRun *join, TaskCutter *cutter)
{
	Store *store = join->bench.aside[BUILD];
	Task task = {TASK_NULL_KEYS, OUTPUT_UNMATCHED_BUILD, .ranges[BUILD] = store_range(store, 0, 1)};

	task.cost = (double) task.ranges[BUILD].nrows;
	if (task.cost > 0)
		tasks_add(cutter, task, store);
}

static bool
was_split(const TaskCutter *cutter, int partition)
{
	ListCell *cell;

	foreach(cell, cutter->workloads)
	{
		const Workload *workload = lfirst(cell);

		if (workload->partition == partition)
			return workload->npieces > 1;
	}
	return false;
}

/* Under "auto", the most far-reaching fix that was used. */
JoinStrategy
strategy_that_ran(const JoinRun *join, const TaskCutter *cutter)
{
	if (join->strategy != STRATEGY_AUTO)
		return join->strategy;
	if (join->bench.resident.nranges > 0)
		return STRATEGY_ISOLATE;
	if (cutter == NULL)
		return STRATEGY_SHUFFLE;
	for (int i = 0; i < join->shuffle.nhot; i++)
	{
		if (was_split(cutter, join->shuffle.ncold + i))
			return STRATEGY_SALT;
	}
	return cutter->has_balanced ? STRATEGY_ADAPTIVE : STRATEGY_SHUFFLE;
}

static void
report_treatment(JoinRun *join, const TaskCutter *cutter)
{
	const HotKeys *keys = &join->shared->hot_keys;
	const Shuffle *shuffle = &join->shuffle;

	observer_report(join->observer, strategy_that_ran(join, cutter), true);
	for (int i = 0; i < keys->nhot && join->strategy != STRATEGY_BROADCAST; i++)
	{
		HotKeyReport *entry = report_find_hot_key(join->bench.report, keys->hot[i].hash, false);
		int partition = i < shuffle->nhot
							? shuffle->ncold + i
							: (int) hash_partition(keys->hot[i].hash, 0, shuffle->ncold);

		if (entry == NULL)
			continue;
		entry->is_resident = i < shuffle->nhot && join->is_settled[partition];
		entry->is_split = was_split(cutter, partition);
	}
}

/* Returns a TaskQueue, or 0 if there is nothing to do. */
TeamRef
schedule_tasks(JoinRun *join)
{
	Workbench *bench = &join->bench;
	MemoryContext context =
		AllocSetContextCreate(bench->team->context, "skewjoin tasks", ALLOCSET_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	TaskCutter cutter = workbench_cutter(bench, bench->team);
	TeamRef queue = 0;

	cutter.balances = join->strategy != STRATEGY_SHUFFLE;
	if (join->strategy != STRATEGY_BROADCAST)
		tasks_add_partitions(&cutter, &join->shuffle, join->is_settled);
	add_resident_work(join, &cutter);
	add_null_keys(join, &cutter);
	if (cutter.workloads != NIL)
		queue = tasks_cut(&cutter);
	if (join->observer != NULL)
		report_treatment(join, &cutter);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return queue;
}
