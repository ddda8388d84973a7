/*
 * tasks.c
 *		Cutting stored rows into tasks: a range of build rows against a range of probe rows.
 *
 * Salting a key and splitting a partition are the same thing here, and neither
 * copies a row: one side is cut into ranges, each of which meets all of the
 * other side.  A row that is output on its own must be judged once, by someone
 * who knows all its matches.  So the probe side is cut if probe rows are
 * output, and the build side if build rows are.  Where that does not suit,
 * the pieces share marks, or each side's rows get a family of tasks of their own.
 */
#include "postgres.h"

#include <math.h>

#include "join/tasks.h"
#include "sorting.h"

/* Tasks that each participant should get, and the least work worth handing out. */
#define TASKS_PER_PARTICIPANT 8
#define MIN_SHARED_COST 32768.0

/* What shuffling a row again costs, in lookups. */
#define RESHUFFLE_COST 3

TeamRef
marks_allocate(Team *team, int64 nrows)
{
	TeamRef ref = team_alloc(team, offsetof(SharedMarks, marks) + nrows + 1);

	pg_atomic_init_u32(&((SharedMarks *) team_address(team, ref))->unfinished, 0);
	return ref;
}

static double
median(double *values, int count)
{
	qsort(values, count, sizeof(double), compare_doubles);
	return count > 0 ? values[count / 2] : 0;
}

static double
task_rows(const Task *task, JoinSide side)
{
	return (double) task->ranges[side].nrows;
}

static bool
fits(const TaskCutter *cutter, StoreRange build)
{
	return table_size(cutter->table, range_extent(cutter->build_store, build)) <=
		   cutter->budget->task_table;
}

static Workload *
add_workload(TaskCutter *cutter, Task task, Store *probe, Store *build, int partition)
{
	Workload *workload = palloc(sizeof(Workload));

	*workload = (Workload){task, {probe, build}, partition};
	cutter->workloads = lappend(cutter->workloads, workload);
	return workload;
}

void
tasks_add(TaskCutter *cutter, Task task, Store *store)
{
	add_workload(cutter, task, store, store, -1);
}

/* The most rows that a partition has by chance, when the usual number is given. */
static double
ordinary_rows(double usual, double rows_per_key)
{
	return usual + 4 * sqrt((usual + 1) * rows_per_key);
}

/* Rows beyond the ordinary are taken for one key that the sample missed. */
static double
predict_pairs(const TaskCutter *cutter, const Task *task, bool is_hot, const double usual[2])
{
	double probe = task_rows(task, PROBE);
	double build = task_rows(task, BUILD);
	double rows_per_key = Max(Min(cutter->spec->build_rows_per_key, usual[BUILD]), 1);
	double extra_probe = probe - ordinary_rows(usual[PROBE], 1);
	double extra_build = build - ordinary_rows(usual[BUILD], rows_per_key);

	if (cutter->makes_no_pairs)
		return probe;
	if (is_hot)
		return probe * build;
	return probe * rows_per_key + Max(extra_build, 0) * Max(extra_probe, 1);
}

static bool
is_worth_reshuffling(const TaskCutter *cutter, const Task *task)
{
	double size =
		(double) table_size(cutter->table, range_extent(cutter->build_store, task->ranges[BUILD]));
	double extra_passes = ceil(size / (double) cutter->budget->task_table) - 1;

	return task->ranges[BUILD].nrows < cutter->reshuffle_limit &&
		   extra_passes * task_rows(task, PROBE) >
			   RESHUFFLE_COST * (task_rows(task, PROBE) + task_rows(task, BUILD));
}

void
tasks_add_partitions(TaskCutter *cutter, const Shuffle *shuffle, const bool *is_settled)
{
	double *rows = palloc(sizeof(double) * shuffle->ncold);
	int outputs = cutter->spec->outputs;
	double usual[2];

	for (int side = PROBE; side <= BUILD; side++)
	{
		for (int i = 0; i < shuffle->ncold; i++)
			rows[i] = (double) store_range(shuffle->stores[side], i, 1).nrows;
		usual[side] = median(rows, shuffle->ncold);
	}
	cutter->build_store = shuffle->stores[BUILD];
	cutter->first_hot_partition = shuffle->ncold;
	for (int i = 0; i < shuffle->npartitions; i++)
	{
		bool is_hot = i >= shuffle->ncold && i < shuffle->ncold + shuffle->nhot;
		Task task = {
			TASK_JOIN,
			outputs,
			{store_range(shuffle->stores[PROBE], i, 1), store_range(shuffle->stores[BUILD], i, 1)}};
		bool has_probe = task.ranges[PROBE].nrows > 0;
		bool has_build = task.ranges[BUILD].nrows > 0;

		if (is_settled != NULL && is_settled[i])
			continue;
		task.cost = task_rows(&task, PROBE) + task_rows(&task, BUILD);
		if (has_probe && has_build)
		{
			task.cost += predict_pairs(cutter, &task, is_hot, usual);
			if (!is_hot && is_worth_reshuffling(cutter, &task))
				task.kind = TASK_RESHUFFLE;
		}
		else if ((has_probe && (outputs & OUTPUT_UNMATCHED_PROBE) != 0) ||
				 (has_build && (outputs & OUTPUT_UNMATCHED_BUILD) != 0))
			task.kind = TASK_UNMATCHED;
		else
			continue;
		add_workload(cutter, task, shuffle->stores[PROBE], shuffle->stores[BUILD], i);
	}
}

static bool
is_cold(const TaskCutter *cutter, const Workload *workload)
{
	return workload->partition >= 0 && workload->partition < cutter->first_hot_partition;
}

/* The cost of a good task: that of the median partition, unless that leaves someone idle. */
static double
choose_task_cost(const TaskCutter *cutter)
{
	double *costs = palloc(sizeof(double) * list_length(cutter->workloads));
	int ncold = 0;
	double total = 0;
	double cost;
	ListCell *cell;

	foreach(cell, cutter->workloads)
	{
		const Workload *workload = lfirst(cell);

		total += workload->task.cost;
		if (is_cold(cutter, workload))
			costs[ncold++] = workload->task.cost;
	}
	cost = Max(total / (TASKS_PER_PARTICIPANT * cutter->team->size), MIN_SHARED_COST);
	if (ncold > 1)
		cost = cutter->team->size > 1 ? Min(cost, median(costs, ncold)) : median(costs, ncold);
	return Max(cost, total * 2 * sizeof(Task) / (double) cutter->budget->tasks);
}

/* Join a tiny partition to its tiny neighbour, if both are ordinary. */
static bool
merge_workloads(const TaskCutter *cutter, Workload *into, const Workload *next, double good_cost)
{
	Task merged = into->task;

	if (!is_cold(cutter, into) || !is_cold(cutter, next) ||
		next->partition != into->partition + 1 || merged.kind != TASK_JOIN ||
		next->task.kind != TASK_JOIN || merged.cost + next->task.cost > good_cost)
		return false;
	merged.cost += next->task.cost;
	for (int side = PROBE; side <= BUILD; side++)
	{
		merged.ranges[side].nrows += next->task.ranges[side].nrows;
		merged.ranges[side].value_bytes += next->task.ranges[side].value_bytes;
	}
	if (!fits(cutter, merged.ranges[BUILD]))
		return false;
	into->task = merged;
	into->partition = next->partition;
	return true;
}

/* The other side is read again for each piece, which must not outweigh the work. */
static double
most_pieces(const TaskCutter *cutter, const Task *task, JoinSide side)
{
	double other_rows = task_rows(task, side == PROBE ? BUILD : PROBE);
	double most = Min(task_rows(task, side), Max(task->cost / (2 * other_rows + 1), 1));

	if (task->kind == TASK_RESHUFFLE)
		return Min(most, cutter->team->size);
	if (task->kind == TASK_JOIN && side == PROBE && !fits(cutter, task->ranges[BUILD]))
		return cutter->team->size > 1 ? Min(most, TASKS_PER_PARTICIPANT * cutter->team->size) : 1;
	return Min(most, MAX_SALT);
}

static void
split(TaskCutter *cutter, Workload *workload, Task task, JoinSide side, double wanted)
{
	int64 npieces = (int64) Max(Min(wanted, most_pieces(cutter, &task, side)), 1);
	StoreRange rest = task.ranges[side];

	/* A task that loads its build rows in parts keeps a bit for each probe row. */
	if (task.kind == TASK_JOIN && (task.outputs & OUTPUT_PROBE_ROWS) != 0 &&
		!fits(cutter, task.ranges[BUILD]))
		npieces = Max(npieces, rest.nrows / (int64) (cutter->budget->marks * 8) + 1);

	if (task.marks != 0)
		pg_atomic_fetch_add_u32(
			&((SharedMarks *) team_address(cutter->team, task.marks))->unfinished, (int32) npieces);
	workload->npieces += (int) npieces;
	task.cost /= (double) npieces;
	for (; npieces > 0; npieces--)
	{
		Task *piece = palloc(sizeof(Task));

		*piece = task;
		piece->ranges[side] = store_split(workload->stores[side], &rest,
										  (rest.nrows + npieces - 1) / npieces, SIZE_MAX);
		cutter->tasks = lappend(cutter->tasks, piece);
	}
}

static bool
share_marks(TaskCutter *cutter, Task *task)
{
	int64 nrows = task->ranges[BUILD].nrows;

	if (task->kind != TASK_JOIN || !fits(cutter, task->ranges[BUILD]) ||
		cutter->marks_size + nrows > cutter->budget->marks)
		return false;
	cutter->marks_size += nrows;
	task->marks = marks_allocate(cutter->team, nrows);
	return true;
}

static void
cut_workload(TaskCutter *cutter, Workload *workload, double npieces)
{
	Task task = workload->task;
	bool outputs_probe = (task.outputs & OUTPUT_PROBE_ROWS) != 0;
	bool outputs_build = (task.outputs & OUTPUT_BUILD_ROWS) != 0;
	JoinSide larger = task.ranges[BUILD].nrows > task.ranges[PROBE].nrows ? BUILD : PROBE;
	bool has_few_probe_rows = task.ranges[PROBE].nrows < (int64) cutter->budget->marks * 8;

	if (task.kind == TASK_UNMATCHED || task.kind == TASK_NULL_KEYS ||
		(task.kind != TASK_RESIDENT && !outputs_probe && !outputs_build))
		split(cutter, workload, task, larger, npieces);
	else if (task.kind == TASK_RESIDENT || !outputs_build ||
			 (npieces > 1 && (outputs_probe || larger == PROBE) && share_marks(cutter, &task)))
		split(cutter, workload, task, PROBE, npieces);
	else if (!outputs_probe)
		split(cutter, workload, task, BUILD, npieces);
	else if (task.kind == TASK_RESHUFFLE || fits(cutter, task.ranges[BUILD]) ||
			 (has_few_probe_rows && (npieces == 1 || cutter->team->size == 1)))
		split(cutter, workload, task, PROBE, 1);
	else
	{
		task.outputs = workload->task.outputs & ~OUTPUT_BUILD_ROWS;
		split(cutter, workload, task, PROBE, npieces);
		task.outputs = workload->task.outputs & OUTPUT_BUILD_ROWS;
		split(cutter, workload, task, BUILD, npieces);
	}
}

static double
pieces_wanted(const TaskCutter *cutter, const Workload *workload, double good_cost)
{
	bool is_hot = workload->partition >= 0 && !is_cold(cutter, workload);

	if (is_hot && cutter->spec->salt > 0)
		return cutter->spec->salt;
	if (!cutter->balances || workload->task.cost <= good_cost * (is_hot ? 1 : skewjoin_skew_factor))
		return 1;
	return ceil(workload->task.cost / good_cost);
}

/* The resident table's first, while it is loaded; then the largest, a table's pieces together. */
static int
compare_tasks(const ListCell *a_cell, const ListCell *b_cell)
{
	const Task *a = lfirst(a_cell);
	const Task *b = lfirst(b_cell);

	if ((a->kind == TASK_RESIDENT) != (b->kind == TASK_RESIDENT))
		return a->kind == TASK_RESIDENT ? -1 : 1;
	if (a->cost != b->cost)
		return a->cost > b->cost ? -1 : 1;
	return a->ranges[BUILD].chain - b->ranges[BUILD].chain;
}

TeamRef
tasks_cut(TaskCutter *cutter)
{
	double good_cost = choose_task_cost(cutter);
	Workload *previous = NULL;
	TaskQueue *queue;
	TeamRef ref;
	ListCell *cell;

	foreach(cell, cutter->workloads)
	{
		if (cutter->balances && previous != NULL &&
			merge_workloads(cutter, previous, lfirst(cell), good_cost))
		{
			cutter->workloads = foreach_delete_current(cutter->workloads, cell);
			cutter->has_balanced = true;
		}
		else
			previous = lfirst(cell);
	}
	foreach(cell, cutter->workloads)
	{
		Workload *workload = lfirst(cell);

		cut_workload(cutter, workload, pieces_wanted(cutter, workload, good_cost));
		cutter->has_balanced |= is_cold(cutter, workload) && workload->npieces > 1;
	}

	list_sort(cutter->tasks, compare_tasks);
	ref = team_alloc(cutter->team,
					 offsetof(TaskQueue, tasks) + sizeof(Task) * list_length(cutter->tasks));
	queue = team_address(cutter->team, ref);
	pg_atomic_init_u32(&queue->next, 0);
	foreach(cell, cutter->tasks)
		queue->tasks[queue->ntasks++] = *(Task *) lfirst(cell);
	return ref;
}
