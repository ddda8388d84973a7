/*
 * recall.c
 *		Finding a joined row's group from the build row that its keys came from.
 *
 * Where a join cannot be pre-aggregated, it still repeats its build rows.  If
 * that side supplies all the grouping keys, they are evaluated and hashed once
 * for each of its rows, the first time that it is output.
 */
#include "postgres.h"

#include "aggregate/recall.h"
#include "batch/selection.h"
#include "join/output.h"

struct Recall
{
	const Grouping *grouping;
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
recall_create(const Grouping *grouping, Grouper *grouper, Size budget)
{
	Recall *recall = palloc0(sizeof(Recall));

	recall->grouping = grouping;
	recall->grouper = grouper;
	recall->context = CurrentMemoryContext;
	recall->budget = budget;
	recall->keys = palloc(sizeof(Vector) * grouping->nkeys);
	recall->key_buffers = palloc(sizeof(VectorBuffer) * grouping->nkeys);
	return recall;
}

/* Forget what no longer holds.  Returns false if nothing can be remembered for now. */
static bool
prepare(Recall *recall, const JoinTable *table, int nrows)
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

const uint32 *
recall_begin_rows(Recall *recall, const Batch *batch)
{
	const RowList *origin = batch->origin;
	const uint32 *sources;
	uint32 *groups = recall->groups;
	uint32 *known;
	int nrows = batch->nrows;
	RowIndex unknown[BATCH_ROWS];
	int nunknown;
	const uint32 *found;

	if (origin == NULL || origin->table == NULL || !prepare(recall, origin->table, nrows))
		return NULL;
	sources = origin->table_rows;
	known = recall->known;
	for (int row = 0; row < nrows; row++)
		groups[row] = known[sources[row]];
	nunknown = select_by_id(groups, false, nrows, unknown);
	if (nunknown == 0)
		return groups;
	grouping_eval_keys(recall->grouping, batch, unknown, nunknown, recall->keys,
					   recall->key_buffers);
	found = grouper_begin_rows(recall->grouper, recall->keys, nunknown);
	for (int i = 0; i < nunknown; i++)
		groups[unknown[i]] = known[sources[unknown[i]]] = found[i];
	return groups;
}
