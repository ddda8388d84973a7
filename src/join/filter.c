/*
 * filter.c
 *		The early filter: finds probe rows that have no partner, before they cost more.
 *
 * In the source it saves reading the other columns, and any joins in between.
 * In the join it saves shuffling the row.  Passing a row is always safe.
 */
#include "postgres.h"

#include "batch/selection.h"
#include "join/filter.h"

#define BEST_BITS_PER_KEY 16
#define FEWEST_BITS_PER_KEY 2

/* The share of rows that may pass before a test costs more than it saves. */
#define SOURCE_BREAK_EVEN 0.6
#define JOIN_BREAK_EVEN 0.85

uint32
bloom_words_for(double nkeys, Size limit)
{
	double bits = Min((double) Min(limit, PG_INT32_MAX) * 8, nkeys * BEST_BITS_PER_KEY);

	return bits < nkeys * FEWEST_BITS_PER_KEY ? 0 : (uint32) (bits / 64) + 1;
}

/* Apart from the loops that miss the cache, which then have more misses in flight. */
static PER_PROCESSOR void
bloom_locate(uint32 nwords, const uint64 *hashes, int nrows, uint32 *restrict words,
			 uint64 *restrict bits)
{
	uint64 one = nwords > 0; /* GCC does not vectorize shifts of a constant */

	for (int i = 0; i < nrows; i++)
	{
		uint64 hash = hashes[i];

		words[i] = ((uint64) (uint32) hash * nwords) >> 32;
		bits[i] = one << (hash >> 32 & 63) | one << (hash >> 38 & 63) | one << (hash >> 44 & 63);
	}
}

void
bloom_add(Bloom bloom, KeyHasher *hasher, const RowIndex *rows, int nrows)
{
	uint32 words[BATCH_ROWS];
	uint64 bits[BATCH_ROWS];

	if (bloom.nwords == 0)
		return;
	bloom_locate(bloom.nwords, key_row_hashes(hasher), hasher->nrows, words, bits);
	for (int i = 0; i < nrows; i++)
		__builtin_prefetch(&bloom.words[words[rows[i]]], 1);
	for (int i = 0; i < nrows; i++)
		bloom.words[words[rows[i]]] |= bits[rows[i]];
}

static int
bloom_select(Bloom bloom, KeyHasher *hasher, RowIndex *rows, int nrows)
{
	uint32 words[BATCH_ROWS];
	uint64 bits[BATCH_ROWS];
	bool passes[BATCH_ROWS];

	bloom_locate(bloom.nwords, key_row_hashes(hasher), hasher->nrows, words, bits);
	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		RowIndex row = rows[i];

		passes[row] = (bits[row] & ~bloom.words[words[row]]) == 0;
	}
	return select_flagged(passes, true, rows, nrows, rows);
}

static void
note_result(EarlyFilter *filter, Backoff *backoff, int nrows, int npassed, double break_even)
{
	backoff_note(backoff, npassed <= nrows * break_even);
	*filter->removed += nrows - npassed;
}

int
filter_hashed_rows(EarlyFilter *filter, RowIndex *rows, int nrows)
{
	int npassed;

	if (filter->bloom.nwords == 0 || nrows == 0 || backoff_is_resting(&filter->in_join))
		return nrows;
	npassed = bloom_select(filter->bloom, filter->hasher, rows, nrows);
	note_result(filter, &filter->in_join, nrows, npassed, JOIN_BREAK_EVEN);
	return npassed;
}

static int
select_in_source(KeyFilter *base, const Vector *keys, int nrows, RowIndex *passed)
{
	EarlyFilter *filter = (EarlyFilter *) base;
	int npassed;

	if (backoff_is_resting(&filter->in_source))
	{
		memcpy(passed, all_rows, sizeof(RowIndex) * nrows);
		return nrows;
	}
	if (filter->table != NULL)
	{
		uint32 ids[BATCH_ROWS];

		table_find(filter->table, filter->hasher, keys, nrows, ids);
		npassed = select_by_id(ids, true, nrows, passed);
	}
	else
	{
		key_hash(filter->hasher, keys, nrows);
		npassed = key_select_not_null(keys, base->ncolumns, nrows, passed);
		npassed = bloom_select(filter->bloom, filter->hasher, passed, npassed);
	}
	note_result(filter, &filter->in_source, nrows, npassed, SOURCE_BREAK_EVEN);
	return npassed;
}

void
filter_push_down(EarlyFilter *filter, Source *source)
{
	int nkeys = filter->hasher->ncolumns;
	int *columns = palloc(sizeof(int) * nkeys);

	if (source->add_filter == NULL || nkeys == 0 ||
		(filter->table == NULL && filter->bloom.nwords == 0))
		return;
	for (int i = 0; i < nkeys; i++)
	{
		/* A type's own functions must not see rows that a condition further down would hide. */
		if (filter->hasher->columns[i].kind == KEY_OTHER)
			return;
		columns[i] = i;
	}
	filter->for_source = (KeyFilter){.ncolumns = nkeys, .select = select_in_source};
	source->add_filter(source, &filter->for_source, columns);
}
