/*
 * groups.c
 *		A private table of groups: their keys and their states.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "aggregate/groups.h"

/* Whatever the limit: one batch takes these arrays anyway, and a tiny table merges nothing. */
#define MIN_CAPACITY ((uint64) 2 * BATCH_ROWS)
#define MIN_VALUES_SIZE ((Size) 128 * 1024)

Grouping *
grouping_create(void)
{
	Grouping *grouping = palloc0(sizeof(Grouping));

	grouping->layout = layout_create();
	return grouping;
}

void
grouping_add_key(Grouping *grouping, Expr *key, Oid equality_operator, PlanState *parent)
{
	grouping->nkeys++;
	grouping->keys = lappend(grouping->keys, key);
	grouping->operators = lappend_oid(grouping->operators, equality_operator);
	grouping->collations = lappend_oid(grouping->collations, exprCollation((Node *) key));
	grouping->compiled_keys = lappend(grouping->compiled_keys, batch_expr_compile(key, parent));
}

void
grouping_eval_keys(const Grouping *grouping, const Batch *batch, const RowIndex *rows, int nrows,
				   Vector *keys, VectorBuffer *buffers)
{
	for (int i = 0; i < grouping->nkeys; i++)
	{
		keys[i] = batch_expr_eval(list_nth(grouping->compiled_keys, i), batch, rows, nrows);
		if (nrows < batch->nrows)
			keys[i] = vector_gather(keys[i], rows, nrows, &buffers[i]);
	}
}

GroupTable *
groups_create(List *operators, List *collations, const Layout *layout, Size memory_limit)
{
	GroupTable *table = palloc(sizeof(GroupTable));

	table->hasher = NULL;
	table->keys = NULL;
	table->states = states_create(layout);
	table->memory_limit = memory_limit;
	if (operators != NIL)
	{
		table->hasher = key_hasher_create(operators, collations, KEY_FOR_GROUPING);
		table->keys = keyset_create(table->hasher, true);
	}
	else
	{
		for (int i = 0; i < BATCH_ROWS; i++)
			table->ids[i] = 1;
	}
	return table;
}

const uint32 *
groups_find(GroupTable *table, const Vector *keys, int nrows)
{
	if (table->keys == NULL)
	{
		states_extend(table->states, 1);
		return table->ids;
	}
	key_hash(table->hasher, keys, nrows);
	keyset_insert(table->keys, table->hasher, table->ids);
	states_reserve(table->states, table->keys->capacity);
	states_extend(table->states, table->keys->nkeys);
	return table->ids;
}

static Size
arrays_size(const GroupTable *table, uint64 capacity)
{
	return keyset_size_for(table->keys, capacity) + states_arrays_size(table->states, capacity);
}

bool
groups_are_full(const GroupTable *table, int nrows)
{
	const KeySet *keys = table->keys;
	uint64 capacity;
	Size values;

	if (groups_count(table) < 2)
		return false;
	capacity = keys->capacity;
	if (keys->nkeys + nrows >= capacity)
		capacity *= 2;

	/* Expect new groups to be as large as the old, and no more numerous. */
	values = keys->arena.size + states_values_size(table->states);
	values += values / keys->nkeys * Min(keys->nkeys, (uint32) nrows);
	return capacity >= KEYSET_MAX_KEYS ||
		   arrays_size(table, capacity) + values >
			   Max(table->memory_limit, arrays_size(table, MIN_CAPACITY) + MIN_VALUES_SIZE);
}

void
groups_clear(GroupTable *table)
{
	if (table->keys != NULL && table->keys->nkeys > 0)
		keyset_reset(table->keys, table->keys->nkeys);
	states_clear(table->states);
}

void
groups_release(GroupTable *table)
{
	if (table->keys != NULL)
		keyset_release(table->keys);
	states_release(table->states);
}

void
groups_gather_keys(const GroupTable *table, const uint32 *ids, int count, Vector *keys,
				   VectorBuffer *buffers)
{
	for (int i = 0; table->keys != NULL && i < table->keys->ncolumns; i++)
		keys[i] = keyset_gather(table->keys, i, ids, count, &buffers[i]);
}
