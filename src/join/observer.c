/*
 * observer.c
 *		Measures a join's skew for EXPLAIN ANALYZE and the log.
 *
 * It does its own hashing, so that a join that nobody watches pays nothing.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "join/observer.h"
#include "sorting.h"

struct Observer
{
	Workbench *bench;
	KeySet *hot_keys;
	HotKeyReport *entries[MAX_HOT_KEYS + 1]; /* by id in hot_keys; 0 is for the NULL key */
	HotKeyReport unreported;				 /* for keys that the report has no room for */
	int npartitions;
	int64 *histogram;
	int64 *team_histogram;
};

TeamRef
observer_allocate(Team *team, int npartitions)
{
	return team_alloc(team, sizeof(int64) * npartitions);
}

Observer *
observer_create(Workbench *bench, const HotKeys *keys, TeamRef histogram, int npartitions)
{
	Observer *observer = palloc0(sizeof(Observer));

	observer->bench = bench;
	observer->hot_keys = hot_keys_set(keys, bench->team, false);
	for (int id = 0; id <= keys->nhot; id++)
	{
		HotKeyReport *entry =
			report_find_hot_key(bench->report, id > 0 ? keys->hot[id - 1].hash : 0, id == 0);

		observer->entries[id] = entry != NULL ? entry : &observer->unreported;
	}
	observer->npartitions = npartitions;
	observer->histogram = palloc0(sizeof(int64) * npartitions);
	observer->team_histogram = team_address(bench->team, histogram);
	return observer;
}

static char *
key_text(List *types, const Vector *keys, int row)
{
	int nkeys = list_length(types);
	TupleDesc desc = CreateTemplateTupleDesc(nkeys);
	Datum *values = palloc(sizeof(Datum) * nkeys);
	bool *nulls = palloc0(sizeof(bool) * nkeys);

	if (nkeys == 1)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(linitial_oid(types), &output, &is_varlena);
		return OidOutputFunctionCall(output, keys[0].values[row]);
	}
	for (int i = 0; i < nkeys; i++)
	{
		TupleDescInitEntry(desc, (AttrNumber) (i + 1), NULL, list_nth_oid(types, i), -1, 0);
		values[i] = keys[i].values[row];
	}
	return OidOutputFunctionCall(
		F_RECORD_OUT, HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values, nulls)));
}

static void
name_key(HotKeyReport *entry, List *types, const Vector *keys, int row)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin key text", ALLOCSET_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	const char *text = key_text(types, keys, row);
	int length = (int) strlen(text);
	int kept = length < HOT_KEY_TEXT_SIZE
				   ? length
				   : pg_mbcliplen(text, length, HOT_KEY_TEXT_SIZE - sizeof("..."));

	snprintf(entry->text, sizeof(entry->text), "%.*s%s", kept, text, kept < length ? "..." : "");
	entry->has_text = true;
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

void
observe_nulls(Observer *observer, JoinSide side, int64 nrows)
{
	observer->bench->report->rows[side] += nrows;
	observer->entries[0]->rows[side] += nrows;
	observer->histogram[0] += nrows;
}

void
observe_batch(Observer *observer, JoinSide side, const Batch *batch)
{
	const JoinSpec *spec = observer->bench->spec;
	KeyHasher *hasher = observer->bench->hashers[side];
	RowIndex rows[BATCH_ROWS];
	uint32 ids[BATCH_ROWS];
	int counts[MAX_HOT_KEYS + 1] = {0};
	const uint64 *hashes;
	int last_rows[MAX_HOT_KEYS + 1];
	int nrows = key_select_not_null(batch->columns, spec->nkeys, batch->nrows, rows);

	observe_nulls(observer, side, batch->nrows - nrows);
	observer->bench->report->rows[side] += nrows;
	key_hash(hasher, batch->columns, batch->nrows);
	hashes = key_row_hashes(hasher);
	keyset_find_hashes(observer->hot_keys, hashes, batch->nrows, ids);
	for (int i = 0; i < nrows; i++)
	{
		observer->histogram[hash_partition(hashes[rows[i]], 0, observer->npartitions)]++;
		counts[ids[rows[i]]]++;
		last_rows[ids[rows[i]]] = rows[i];
	}
	for (uint32 id = 1; id <= observer->hot_keys->nkeys; id++)
	{
		HotKeyReport *entry = observer->entries[id];

		entry->rows[side] += counts[id];
		if (counts[id] > 0 && !entry->has_text)
			name_key(entry, spec->key_types[side], batch->columns, last_rows[id]);
	}
}

void
observer_publish(Observer *observer)
{
	team_lock(observer->bench->team);
	for (int i = 0; i < observer->npartitions; i++)
		observer->team_histogram[i] += observer->histogram[i];
	team_unlock(observer->bench->team);
}

void
observer_report(Observer *observer, JoinStrategy strategy, bool is_final)
{
	JoinReport *report = observer->bench->report;
	int64 *counts = observer->histogram;
	int npartitions = observer->npartitions;
	int64 total = is_final; /* breaks a tie with a participant that saw every row, but less */

	team_lock(observer->bench->team);
	memcpy(counts, observer->team_histogram, sizeof(int64) * npartitions);
	team_unlock(observer->bench->team);
	for (int i = 0; i < npartitions; i++)
		total += counts[i];
	if (total < report->input_rows)
		return;
	qsort(counts, npartitions, sizeof(int64), compare_int64s);
	report->input_rows = total;
	report->strategy = strategy;
	report->npartitions = npartitions;
	report->partition_ratio =
		(double) Max(counts[npartitions - 1], 1) / (double) Max(counts[npartitions / 2], 1);
}
