/*
 * hot_keys.c
 *		Find the join keys that deserve special treatment, from samples of their hashes.
 *
 * The answer only steers rows to partitions.  A missed key costs time and a
 * false one a little memory; neither can change the rows that the join returns.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/hot_keys.h"

/* Fewer sightings than this may be chance. */
#define MIN_HOT_COUNT 8

/* Sightings this close together count as one visit: a run of equal keys need not recur. */
#define VISIT_ROWS 256

/* Looking every row up among the warm keys pays if this share of rows finds one. */
#define MIN_WARM_SHARE 0.15

typedef struct KeyCount
{
	uint32 rows[2];
	uint16 last_visit;
	uint16 visits; /* among the probe rows */
} KeyCount;

typedef struct Census
{
	KeySet *hashes;
	KeyCount *counts; /* by id */

	/* By JoinSide, and then for the pairs */
	double totals[3];
	double nkeys[3];
	double scales[2];
} Census;

#define PAIRS 2

static void
count_sample(Census *census, const Sample *sample, JoinSide side, StoreReader *reader)
{
	StoreRange range = store_range(sample->hashes, 0, 1);
	uint32 position = 0;
	Batch *batch;

	census->totals[side] = (double) range.nrows;
	census->scales[side] = Max(sample->input_rows / Max(census->totals[side], 1), 1);
	store_reader_start(reader, sample->hashes, range);
	while ((batch = store_read(reader)) != NULL)
	{
		uint32 ids[BATCH_ROWS];

		keyset_insert_hashes(census->hashes, (const uint64 *) batch->columns[0].values,
							 batch->nrows, ids);
		for (int i = 0; i < batch->nrows; i++, position++)
		{
			KeyCount *count = &census->counts[ids[i]];
			uint16 visit = position / VISIT_ROWS + 1;

			count->rows[side]++;
			count->visits += side == PROBE && count->last_visit != visit;
			count->last_visit = visit;
		}
	}
}

/* A key seen once on a side may be unique there, so it says nothing about pairs. */
static double
sampled_pairs(const KeyCount *count)
{
	return count->rows[PROBE] > 1 && count->rows[BUILD] > 1
			   ? (double) count->rows[PROBE] * count->rows[BUILD]
			   : 0;
}

static bool
stands_out(const Census *census, int measure, double amount)
{
	double usual = (census->totals[measure] - amount) / Max(census->nkeys[measure] - 1, 1);

	return amount >= MIN_HOT_COUNT && amount >= census->totals[measure] * MIN_HOT_SHARE &&
		   amount > usual * skewjoin_skew_factor;
}

static double
predicted_work(const HotKey *key)
{
	return (key->rows[PROBE] + 1) * (key->rows[BUILD] + 1);
}

/* Keeps the keys with the most work, in that order. */
static void
add_hot_key(HotKeys *keys, HotKey key)
{
	int place = keys->nhot;

	for (; place > 0 && predicted_work(&keys->hot[place - 1]) < predicted_work(&key); place--)
	{
		if (place < MAX_HOT_KEYS)
			keys->hot[place] = keys->hot[place - 1];
	}
	if (place < MAX_HOT_KEYS)
		keys->hot[place] = key;
	keys->nhot = Min(keys->nhot + 1, MAX_HOT_KEYS);
}

static void
choose_hot(HotKeys *keys, Census *census, double partition_rows)
{
	const double *scales = census->scales;
	double input_rows =
		census->totals[PROBE] * scales[PROBE] + census->totals[BUILD] * scales[BUILD];
	uint32 nsampled[3] = {0};

	for (uint32 id = 1; id <= census->hashes->nkeys; id++)
	{
		const KeyCount *count = &census->counts[id];

		nsampled[PROBE] += count->rows[PROBE] > 0;
		nsampled[BUILD] += count->rows[BUILD] > 0;
		nsampled[PAIRS] += sampled_pairs(count) > 0;
		census->totals[PAIRS] += sampled_pairs(count);
	}
	for (int measure = 0; measure <= PAIRS; measure++)
		census->nkeys[measure] = nsampled[measure];

	for (uint32 id = 1; id <= census->hashes->nkeys; id++)
	{
		const KeyCount *count = &census->counts[id];
		HotKey key;

		if (count->rows[PROBE] + count->rows[BUILD] < MIN_HOT_COUNT)
			continue;
		key = (HotKey){census->hashes->hashes[id],
					   {count->rows[PROBE] * scales[PROBE], count->rows[BUILD] * scales[BUILD]}};
		if (stands_out(census, PROBE, count->rows[PROBE]) ||
			stands_out(census, BUILD, count->rows[BUILD]) ||
			(stands_out(census, PAIRS, sampled_pairs(count)) &&
			 predicted_work(&key) >= input_rows * MIN_HOT_SHARE) ||
			(count->rows[BUILD] >= MIN_HOT_COUNT && key.rows[BUILD] > partition_rows))
			add_hot_key(keys, key);
	}
}

static void
choose_warm(HotKeys *keys, Team *team, Census *census, double max_build_rows)
{
	uint32 ids[MAX_HOT_KEYS];
	double probe_rows = 0;
	double build_rows = 0;
	uint32 nwarm = 0;
	uint64 *hashes;

	for (int i = 0; i < keys->nhot; i++)
	{
		keyset_find_hashes(census->hashes, &keys->hot[i].hash, 1, &ids[i]);
		if (ids[i] != 0)
			census->counts[ids[i]].visits = 0;
	}
	for (uint32 id = 1; id <= census->hashes->nkeys; id++)
	{
		const KeyCount *count = &census->counts[id];

		/* A row stands for those to come only if its key would be warm without it. */
		probe_rows += count->visits > 2 ? count->rows[PROBE] : 0;
		build_rows += count->visits > 1 ? count->rows[BUILD] : 0;
		nwarm += count->visits > 1;
	}
	if (probe_rows <= census->totals[PROBE] * MIN_WARM_SHARE ||
		Max(build_rows * census->scales[BUILD], nwarm) > max_build_rows)
		return;

	keys->warm = team_alloc(team, sizeof(uint64) * nwarm);
	hashes = team_address(team, keys->warm);
	for (uint32 id = 1; id <= census->hashes->nkeys; id++)
	{
		if (census->counts[id].visits > 1)
			hashes[keys->nwarm++] = census->hashes->hashes[id];
	}
}

void
hot_keys_choose(HotKeys *keys, Team *team, const Sample samples[2], HotKeyLimits limits)
{
	MemoryContext context =
		AllocSetContextCreate(team->context, "skewjoin sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	StoreReader *reader = store_reader_create(1);
	uint32 nrows = store_range(samples[PROBE].hashes, 0, 1).nrows +
				   store_range(samples[BUILD].hashes, 0, 1).nrows;
	Census census = {.hashes = keyset_create(NULL, false),
					 .counts = palloc0(sizeof(KeyCount) * (nrows + 1))};

	keyset_reset(census.hashes, nrows);
	count_sample(&census, &samples[PROBE], PROBE, reader);
	count_sample(&census, &samples[BUILD], BUILD, reader);
	choose_hot(keys, &census, limits.partition_rows);
	if (limits.warm_rows > 0)
		choose_warm(keys, team, &census, limits.warm_rows);
	team_measure_memory(team);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

static uint64
hash_of_constants(List *constants, KeyHasher *hasher)
{
	Vector *columns = palloc(sizeof(Vector) * hasher->ncolumns);
	Datum *values = palloc(sizeof(Datum) * hasher->ncolumns);

	for (int i = 0; i < hasher->ncolumns; i++)
	{
		const Const *constant = list_nth_node(Const, constants, i);

		values[i] = constant->constbyval
						? datum_sign_extend(constant->constvalue, constant->constlen)
						: constant->constvalue;
		columns[i] = (Vector){&values[i], NULL};
	}
	key_hash(hasher, columns, 1);
	pfree(columns);
	pfree(values);
	return key_row_hashes(hasher)[0];
}

void
hot_keys_take(HotKeys *keys, List *values, KeyHasher *hasher)
{
	ListCell *cell;

	keys->nhot = 0;
	foreach(cell, values)
	{
		HotKey key = {.hash = hash_of_constants(lfirst(cell), hasher)};
		bool is_new = true;

		for (int i = 0; i < keys->nhot; i++)
			is_new &= keys->hot[i].hash != key.hash;
		if (is_new)
			add_hot_key(keys, key);
	}
}

KeySet *
hot_keys_set(const HotKeys *keys, Team *team, bool with_warm)
{
	KeySet *set = keyset_create(NULL, false);
	uint32 nwarm = with_warm ? keys->nwarm : 0;
	uint32 ids[BATCH_ROWS];

	/* Room to spare makes most misses end at the first slot. */
	keyset_reset(set, keys->nhot + nwarm + BATCH_ROWS / 4);
	for (int i = 0; i < keys->nhot; i++)
		keyset_insert_hashes(set, &keys->hot[i].hash, 1, ids);
	for (uint32 done = 0; done < nwarm; done += BATCH_ROWS)
		keyset_insert_hashes(set, (uint64 *) team_address(team, keys->warm) + done,
							 (int) Min(nwarm - done, BATCH_ROWS), ids);
	return set;
}
