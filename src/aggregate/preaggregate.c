/*
 * preaggregate.c
 *		Aggregating a join's matches without producing them.
 *
 * Each side's rows are reduced to entries: one for each join key and value of
 * that side's grouping keys.  A probe entry of n rows and a build entry of m
 * with the same join key stand for n x m joined rows, all in one group.  That
 * group takes the probe entry's states m times and the build entry's n times.
 *
 * Only matched probe rows arrive here, and only the build rows of their keys
 * are read, so no expression sees a row that the join would have dropped.
 * Either side's entries can be paired off and forgotten whenever memory is short.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "aggregate/preaggregate.h"
#include "batch/source.h"

/* Arrays by key are in the processor's cache up to this many keys. */
#define FEW_KEYS 4096

/* After failing to halve the rows, refuse this many times as many; then twice that, and so on. */
#define FIRST_BACKOFF 8

/* The entries of one side. */
typedef struct Entries
{
	const GroupingSide *side;
	GroupTable *table; /* keyed by join key and grouping keys; NULL until needed */
	States *unhashed;  /* takes its place when there is one entry for each join key */
	bool is_hashed;
	Size memory_limit;

	Vector *keys; /* of the rows in hand: the join key's id, then the grouping keys */
	VectorBuffer *key_buffers;
	Vector *cells;
	VectorBuffer *cell_buffers;
	uint32 paired[BATCH_ROWS];
} Entries;

/* Reduces the matches for one grouping. */
typedef struct Reduction
{
	const SplitGrouping *split;
	MemoryContext context;
	Grouper *grouper;
	Entries entries[2]; /* by JoinSide */

	/* Hashed probe entries, listed by join key */
	uint32 *first_entries; /* a hash table: a join's table may have millions of keys */
	int slot_bits;
	uint32 *next_entries;

	/* Build rows on their way to becoming entries */
	int nrows;
	uint32 rows[BATCH_ROWS];
	uint32 row_keys[BATCH_ROWS];
	Batch *batch;
	VectorBuffer *column_buffers;

	int npaired;
	Vector *group_keys;
	VectorBuffer *group_key_buffers;
	uint64 total_paired;
} Reduction;

typedef struct Preaggregator
{
	JoinReducer reducer;
	List *reductions;
	PreaggregateCounts *counts;
	bool groups_by_build; /* has the build side any grouping key? */
	bool groups_by_probe;
	bool is_open;	 /* are there probe entries? */
	uint64 absorbed; /* joined rows that they stand for */
	uint64 to_refuse;
	uint64 backoff;
} Preaggregator;

static States *
entry_states(const Entries *entries)
{
	return entries->is_hashed ? entries->table->states : entries->unhashed;
}

/* The rows in each entry */
static Datum *
entry_weights(const Entries *entries)
{
	return entry_states(entries)->cells[0];
}

static uint32
entry_join_key(const Entries *entries, uint32 entry)
{
	return (uint32) entries->table->keys->columns[0].values[entry];
}

static void
entries_init(Entries *entries, const GroupingSide *side, Size memory_limit)
{
	const Grouping *grouping = side->grouping;

	entries->side = side;
	entries->unhashed = states_create(grouping->layout);
	entries->memory_limit = memory_limit;
	entries->keys = palloc(sizeof(Vector) * (grouping->nkeys + 1));
	entries->key_buffers = palloc(sizeof(VectorBuffer) * (grouping->nkeys + 1));
	entries->cells = palloc(sizeof(Vector) * grouping->layout->ncells);
	entries->cell_buffers = palloc(sizeof(VectorBuffer) * grouping->layout->ncells);
}

static void
entries_set_hashed(Entries *entries, bool is_hashed, MemoryContext context)
{
	const Grouping *grouping = entries->side->grouping;

	if (is_hashed && entries->table == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(context);

		entries->table = groups_create(lcons_oid(Int4EqualOperator, list_copy(grouping->operators)),
									   lcons_oid(InvalidOid, list_copy(grouping->collations)),
									   grouping->layout, entries->memory_limit);
		MemoryContextSwitchTo(previous);
	}
	if (is_hashed && !entries->is_hashed)
		states_release(entries->unhashed);
	if (!is_hashed && entries->is_hashed)
		groups_release(entries->table);
	entries->is_hashed = is_hashed;
}

static void
entries_clear(Entries *entries)
{
	if (entries->is_hashed)
		groups_clear(entries->table);
	else
		states_clear(entries->unhashed);
}

/* input.groups holds each row's join key if the entries are hashed, and otherwise its entry. */
static void
entries_add(Entries *entries, GroupedRows input)
{
	grouping_eval_keys(entries->side->grouping, input.batch, input.rows, input.nrows,
					   entries->keys + 1, entries->key_buffers + 1);
	if (entries->is_hashed)
	{
		for (int i = 0; i < input.nrows; i++)
			entries->key_buffers[0].values[i] = input.groups[i];
		entries->keys[0] = (Vector){entries->key_buffers[0].values, NULL};
		input.groups = groups_find(entries->table, entries->keys, input.nrows);
	}
	states_update(entry_states(entries), INPUT_SOURCE, &input);
}

/* Entries that have grouping keys yet are not hashed are the rows in hand. */
static void
gather_group_keys(Reduction *reduction, const Entries *entries)
{
	RowIndex rows[BATCH_ROWS];
	ListCell *cell;

	for (int i = 0; i < reduction->npaired; i++)
		rows[i] = entries->paired[i] - 1;
	foreach(cell, entries->side->key_positions)
	{
		int column = foreach_current_index(cell) + 1;
		VectorBuffer *buffer = &reduction->group_key_buffers[lfirst_int(cell)];

		reduction->group_keys[lfirst_int(cell)] =
			entries->is_hashed
				? keyset_gather(entries->table->keys, column, entries->paired, reduction->npaired,
								buffer)
				: vector_gather(entries->keys[column], rows, reduction->npaired, buffer);
	}
}

static void
merge_pairs(Reduction *reduction)
{
	Merge merge = {.count = reduction->npaired};

	if (merge.count == 0)
		return;
	CHECK_FOR_INTERRUPTS();
	for (int side = PROBE; side <= BUILD; side++)
	{
		Entries *entries = &reduction->entries[side];

		gather_group_keys(reduction, entries);
		states_export(entry_states(entries), entries->paired, merge.count, entries->cells,
					  entries->cell_buffers);
	}
	merge.groups = grouper_begin_rows(reduction->grouper, reduction->group_keys, merge.count);
	for (int side = PROBE; side <= BUILD; side++)
	{
		const Entries *entries = &reduction->entries[side];
		ListCell *part;
		ListCell *whole;

		merge.weights = reduction->entries[side == PROBE ? BUILD : PROBE].cells[0].values;
		forboth(part, entries->side->parts, whole, entries->side->wholes)
		{
			merge.cells = entries->cells + ((Accumulator *) lfirst(part))->first_cell;
			states_merge(grouper_states(reduction->grouper), lfirst(whole), &merge);
		}
	}
	grouper_end_rows(reduction->grouper, merge.count);
	reduction->total_paired += merge.count;
	reduction->npaired = 0;
}

/* The slot of a key's first probe entry, which holds 0 if it has none. */
static inline uint32 *
first_entry_slot(const Reduction *reduction, uint32 key)
{
	uint32 mask = (1U << reduction->slot_bits) - 1;

	for (uint32 i = key * HASH_MULTIPLIER >> (64 - reduction->slot_bits);; i = (i + 1) & mask)
	{
		uint32 *slot = &reduction->first_entries[i];

		if (*slot == 0 || entry_join_key(&reduction->entries[PROBE], *slot) == key)
			return slot;
	}
}

static inline uint32
first_probe_entry(const Reduction *reduction, uint32 key)
{
	const Entries *probe = &reduction->entries[PROBE];

	if (probe->is_hashed)
		return *first_entry_slot(reduction, key);
	return probe->unhashed->cells[0][key] != 0 ? key : 0;
}

static void
pair_build_entries(Reduction *reduction)
{
	Entries *probe = &reduction->entries[PROBE];
	Entries *build = &reduction->entries[BUILD];
	uint32 nentries = entry_states(build)->ngroups;

	for (uint32 entry = 1; entry <= nentries; entry++)
	{
		uint32 key =
			build->is_hashed ? entry_join_key(build, entry) : reduction->row_keys[entry - 1];
		uint32 partner = first_probe_entry(reduction, key);

		while (partner != 0)
		{
			probe->paired[reduction->npaired] = partner;
			build->paired[reduction->npaired] = entry;
			if (++reduction->npaired == BATCH_ROWS)
				merge_pairs(reduction);
			partner = probe->is_hashed ? reduction->next_entries[partner] : 0;
		}
	}
	merge_pairs(reduction);
	entries_clear(build);
}

static void
add_build_entries(Reduction *reduction, const JoinTable *table)
{
	Entries *build = &reduction->entries[BUILD];
	int nrows = reduction->batch->nrows;
	GroupedRows input = {reduction->batch, all_rows, nrows, reduction->row_keys};
	uint32 positions[BATCH_ROWS];

	if (build->is_hashed)
	{
		if (groups_are_full(build->table, nrows))
			pair_build_entries(reduction);
		entries_add(build, input);
		return;
	}

	list_ids(1, nrows, positions);
	input.groups = positions;
	states_extend(build->unhashed, nrows);
	entries_add(build, input);
	for (int i = 0; table->first_rows != NULL && i < nrows; i++)
	{
		uint32 key = reduction->row_keys[i];

		entry_weights(build)[i + 1] = table_end_row(table, key) - table_first_row(table, key);
	}
	pair_build_entries(reduction);
}

/* Takes all of the listed rows, or the first portion if their values are large. */
static void
reduce_build_rows(Reduction *reduction, const JoinTable *table)
{
	const SplitGrouping *split = reduction->split;
	Batch *batch = reduction->batch;
	VectorBuffer *buffer = reduction->column_buffers;
	int column = -1;

	CHECK_FOR_INTERRUPTS();
	batch->nrows = reduction->nrows;
	while ((column = bms_next_member(split->build_columns, column)) >= 0)
		batch->columns[column] = table_gather(table, column - joined_column(split->join, 0),
											  reduction->rows, batch->nrows, buffer++);
	batch->nrows = portion_end(&split->sides[BUILD].inflation, batch, 0);
	add_build_entries(reduction, table);

	reduction->nrows -= batch->nrows;
	memmove(reduction->rows, reduction->rows + batch->nrows, sizeof(uint32) * reduction->nrows);
	memmove(reduction->row_keys, reduction->row_keys + batch->nrows,
			sizeof(uint32) * reduction->nrows);
}

static void
list_probe_entries(Reduction *reduction, uint32 nkeys)
{
	const Entries *probe = &reduction->entries[PROBE];
	uint32 nentries = groups_count(probe->table);

	reduction->slot_bits = (int) pg_ceil_log2_32(Min(nkeys, nentries) / 2 * 3 + 2);
	reduction->first_entries = MemoryContextAllocExtended(
		reduction->context, sizeof(uint32) * (((Size) 1 << reduction->slot_bits) + nentries + 1),
		MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	reduction->next_entries = reduction->first_entries + ((Size) 1 << reduction->slot_bits);
	for (uint32 entry = 1; entry <= nentries; entry++)
	{
		uint32 *first = first_entry_slot(reduction, entry_join_key(probe, entry));

		reduction->next_entries[entry] = *first;
		*first = entry;
	}
}

/* Pair off all probe entries.  Returns how many pairs that took. */
static uint64
reduction_flush(Reduction *reduction, const JoinTable *table)
{
	Entries *probe = &reduction->entries[PROBE];
	Entries *build = &reduction->entries[BUILD];

	/* If a key has one row, or its rows are only counted, the first stands for them all. */
	entries_set_hashed(build, table->first_rows != NULL && reduction->split->build_columns != NULL,
					   reduction->context);
	if (probe->is_hashed)
		list_probe_entries(reduction, table->nkeys);
	reduction->total_paired = 0;
	for (uint32 entry = 1; entry <= entry_states(probe)->ngroups; entry++)
	{
		uint32 key = probe->is_hashed ? entry_join_key(probe, entry) : entry;
		uint32 row = table_first_row(table, key);
		uint32 end = build->is_hashed ? table_end_row(table, key) : row + 1;

		if (first_probe_entry(reduction, key) != entry)
			continue;
		for (; row < end; row++)
		{
			reduction->rows[reduction->nrows] = row;
			reduction->row_keys[reduction->nrows] = key;
			if (++reduction->nrows == BATCH_ROWS)
				reduce_build_rows(reduction, table);
		}
	}
	while (reduction->nrows > 0)
		reduce_build_rows(reduction, table);
	pair_build_entries(reduction);
	if (probe->is_hashed)
		pfree(reduction->first_entries);
	entries_clear(probe);
	return reduction->total_paired;
}

/* With no grouping keys on the probe side, the join key's id can serve as the entry's. */
static bool
keys_serve_as_entries(const Reduction *reduction, const JoinTable *table)
{
	const Entries *probe = &reduction->entries[PROBE];

	return probe->side->grouping->nkeys == 0 &&
		   states_arrays_size(probe->unhashed, table->nkeys) <= probe->memory_limit;
}

static void
reduction_open(Reduction *reduction, const JoinTable *table)
{
	Entries *probe = &reduction->entries[PROBE];

	entries_set_hashed(probe, !keys_serve_as_entries(reduction, table), reduction->context);
	if (!probe->is_hashed)
		states_extend(probe->unhashed, table->nkeys);
}

static bool
reduction_is_full(const Reduction *reduction, int nrows)
{
	const Entries *probe = &reduction->entries[PROBE];

	if (probe->is_hashed)
		return groups_are_full(probe->table, nrows);
	return states_arrays_size(probe->unhashed, probe->unhashed->ngroups) +
			   states_values_size(probe->unhashed) >
		   probe->memory_limit;
}

static void
flush(JoinReducer *reducer, const JoinTable *table)
{
	Preaggregator *self = (Preaggregator *) reducer;
	uint64 npairs = 0;
	ListCell *cell;

	if (!self->is_open)
		return;
	foreach(cell, self->reductions)
	{
		uint64 paired = reduction_flush(lfirst(cell), table);

		npairs = Max(npairs, paired);
	}
	self->counts->rows_before += self->absorbed;
	self->counts->rows_after += npairs;
	if (npairs > self->absorbed / 2)
	{
		self->to_refuse = Max(self->absorbed, self->to_refuse) * self->backoff;
		self->backoff = Min(self->backoff * 2, 1024);
	}
	else
		self->backoff = FIRST_BACKOFF;
	self->absorbed = 0;
	self->is_open = false;
}

static bool
is_worth_absorbing(Preaggregator *self, const JoinTable *table, const JoinMatches *matches)
{
	/* Rows that are not multiplied gain only by looking up build-side keys less often. */
	bool saves_lookups = table->nkeys <= FEW_KEYS
							 ? self->groups_by_build || !self->groups_by_probe
							 : self->groups_by_build && !self->groups_by_probe &&
								   keys_serve_as_entries(linitial(self->reductions), table);

	if (matches->npairs < 2 * (uint64) matches->nrows && !saves_lookups)
		return false;

	/* A batch that outweighs the rest of the wait may have met a hot key. */
	if (matches->npairs <= self->to_refuse)
	{
		self->to_refuse -= matches->npairs;
		return false;
	}
	self->to_refuse = 0;
	return true;
}

static bool
absorb(JoinReducer *reducer, const JoinTable *table, const JoinMatches *matches)
{
	Preaggregator *self = (Preaggregator *) reducer;
	GroupedRows input = {matches->probe, matches->rows, matches->nrows, matches->keys};
	uint32 keys[BATCH_ROWS];
	ListCell *cell;

	foreach(cell, self->reductions)
	{
		const Reduction *reduction = lfirst(cell);
		const Inflation *inflation = &reduction->split->sides[PROBE].inflation;

		if (portion_end(inflation, matches->probe, 0) < matches->probe->nrows)
			return false;
		if (self->is_open && reduction_is_full(reduction, matches->nrows))
			flush(reducer, table);
	}
	if (!is_worth_absorbing(self, table, matches))
		return false;
	if (matches->nrows < matches->probe->nrows)
	{
		for (int i = 0; i < matches->nrows; i++)
			keys[i] = matches->keys[matches->rows[i]];
		input.groups = keys;
	}
	foreach(cell, self->reductions)
	{
		Reduction *reduction = lfirst(cell);

		if (!self->is_open)
			reduction_open(reduction, table);
		entries_add(&reduction->entries[PROBE], input);
	}
	self->is_open = true;
	self->absorbed += matches->npairs;
	return true;
}

static Reduction *
reduction_create(const SplitGrouping *split, Grouper *grouper, Size budget)
{
	Reduction *reduction = palloc0(sizeof(Reduction));
	const JoinSpec *join = split->join;

	reduction->split = split;
	reduction->context = CurrentMemoryContext;
	reduction->grouper = grouper;
	entries_init(&reduction->entries[PROBE], &split->sides[PROBE], budget / 8 * 5);
	entries_init(&reduction->entries[BUILD], &split->sides[BUILD], budget / 4);
	reduction->batch = batch_create(joined_column(join, join->inputs[BUILD].ncolumns));
	reduction->column_buffers =
		palloc(sizeof(VectorBuffer) * bms_num_members(split->build_columns));
	reduction->group_keys = palloc(sizeof(Vector) * split->whole->nkeys);
	reduction->group_key_buffers = palloc(sizeof(VectorBuffer) * split->whole->nkeys);
	return reduction;
}

JoinReducer *
preaggregator_create(List *splits, Grouper **groupers, Size budget, PreaggregateCounts *counts)
{
	Preaggregator *self = palloc0(sizeof(Preaggregator));
	ListCell *cell;

	self->reducer = (JoinReducer){absorb, flush};
	self->counts = counts;
	self->backoff = FIRST_BACKOFF;
	foreach(cell, splits)
	{
		const SplitGrouping *split = lfirst(cell);

		self->reductions =
			lappend(self->reductions, reduction_create(split, groupers[foreach_current_index(cell)],
													   budget / list_length(splits)));
		self->groups_by_probe |= split->sides[PROBE].grouping->nkeys > 0;
		self->groups_by_build |= split->sides[BUILD].grouping->nkeys > 0;
	}
	return &self->reducer;
}
