/*
 * grouper.c
 *		Any number of groups, from any number of participants, in bounded memory.
 *
 * Each participant groups its rows in a private table, so a hot group is spread
 * over all of them and never contended.  When the table is full, or at the end
 * if there are others, its keys and cells are dealt by hash into the partitions
 * of a shared pile.  Participants then claim partitions and merge them.  One
 * that overflows the table is dealt again, into a private pile.
 *
 * Where nearly every row starts a group, the table only costs time; rows then
 * bypass it for a while, each as a group of its own.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "aggregate/grouper.h"
#include "batch/store.h"

#define MIN_FANOUT 8
#define MAX_FANOUT 256
#define MIN_BLOCK_SIZE 4096

/* Blocks being read, hashes, ids and the like */
#define FIXED_SIZE (128 * 1024)

/* Keys that this many rounds of hashing fail to part have one hash, and stay in memory. */
#define MAX_DEPTH 12

/* Bypass a table with more groups per row than this, for so many times the rows it took. */
#define BYPASS_RATIO 0.75
#define BYPASS_FACTOR 16

typedef struct PileShared
{
	TeamRef store;
	int npartitions;
	pg_atomic_uint32 next_partition;
} PileShared;

/* Partial groups, in partitions by hash */
typedef struct Pile
{
	int depth;
	PileShared *shared;
	Store *store;
} Pile;

struct Grouper
{
	const Grouping *grouping;
	MemoryContext context;
	Team *team;
	pg_atomic_uint64 *meeting;
	Size buffer_size;
	GroupTable *table;

	/* A partial group is its keys followed by its cells. */
	int ncolumns;
	ColumnType *types;
	Vector *columns;
	VectorBuffer *buffers;

	Pile piles[MAX_DEPTH + 1]; /* the team's; then each holds a partition of the one before */
	Pile *writing;			   /* NULL until the table first overflows */
	Pile *reading;
	StoreReader *reader;

	uint64 round;
	uint64 rows_in_table;
	int64 rows_to_bypass;
	int nbypassing; /* rows of the batch in hand, if they bypass the table */

	bool has_output;
	uint32 next_group;
	uint32 ids[BATCH_ROWS];
};

Grouper *
grouper_create(const Grouping *grouping, Team *team, pg_atomic_uint64 *meeting, Size budget)
{
	MemoryContext previous = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin groups", 0, 8 * 1024, 32 * 1024));
	Grouper *grouper = palloc0(sizeof(Grouper));
	Size buffers_size;

	grouper->grouping = grouping;
	grouper->context = CurrentMemoryContext;
	grouper->team = team;
	grouper->meeting = meeting;
	grouper->round = 1;
	grouper->next_group = 1;

	grouper->ncolumns = grouping->nkeys + grouping->layout->ncells;
	grouper->types = repalloc(column_types(grouping->keys), sizeof(ColumnType) * grouper->ncolumns);
	layout_cell_types(grouping->layout, grouper->types + grouping->nkeys);
	grouper->columns = palloc(sizeof(Vector) * grouper->ncolumns);
	buffers_size = sizeof(VectorBuffer) * grouper->ncolumns;
	grouper->buffers = palloc(buffers_size);
	grouper->reader = store_reader_create(grouper->ncolumns);

	/* The reader has as many buffers, and the expressions about as many; they hold values too. */
	budget -= Min(buffers_size * 3 + FIXED_SIZE + budget / 16, budget / 2);
	grouper->buffer_size = budget / 4;
	grouper->table = groups_create(grouping->operators, grouping->collations, grouping->layout,
								   budget - grouper->buffer_size);
	MemoryContextSwitchTo(previous);
	return grouper;
}

States *
grouper_states(const Grouper *grouper)
{
	return grouper->table->states;
}

static int
most_partitions(const Grouper *grouper)
{
	return (int) Min(Max(grouper->buffer_size / MIN_BLOCK_SIZE, MIN_FANOUT), MAX_FANOUT);
}

static TeamRef
pile_allocate(const Grouper *grouper, int npartitions)
{
	TeamRef ref = team_alloc(grouper->team, sizeof(PileShared));
	PileShared *shared = team_address(grouper->team, ref);

	shared->npartitions = npartitions;
	shared->store = store_allocate(grouper->team, grouper->ncolumns, npartitions);
	pg_atomic_init_u32(&shared->next_partition, 0);
	return ref;
}

static Pile *
pile_attach(Grouper *grouper, int depth, TeamRef ref)
{
	MemoryContext previous = MemoryContextSwitchTo(grouper->context);
	Pile *pile = &grouper->piles[depth];

	pile->depth = depth;
	pile->shared = team_address(grouper->team, ref);
	pile->store =
		store_attach(grouper->team, pile->shared->store, grouper->types, grouper->buffer_size);
	MemoryContextSwitchTo(previous);
	return pile;
}

/* Whoever writes to it first decides on its partitions. */
static Pile *
open_team_pile(Grouper *grouper, double npartitions)
{
	uint64 ref = pg_atomic_read_u64(grouper->meeting);

	if (ref == 0)
	{
		TeamRef proposal = pile_allocate(grouper, (int) Min(npartitions, most_partitions(grouper)));

		if (pg_atomic_compare_exchange_u64(grouper->meeting, &ref, proposal))
			ref = proposal;
	}
	pg_read_barrier();
	return pile_attach(grouper, 0, ref);
}

/* Each depth has one, which is used again, because the team's space is never freed. */
static Pile *
open_private_pile(Grouper *grouper, int64 nrows)
{
	int depth = grouper->reading->depth + 1;
	Pile *pile = &grouper->piles[depth];
	int64 tablefuls = nrows / (groups_count(grouper->table) + 1) + 1;

	if (pile->store == NULL)
		pile_attach(grouper, depth, pile_allocate(grouper, most_partitions(grouper)));
	store_clear(pile->store);
	pile->shared->npartitions = (int) Min(2 * tablefuls, most_partitions(grouper));
	pg_atomic_write_u32(&pile->shared->next_partition, 0);
	return pile;
}

/* Write the groups in grouper->ids, whose keys are already in grouper->columns. */
static void
write_groups(Grouper *grouper, const uint64 *hashes, int count)
{
	Pile *pile = grouper->writing;
	MemoryContext previous = MemoryContextSwitchTo(grouper->context);
	int nkeys = grouper->grouping->nkeys;
	uint32 npartitions = pile->shared->npartitions;
	uint16 partitions[BATCH_ROWS];

	for (int i = 0; hashes != NULL && i < count; i++)
		partitions[i] = hash_partition(hashes[i], pile->depth, npartitions);
	states_export(grouper->table->states, grouper->ids, count, grouper->columns + nkeys,
				  grouper->buffers + nkeys);
	store_append(pile->store, grouper->columns, all_rows, count, hashes ? partitions : NULL);
	MemoryContextSwitchTo(previous);
}

static void
write_table(Grouper *grouper)
{
	GroupTable *table = grouper->table;

	for (uint32 first = 1; first <= groups_count(table); first += BATCH_ROWS)
	{
		int count = list_ids(first, groups_count(table), grouper->ids);
		const uint64 *hashes = table->keys ? table->keys->hashes + first : NULL;

		CHECK_FOR_INTERRUPTS();
		groups_gather_keys(table, grouper->ids, count, grouper->columns, grouper->buffers);
		if (table->keys != NULL && table->keys->rehashed)
		{
			key_hash(table->hasher, grouper->columns, count);
			hashes = key_row_hashes(table->hasher);
		}
		write_groups(grouper, hashes, count);
	}
	groups_clear(table);
}

/* The estimate has no say here: a table that overflowed may be the first of thousands. */
static void
spill_input(Grouper *grouper)
{
	if (grouper->writing == NULL)
	{
		grouper->writing = open_team_pile(grouper, MAX_FANOUT);
		store_allow_dictionaries(grouper->writing->store, 0);
	}
	if (groups_count(grouper->table) > BYPASS_RATIO * (double) grouper->rows_in_table)
		grouper->rows_to_bypass = (int64) grouper->rows_in_table * BYPASS_FACTOR;
	grouper->rows_in_table = 0;
	grouper->round++;
	write_table(grouper);
}

uint64
grouper_make_room(Grouper *grouper, int nrows)
{
	if (groups_are_full(grouper->table, nrows))
		spill_input(grouper);
	return grouper->rows_to_bypass > 0 ? 0 : grouper->round;
}

const uint32 *
grouper_begin_rows(Grouper *grouper, const Vector *keys, int nrows)
{
	GroupTable *table = grouper->table;

	if (grouper_make_room(grouper, nrows) != 0)
		return groups_find(table, keys, nrows);
	grouper->rows_to_bypass -= nrows;
	grouper->nbypassing = list_ids(1, nrows, grouper->ids);
	memcpy(grouper->columns, keys, sizeof(Vector) * grouper->grouping->nkeys);
	states_extend(table->states, nrows);
	return grouper->ids;
}

void
grouper_end_rows(Grouper *grouper, int nrows)
{
	GroupTable *table = grouper->table;

	if (grouper->nbypassing == 0)
	{
		grouper->rows_in_table += nrows;
		return;
	}
	key_hash(table->hasher, grouper->columns, grouper->nbypassing);
	write_groups(grouper, key_row_hashes(table->hasher), grouper->nbypassing);
	states_clear(table->states);
	grouper->nbypassing = 0;
}

static void
finish_writing(Grouper *grouper)
{
	write_table(grouper);
	store_flush(grouper->writing->store);
	grouper->reading = grouper->writing;
	grouper->writing = NULL;
}

void
grouper_end_input(Grouper *grouper)
{
	double ngroups = groups_count(grouper->table);

	if (grouper->writing == NULL && grouper->team->size > 1 && ngroups > 0)
		grouper->writing = open_team_pile(grouper, ngroups / BATCH_ROWS + 1);
	if (grouper->writing != NULL)
		finish_writing(grouper);
}

static void
merge_batch(Grouper *grouper, const Batch *batch)
{
	const Vector *cells = batch->columns + grouper->grouping->nkeys;
	Merge merge = {.count = batch->nrows,
				   .groups = groups_find(grouper->table, batch->columns, batch->nrows)};
	ListCell *cell;

	foreach(cell, grouper->grouping->layout->accumulators)
	{
		const Accumulator *accumulator = lfirst(cell);

		merge.cells = cells + accumulator->first_cell;
		states_merge(grouper->table->states, accumulator, &merge);
	}
}

/* Leaves the groups in the table or, if they overflow it, in a new pile to be read next. */
static void
merge_range(Grouper *grouper, StoreRange range)
{
	const Batch *batch;

	store_reader_start(grouper->reader, grouper->reading->store, range);
	while ((batch = store_read(grouper->reader)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (groups_are_full(grouper->table, batch->nrows) && grouper->reading->depth < MAX_DEPTH)
		{
			if (grouper->writing == NULL)
				grouper->writing = open_private_pile(grouper, range.nrows);
			write_table(grouper);
		}
		merge_batch(grouper, batch);
	}
	if (grouper->writing != NULL)
		finish_writing(grouper);
}

static bool
refill_table(Grouper *grouper)
{
	groups_clear(grouper->table);
	grouper->next_group = 1;
	while (groups_count(grouper->table) == 0 && grouper->reading != NULL)
	{
		Pile *pile = grouper->reading;
		int partition = (int) pg_atomic_fetch_add_u32(&pile->shared->next_partition, 1);

		if (partition < pile->shared->npartitions)
			merge_range(grouper, store_range(pile->store, partition, 1));
		else
			grouper->reading = pile->depth > 0 ? pile - 1 : NULL;
	}
	return groups_count(grouper->table) > 0;
}

bool
grouper_next(Grouper *grouper, GroupRange *range)
{
	GroupTable *table = grouper->table;

	/* A participant that wrote nothing can still help to merge. */
	if (!grouper->has_output && grouper->reading == NULL &&
		pg_atomic_read_u64(grouper->meeting) != 0)
		grouper->reading = open_team_pile(grouper, 0);
	grouper->has_output = true;
	if (grouper->next_group > groups_count(table) &&
		(grouper->reading == NULL || !refill_table(grouper)))
		return false;

	range->states = table->states;
	range->first = grouper->next_group;
	range->count = list_ids(range->first, groups_count(table), grouper->ids);
	range->keys = grouper->columns;
	groups_gather_keys(table, grouper->ids, range->count, grouper->columns, grouper->buffers);
	grouper->next_group += range->count;
	return true;
}

void
grouper_release(Grouper *grouper)
{
	states_clear(grouper->table->states);
	MemoryContextDelete(grouper->context);
}
