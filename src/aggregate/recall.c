/*
 * recall.c
 *		Finding a joined row's group from the input row that its keys came from.
 *
 * Where a join cannot be pre-aggregated, it still repeats its input rows.  If
 * one side supplies all the grouping keys, they are evaluated and hashed once
 * for each of its rows, the first time that it is output.
 */
#include "postgres.h"

#include "aggregate/recall.h"
#include "join/output.h"

struct Recall
{
	const Grouping *grouping;
	JoinSide side;
	Grouper *grouper;
	MemoryContext context;
	Size budget;
	Vector *keys;
	VectorBuffer *key_buffers;
	uint32 groups[BATCH_ROWS];

	/* By build row, or 0.  It holds for one load of the table and one round of the grouper. */
	uint32 *known;
	uint64 table_load;
	uint64 round;
};

Recall *
recall_create(const Grouping *grouping, JoinSide side, Grouper *grouper, Size budget)
{
	Recall *recall = palloc0(sizeof(Recall));

	recall->grouping = grouping;
	recall->side = side;
	recall->grouper = grouper;
	recall->context = CurrentMemoryContext;
	recall->budget = budget;
	recall->keys = palloc(sizeof(Vector) * grouping->nkeys);
	recall->key_buffers = palloc(sizeof(VectorBuffer) * grouping->nkeys);
	return recall;
}

static const uint32 *
look_up(Recall *recall, const Batch *batch, const RowIndex *rows, int nrows)
{
	grouping_eval_keys(recall->grouping, batch, rows, nrows, recall->keys, recall->key_buffers);
	return grouper_begin_rows(recall->grouper, recall->keys, nrows);
}

/* A probe row's pairs are consecutive. */
static const uint32 *
recall_by_probe_row(Recall *recall, const Batch *batch, const RowIndex *sources)
{
	uint32 *groups = recall->groups;
	int nrows = batch->nrows;
	RowIndex firsts[BATCH_ROWS];
	uint32 nruns = 1;
	const uint32 *found;

	firsts[0] = 0;
	groups[0] = 0;
	for (int row = 1; row < nrows; row++)
	{
		firsts[nruns] = row;
		nruns += sources[row] != sources[row - 1];
		groups[row] = nruns - 1;
	}
	found = look_up(recall, batch, firsts, (int) nruns);
	for (int row = 0; row < nrows; row++)
		groups[row] = found[groups[row]];
	return groups;
}

static bool
can_recall_build_rows(Recall *recall, const JoinTable *table, int nrows)
{
	Size size = sizeof(uint32) * ((Size) table->nrows + 1);
	uint64 round = grouper_make_room(recall->grouper, nrows);

	if (round == 0 || size > recall->budget)
		return false;
	if (round == recall->round && table->nloads == recall->table_load)
		return true;
	if (recall->known != NULL)
		pfree(recall->known);
	recall->known =
		MemoryContextAllocExtended(recall->context, size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	recall->round = round;
	recall->table_load = table->nloads;
	return true;
}

static const uint32 *
recall_by_build_row(Recall *recall, const Batch *batch, const uint32 *sources)
{
	uint32 *groups = recall->groups;
	uint32 *known = recall->known;
	int nrows = batch->nrows;
	RowIndex unknown[BATCH_ROWS];
	Size nunknown = 0;
	const uint32 *found;

	for (int row = 0; row < nrows; row++)
	{
		groups[row] = known[sources[row]];
		unknown[nunknown] = row;
		nunknown += groups[row] == 0;
	}
	if (nunknown == 0)
		return groups;
	found = look_up(recall, batch, unknown, (int) nunknown);
	for (Size i = 0; i < nunknown; i++)
		groups[unknown[i]] = known[sources[unknown[i]]] = found[i];
	return groups;
}

const uint32 *
recall_begin_rows(Recall *recall, const Batch *batch)
{
	const RowList *origin = batch->origin;

	if (origin == NULL || origin->table == NULL)
		return NULL;
	if (recall->side == BUILD)
		return can_recall_build_rows(recall, origin->table, batch->nrows)
				   ? recall_by_build_row(recall, batch, origin->table_rows)
				   : NULL;
	if (origin->batches[PROBE] == NULL || origin->table->first_rows == NULL)
		return NULL;
	return recall_by_probe_row(recall, batch, origin->batch_rows);
}
