/*
 * groups.h
 *		A private table of groups: their keys and their states.
 */
#ifndef SKEWJOIN_GROUPS_H
#define SKEWJOIN_GROUPS_H

#include "aggregate/states.h"
#include "batch/expr.h"
#include "batch/keyset.h"

/* One way of grouping rows, compiled. */
typedef struct Grouping
{
	int nkeys;
	List *keys;
	List *operators;
	List *collations;
	List *compiled_keys;
	Layout *layout;
} Grouping;

typedef struct GroupTable
{
	KeyHasher *hasher;
	KeySet *keys; /* NULL if there are no key columns, and so one group at most */
	States *states;
	Size memory_limit;
	uint32 ids[BATCH_ROWS];
} GroupTable;

extern Grouping *grouping_create(void);
extern void grouping_add_key(Grouping *grouping, Expr *key, Oid equality_operator,
							 PlanState *parent);

/* The keys of the selected rows, packed.  The buffers are used only if some rows are left out. */
extern void grouping_eval_keys(const Grouping *grouping, const Batch *batch, const RowIndex *rows,
							   int nrows, Vector *keys, VectorBuffer *buffers);

extern GroupTable *groups_create(List *operators, List *collations, const Layout *layout,
								 Size memory_limit);

/* The id of each row's group, which is added if it is new. */
extern const uint32 *groups_find(GroupTable *table, const Vector *keys, int nrows);

/* Should the table be emptied before it takes this many rows?  Never with under two groups. */
extern bool groups_are_full(const GroupTable *table, int nrows);
extern void groups_clear(GroupTable *table);
extern void groups_release(GroupTable *table);

extern void groups_gather_keys(const GroupTable *table, const uint32 *ids, int count, Vector *keys,
							   VectorBuffer *buffers);

static inline uint32
groups_count(const GroupTable *table)
{
	return table->states->ngroups;
}

/* List ids from "first" on, as many as there are or as a batch holds. */
static inline int
list_ids(uint32 first, uint32 last, uint32 *ids)
{
	int count = (int) Min(last + 1 - first, BATCH_ROWS);

	for (int i = 0; i < count; i++)
		ids[i] = first + i;
	return count;
}

#endif /* SKEWJOIN_GROUPS_H */
