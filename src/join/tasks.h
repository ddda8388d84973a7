/*
 * tasks.h
 *		Cutting stored rows into tasks: a range of build rows against a range of probe rows.
 */
#ifndef SKEWJOIN_TASKS_H
#define SKEWJOIN_TASKS_H

#include "join/shuffle.h"

typedef enum TaskKind
{
	TASK_RESIDENT,	/* deferred probe rows, against the resident table */
	TASK_JOIN,		/* the build rows are loaded in as many parts as it takes */
	TASK_RESHUFFLE, /* too large, and better partitioned again */
	TASK_UNMATCHED, /* one range is empty, so the other's rows are output as they are */
	TASK_NULL_KEYS	/* the same for the build rows that were set aside */
} TaskKind;

typedef struct Task
{
	TaskKind kind;
	int outputs;		  /* the JoinOutputs that this task answers for */
	StoreRange ranges[2]; /* by JoinSide */
	double cost;		  /* rows read plus rows predicted to come out */
	TeamRef marks;		  /* SharedMarks, if other tasks have the same build rows to output */
} Task;

/* Whoever finishes the last of the tasks outputs the build rows. */
typedef struct SharedMarks
{
	pg_atomic_uint32 unfinished;
	bool marks[FLEXIBLE_ARRAY_MEMBER];
} SharedMarks;

typedef struct TaskQueue
{
	pg_atomic_uint32 next;
	uint32 ntasks;
	Task tasks[FLEXIBLE_ARRAY_MEMBER];
} TaskQueue;

/* Rows that would make one task, were they not too many. */
typedef struct Workload
{
	Task task;
	Store *stores[2];
	int partition; /* -1 if it is none of the shuffle's */
	int npieces;   /* the tasks that it became */
} Workload;

typedef struct TaskCutter
{
	/* Set by the caller */
	Team *team;
	const JoinSpec *spec;
	const JoinTable *table;
	const JoinBudget *budget;
	bool balances;		   /* otherwise a partition is a task, if memory allows */
	bool makes_no_pairs;   /* is a key's cost n + m? */
	int64 reshuffle_limit; /* a partition with this many build rows would not shrink */

	List *workloads;
	bool has_balanced; /* was any cold partition split or merged? */

	/* Private to tasks.c */
	List *tasks;
	Store *build_store;
	int first_hot_partition;
	Size marks_size;
} TaskCutter;

extern TeamRef marks_allocate(Team *team, int64 nrows);

/* Add the partitions of a shuffle, apart from any that are settled. */
extern void tasks_add_partitions(TaskCutter *cutter, const Shuffle *shuffle,
								 const bool *is_settled);

/* Add rows that are in no partition.  They are read from "store", on whichever side has any. */
extern void tasks_add(TaskCutter *cutter, Task task, Store *store);

/* Returns a TaskQueue, in the order in which to run the tasks. */
extern TeamRef tasks_cut(TaskCutter *cutter);

#endif /* SKEWJOIN_TASKS_H */
