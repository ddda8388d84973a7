/*
 * budget.h
 *		How a participant divides its memory.
 *
 * Blocks, dictionaries, and the filter once it is shared, stay to the end.  The
 * rest is taken in turn:
 *
 *		broadcast	blocks + broadcast_table
 *		shuffle		blocks + filter + resident_table + buffer
 *		tasks		blocks + filter + task_table + marks + tasks
 */
#ifndef SKEWJOIN_BUDGET_H
#define SKEWJOIN_BUDGET_H

#include "batch/team.h"
#include "join/spec.h"

typedef struct JoinBudget
{
	Size blocks;
	Size dictionaries;
	Size broadcast_table;
	Size filter;
	Size resident_table;
	Size buffer;	   /* for shuffling one input */
	Size small_buffer; /* for rows that are set aside */
	Size task_table;
	Size marks; /* for the shared ones, and again for a task's own */
	Size tasks;
} JoinBudget;

static inline JoinBudget
join_budget(const JoinSpec *spec)
{
	/* Batches in flight take memory too, and cannot do with less. */
	int ncolumns = spec->inputs[PROBE].ncolumns + spec->inputs[BUILD].ncolumns;
	Size in_flight = 3 * sizeof(VectorBuffer) * (ncolumns + 12) + memory_budget() / 32;
	Size total = Max(memory_budget(), in_flight + (Size) 384 * 1024) - in_flight;
	Size percent = total / 100;

	return (JoinBudget){.blocks = 12 * percent,
						.dictionaries = 4 * percent,
						.broadcast_table = 78 * percent,
						.filter = 12 * percent,
						.resident_table = 36 * percent,
						.buffer = Min(26 * percent, (Size) 16 * 1024 * 1024),
						.small_buffer = Min(4 * percent, (Size) 256 * 1024),
						.task_table = 60 * percent,
						.marks = 4 * percent,
						.tasks = 4 * percent};
}

#endif /* SKEWJOIN_BUDGET_H */
