/*
 * build.c
 *		The silent phases of a join: all that happens before a row is output.
 *
 *		LOAD	stage build rows, until they end or would not fit in a table
 *		SAMPLE	hash some keys of both inputs
 *		CHOOSE	one participant fixes the hot keys and the partitions
 *		SHUFFLE	partition the staged build rows, and then the rest
 *
 * A barrier ends each.  Nobody who waits at one has output a row, so nobody is
 * held up by a consumer.  A broadcast join has only the first phase, unless it
 * is being watched.  A late participant joins whichever phase is in progress:
 * all that it must know is shared, and stays to the end.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/wait_event.h"

#include "batch/selection.h"
#include "join/state.h"

typedef enum BuildPhase
{
	PHASE_LOAD,
	PHASE_SAMPLE,
	PHASE_CHOOSE,
	PHASE_SHUFFLE
} BuildPhase;

/* What the Partition Ratio of a join that has no partitions is measured over. */
#define NOMINAL_PARTITIONS 8

/* Below this many rows per key, as estimated, the keys may well be unique. */
#define FEW_DUPLICATES 1.5

static bool
may_broadcast(const JoinRun *join)
{
	JoinStrategy asked = join->bench.spec->strategy;

	return asked == STRATEGY_AUTO || asked == STRATEGY_BROADCAST;
}

/* Select the rows that have a key.  The others can only ever be output as unmatched. */
static int
set_null_keys_aside(JoinRun *join, const Batch *batch, RowIndex *rows)
{
	const JoinSpec *spec = join->bench.spec;
	int nrows = key_select_not_null(batch->columns, spec->nkeys, batch->nrows, rows);

	if (nrows < batch->nrows && (spec->outputs & OUTPUT_UNMATCHED_BUILD) != 0)
	{
		bool has_key[BATCH_ROWS] = {0};
		RowIndex null_rows[BATCH_ROWS];
		int nnulls;

		for (int i = 0; i < nrows; i++)
			has_key[rows[i]] = true;
		nnulls = select_flagged(has_key, false, all_rows, batch->nrows, null_rows);
		store_append(join->bench.aside[BUILD], batch->columns, null_rows, nnulls, NULL);
	}
	return nrows;
}

/* Returns whether there may be room for more. */
static bool
stage_batch(JoinRun *join, const Batch *batch)
{
	Workbench *bench = &join->bench;
	RowIndex rows[BATCH_ROWS];
	int nrows = set_null_keys_aside(join, batch, rows);
	TableExtent extent;
	bool has_room;

	store_append(join->staged, batch->columns, rows, nrows, NULL);
	join->null_build_rows += batch->nrows - nrows;

	team_lock(bench->team);
	extent = range_extent(join->staged, store_totals(join->staged));
	extent.has_unique_keys =
		may_broadcast(join) && bench->spec->build_rows_per_key < FEW_DUPLICATES;
	if (table_size(bench->prober->table, extent) > bench->budget.broadcast_table)
		join->shared->stopped_early = true;
	has_room = !join->shared->stopped_early;
	team_unlock(bench->team);
	return has_room;
}

static void
load_build_side(JoinRun *join)
{
	Source *source = join->inputs[BUILD];
	Batch *batch;

	while ((batch = source->next(source)) != NULL && stage_batch(join, batch))
		CHECK_FOR_INTERRUPTS();
	store_flush(join->staged);
	store_flush(join->bench.aside[BUILD]);
}

/* Everyone comes to the same answer, from what loading found. */
static void
choose_strategy(JoinRun *join)
{
	Workbench *bench = &join->bench;
	StoreRange staged = store_range(join->staged, 0, 1);
	TableExtent extent = range_extent(join->staged, staged);

	join->overflowed =
		join->shared->stopped_early ||
		(may_broadcast(join) &&
		 !table_may_hold(bench->prober->table, staged, &extent, bench->budget.broadcast_table));
	if (!may_broadcast(join))
		join->strategy = bench->spec->strategy;
	else if (join->overflowed)
		join->strategy = STRATEGY_AUTO;
	else
	{
		join->strategy = STRATEGY_BROADCAST;
		bench->resident = (ResidentRows){1, {staged}, extent};
		join->filter.table = bench->prober->table;
	}
}

/* Hot keys have partitions of their own, except under the strategies that know no keys. */
static Shuffle
lay_out_partitions(const JoinRun *join)
{
	const JoinShared *shared = join->shared;
	bool knows_keys = join->strategy != STRATEGY_SHUFFLE && join->strategy != STRATEGY_ADAPTIVE;
	int nhot = knows_keys ? shared->hot_keys.nhot : 0;

	return (Shuffle){.ncold = shared->npartitions,
					 .nhot = nhot,
					 .npartitions = shared->npartitions + nhot + (shared->hot_keys.nwarm > 0)};
}

static void
choose_partitions(JoinRun *join)
{
	Workbench *bench = &join->bench;
	JoinShared *shared = join->shared;
	TableExtent cold = sample_choose_hot_keys(join);

	if (skewjoin_partitions > 0)
		shared->npartitions = skewjoin_partitions;
	else if (join->strategy == STRATEGY_BROADCAST)
		shared->npartitions = NOMINAL_PARTITIONS;
	else
		shared->npartitions = shuffle_partitions_for(bench->prober->table, cold, &bench->budget);
	if (bench->spec->observe)
		shared->histogram = observer_allocate(bench->team, shared->npartitions);
	if (join->strategy == STRATEGY_BROADCAST)
		return;

	for (int side = PROBE; side <= BUILD; side++)
		shared->stores[side] =
			input_store_allocate(bench, side, bench->team, lay_out_partitions(join).npartitions);
	shared->bloom_words = bloom_words_for((double) cold.nrows, bench->budget.filter);
	if (shared->bloom_words > 0)
		shared->bloom = team_alloc(bench->team, sizeof(uint64) * shared->bloom_words);
}

/* Take on what was chosen. */
static void
adopt_partitions(JoinRun *join)
{
	Workbench *bench = &join->bench;
	JoinShared *shared = join->shared;
	Shuffle *shuffle = &join->shuffle;

	if (shared->histogram != 0)
	{
		join->observer =
			observer_create(bench, &shared->hot_keys, shared->histogram, shared->npartitions);
		observe_nulls(join->observer, BUILD, join->null_build_rows);
	}
	if (join->strategy == STRATEGY_BROADCAST)
		return;

	*shuffle = lay_out_partitions(join);
	if (shuffle->npartitions > shuffle->ncold)
		shuffle->special = hot_keys_set(&shared->hot_keys, bench->team, true);
	for (int side = PROBE; side <= BUILD; side++)
	{
		shuffle->stores[side] =
			attach_input_store(join, side, shared->stores[side], bench->budget.buffer);
		allow_dictionaries(join, side, shuffle->stores[side]);
	}
	if (shared->bloom != 0)
		join->filter.bloom = (Bloom){team_address(bench->team, shared->bloom), shared->bloom_words};
}

static void
shuffle_batch(JoinRun *join, const Batch *batch, Bloom bloom)
{
	KeyHasher *hasher = join->bench.hashers[BUILD];
	RowIndex rows[BATCH_ROWS];
	int nrows = set_null_keys_aside(join, batch, rows);

	CHECK_FOR_INTERRUPTS();
	if (join->observer != NULL)
		observe_batch(join->observer, BUILD, batch);
	shuffle_rows(&join->shuffle, BUILD, hasher, batch, rows, nrows);
	bloom_add(bloom, hasher, rows, nrows);
}

static void
shuffle_build_side(JoinRun *join)
{
	Workbench *bench = &join->bench;
	Source *source = join->inputs[BUILD];
	Bloom shared = join->filter.bloom;
	Bloom own = shared;
	Batch *batch;

	if (bench->team->size > 1)
		own.words = palloc_extended(sizeof(uint64) * own.nwords, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	store_reader_start(bench->readers[BUILD], join->staged, store_own_range(join->staged, 0));
	while ((batch = store_read(bench->readers[BUILD])) != NULL)
		shuffle_batch(join, batch, own);
	while ((batch = source->next(source)) != NULL)
		shuffle_batch(join, batch, own);
	store_flush(join->shuffle.stores[BUILD]);
	store_flush(bench->aside[BUILD]);

	if (own.words == shared.words)
		return;
	team_lock(bench->team);
	for (uint32 i = 0; i < shared.nwords; i++)
		shared.words[i] |= own.words[i];
	team_unlock(bench->team);
	pfree(own.words);
}

static void
observe_staged_rows(JoinRun *join)
{
	StoreReader *reader = join->bench.readers[BUILD];
	Batch *batch;

	store_reader_start(reader, join->staged, store_own_range(join->staged, 0));
	while ((batch = store_read(reader)) != NULL)
		observe_batch(join->observer, BUILD, batch);
}

/* Is it less work for everyone to load a partition than to shuffle its probe rows? */
static bool
deserves_residence(const JoinRun *join, int partition, StoreRange build)
{
	int key = partition - join->shuffle.ncold;

	if (join->strategy == STRATEGY_ISOLATE || key == join->shuffle.nhot)
		return true;
	return join->strategy == STRATEGY_AUTO &&
		   join->shared->hot_keys.hot[key].rows[PROBE] >= (double) build.nrows;
}

/* The smallest of those that deserve it, or -1. */
static int
next_resident_partition(const JoinRun *join)
{
	const Shuffle *shuffle = &join->shuffle;
	int64 fewest_rows = PG_INT64_MAX;
	int best = -1;

	for (int i = shuffle->ncold; i < shuffle->npartitions; i++)
	{
		StoreRange range = store_range(shuffle->stores[BUILD], i, 1);

		if (!join->is_settled[i] && range.nrows < fewest_rows && deserves_residence(join, i, range))
		{
			fewest_rows = range.nrows;
			best = i;
		}
	}
	return best;
}

/* Everyone comes to the same answer, from the sizes of the partitions. */
static void
choose_resident_partitions(JoinRun *join)
{
	Workbench *bench = &join->bench;
	ResidentRows *resident = &bench->resident;
	Shuffle *shuffle = &join->shuffle;
	int partition;

	join->is_settled = palloc(sizeof(bool) * shuffle->npartitions);
	for (int i = 0; i < shuffle->npartitions; i++)
		join->is_settled[i] = store_range(shuffle->stores[BUILD], i, 1).nrows == 0;

	resident->extent.store = shuffle->stores[BUILD];
	while ((partition = next_resident_partition(join)) >= 0)
	{
		StoreRange range = store_range(shuffle->stores[BUILD], partition, 1);
		TableExtent extent = {shuffle->stores[BUILD], resident->extent.nrows + range.nrows,
							  resident->extent.value_bytes + range.value_bytes};

		if (table_size(bench->prober->table, extent) > bench->budget.resident_table)
			break;
		resident->ranges[resident->nranges++] = range;
		resident->extent = extent;
		join->is_settled[partition] = true;
	}

	/* A probe row that the resident table lacks is then no worse off in a cold partition. */
	if (shuffle->special != NULL && resident->nranges == shuffle->npartitions - shuffle->ncold)
	{
		keyset_release(shuffle->special);
		shuffle->special = NULL;
	}
}

void
join_prepare(JoinRun *join)
{
	Barrier *barrier = &join->shared->barrier;
	int phase = BarrierAttach(barrier);
	bool is_chooser = false;

	if (phase == PHASE_LOAD)
	{
		load_build_side(join);
		BarrierArriveAndWait(barrier, WAIT_EVENT_HASH_BUILD_HASH_INNER);
	}
	choose_strategy(join);

	if (join->strategy != STRATEGY_BROADCAST || join->bench.spec->observe)
	{
		if (phase <= PHASE_SAMPLE)
		{
			sample_inputs(join);
			is_chooser = BarrierArriveAndWait(barrier, WAIT_EVENT_HASH_BUILD_HASH_OUTER);
		}
		if (is_chooser)
			choose_partitions(join);
		if (phase <= PHASE_CHOOSE)
			BarrierArriveAndWait(barrier, WAIT_EVENT_HASH_BUILD_ELECT);
		adopt_partitions(join);
	}
	if (join->strategy != STRATEGY_BROADCAST && phase <= PHASE_SHUFFLE)
	{
		shuffle_build_side(join);
		BarrierArriveAndWait(barrier, WAIT_EVENT_HASH_BUILD_HASH_INNER);
	}
	BarrierDetach(barrier);

	if (join->strategy != STRATEGY_BROADCAST)
		choose_resident_partitions(join);
	else if (join->observer != NULL)
		observe_staged_rows(join);
}
