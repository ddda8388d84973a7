/*
 * sample.c
 *		Samples both inputs' keys, with every participant's help.
 *
 * A table is sampled from pages all over it.  Any other input only shows its
 * first rows, which are kept so that they can still be joined.
 */
#include "postgres.h"

#include "join/state.h"

#define MIN_STEPS 8
#define MAX_STEPS 96

/* Finding warm keys takes a large sample, but no more than this share of the probe rows. */
#define MAX_SAMPLED_SHARE 0.04

/* An input that did not fit, and whose end nobody saw, is taken to be this many times that. */
#define OVERFLOW_GUESS 3

static bool
wants_warm_keys(const JoinRun *join)
{
	return join->overflowed && join->bench.spec->hot_keys == NIL &&
		   (join->strategy == STRATEGY_AUTO || join->strategy == STRATEGY_ISOLATE);
}

/* Each step is a batch. */
static int
count_steps(const JoinRun *join, JoinSide side)
{
	const Workbench *bench = &join->bench;
	double affordable = (double) bench->budget.task_table / (SAMPLE_ROW_SIZE * BATCH_ROWS);
	double useful = bench->spec->inputs[PROBE].estimated_rows * MAX_SAMPLED_SHARE / BATCH_ROWS;
	double least = Min(MIN_STEPS, affordable / 2);

	if (side == BUILD || !wants_warm_keys(join))
		return (int) least;
	return (int) Max(Min(Min(useful, MAX_STEPS), affordable - least), least);
}

static Store *
attach_hashes(JoinRun *join, JoinSide side)
{
	static const ColumnType hash_type = {sizeof(uint64), true};

	return store_attach(join->bench.team, join->shared->samples[side].hashes, &hash_type,
						join->bench.budget.small_buffer);
}

static void
record_batch(JoinRun *join, JoinSide side, Store *store, const Batch *batch, double share)
{
	const JoinSpec *spec = join->bench.spec;
	KeyHasher *hasher = join->bench.hashers[side];
	SharedSample *sample = &join->shared->samples[side];
	RowIndex rows[BATCH_ROWS];
	int nrows = key_select_not_null(batch->columns, spec->nkeys, batch->nrows, rows);
	Size value_bytes = 0;

	if (nrows > 0)
	{
		key_hash(hasher, batch->columns, batch->nrows);
		store_append(store, &(Vector){(const Datum *) key_row_hashes(hasher)}, rows, nrows, NULL);
		for (int i = 0; side == BUILD && i < batch->ncolumns; i++)
		{
			if (store_summary(join->staged, i)->has_copies)
				value_bytes +=
					values_size(batch->columns[i], spec->inputs[side].types[i], rows, nrows);
		}
	}
	team_lock(join->bench.team);
	sample->nrows += nrows;
	sample->value_bytes += (int64) value_bytes;
	sample->share += share;
	team_unlock(join->bench.team);
}

static Batch *
next_first_rows(JoinRun *join, JoinSide side)
{
	Workbench *bench = &join->bench;
	Batch *batch;

	if (side == BUILD)
		return store_read(bench->readers[BUILD]);
	batch = join->inputs[PROBE]->next(join->inputs[PROBE]);
	if (batch == NULL)
		return NULL;
	if (join->sampled == NULL)
		join->sampled =
			attach_input_store(join, PROBE, input_store_allocate(bench, PROBE, bench->team, 1),
							   bench->budget.small_buffer);
	store_append(join->sampled, batch->columns, all_rows, batch->nrows, NULL);
	return batch;
}

static void
sample_input(JoinRun *join, JoinSide side)
{
	Source *source = join->inputs[side];
	pg_atomic_uint32 *next_step = &join->shared->samples[side].next_step;
	Store *store = attach_hashes(join, side);
	int nsteps = count_steps(join, side);
	Batch *batch;

	if (source->sample != NULL)
	{
		for (int step; (step = (int) pg_atomic_fetch_add_u32(next_step, 1)) < nsteps;)
		{
			double share = 0;

			batch = source->sample(source, step, nsteps, &share);
			record_batch(join, side, store, batch, share);
		}
	}
	else
	{
		/* Batches may be small, so here the counter is one of rows. */
		while (pg_atomic_read_u32(next_step) < (uint32) nsteps * BATCH_ROWS &&
			   (batch = next_first_rows(join, side)) != NULL)
		{
			pg_atomic_fetch_add_u32(next_step, batch->nrows);
			record_batch(join, side, store, batch, 0);
		}
	}
	store_flush(store);
}

void
sample_inputs(JoinRun *join)
{
	store_reader_start(join->bench.readers[BUILD], join->staged, store_own_range(join->staged, 0));
	sample_input(join, BUILD);
	if (!probe_side_is_moot(join))
		sample_input(join, PROBE);
	if (join->sampled != NULL)
		store_flush(join->sampled);
}

static double
estimate_rows(const JoinRun *join, JoinSide side)
{
	const SharedSample *sample = &join->shared->samples[side];
	double staged = (double) store_totals(join->staged).nrows;
	double least = side == BUILD ? staged : (double) sample->nrows;

	if (side == BUILD && !join->overflowed)
		return staged;
	if (sample->share > 0)
		return Max((double) sample->nrows / sample->share, least);
	return Max(join->bench.spec->inputs[side].estimated_rows, least * OVERFLOW_GUESS);
}

/* Returns an estimate of the build rows that are not those of a hot key. */
TableExtent
sample_choose_hot_keys(JoinRun *join)
{
	Workbench *bench = &join->bench;
	JoinShared *shared = join->shared;
	Sample samples[2] = {{attach_hashes(join, PROBE), estimate_rows(join, PROBE)},
						 {attach_hashes(join, BUILD), estimate_rows(join, BUILD)}};
	double rows = samples[BUILD].input_rows;
	StoreRange staged = store_totals(join->staged);
	double value_bytes = (double) (shared->samples[BUILD].value_bytes + staged.value_bytes) /
						 (double) (shared->samples[BUILD].nrows + staged.nrows + 1);
	TableExtent typical = {join->staged, 100000, (int64) (100000 * value_bytes)};
	double row_size =
		(double) table_hashed_size(bench->prober->table, typical) / (double) typical.nrows;
	HotKeyLimits limits = {.partition_rows = (double) bench->budget.task_table / row_size / 2};

	if (wants_warm_keys(join))
		limits.warm_rows = (double) bench->budget.resident_table / row_size * 0.7;
	hot_keys_choose(&shared->hot_keys, bench->team, samples, limits);
	if (bench->spec->hot_keys != NIL)
		hot_keys_take(&shared->hot_keys, bench->spec->hot_keys, bench->hashers[PROBE]);
	for (int i = 0; i < shared->hot_keys.nhot; i++)
		rows -= shared->hot_keys.hot[i].rows[BUILD];
	rows = Min(Max(rows, 1), 1e12);
	return (TableExtent){join->staged, (int64) rows, (int64) (rows * value_bytes)};
}
