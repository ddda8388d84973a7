/*
 * keyset.c
 *		A private hash table that numbers distinct keys 1, 2, 3, ...
 *
 * The table proper holds distinct 64-bit hashes.  A batch is looked up by hash
 * alone, in passes that have no branch to mispredict, and the keys are then
 * compared a column at a time, if their hashes leave any doubt.
 *
 * Two keys with one hash are rare, so that comparison only says whether all is
 * well.  If not, the batch is done again row by row.  A key whose hash is taken
 * goes by hash_again(hash, 1), or failing that hash_again(hash, 2), and so on.
 *
 * Up to spread_ids, a "row" is one of the hasher's originals.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "batch/key_words.h"
#include "batch/keyset.h"
#include "batch/selection.h"

#define INITIAL_CAPACITY 16

/* Up to this many slots, fewer collisions are worth a sparser table. */
#define SPARSE_SLOTS 16384

/* Up to this many keys, vector instructions compare a row with all sooner than it is looked up. */
#define FEW_KEYS 6

/* From this many keys on, a set is unlikely to stay in the nearest caches. */
#define PREFETCH_KEYS 8192
#define TYPICAL_VALUE_SIZE 24

static uint64
slots_for(uint64 nkeys)
{
	return pg_nextpower2_64(Max(2 * nkeys, Min(8 * nkeys, SPARSE_SLOTS)));
}

static void *
resize_array(const KeySet *set, void *array, Size size)
{
	return array ? repalloc_huge(array, size) : MemoryContextAllocHuge(set->context, size);
}

/* This leaves the slots undefined. */
static void
set_capacity(KeySet *set, uint64 capacity)
{
	if (capacity > KEYSET_MAX_KEYS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("too many distinct keys for one hash table")));
	if (set->slots != NULL)
		pfree(set->slots);
	set->slots = NULL;
	set->hashes = resize_array(set, set->hashes, sizeof(uint64) * capacity);
	for (int i = 0; i < set->ncolumns; i++)
	{
		KeySetColumn *column = &set->columns[i];

		if (column->values != NULL)
			column->values = resize_array(set, column->values, sizeof(Datum) * capacity);
		if (column->words != NULL)
			column->words = resize_array(set, column->words, sizeof(uint64) * capacity);
		if (column->nulls != NULL)
			column->nulls = resize_array(set, column->nulls, sizeof(bool) * capacity);
	}
	set->slots = resize_array(set, NULL, sizeof(uint32) * slots_for(capacity - 1));
	set->capacity = capacity;
}

/* Use as many of the slots as suit this many keys, and enter the present ones. */
static void
fill_slots(KeySet *set, uint64 room)
{
	uint32 *slots = set->slots;
	uint32 mask = slots_for(Max(room, 1)) - 1;

	set->slot_mask = mask;
	zero_interruptibly(slots, sizeof(uint32) * ((Size) mask + 1));
	for (uint32 id = 1; id <= set->nkeys; id++)
	{
		uint32 slot = set->hashes[id] & mask;

		if (id % BATCH_ROWS == 0)
			CHECK_FOR_INTERRUPTS();
		__builtin_prefetch(&slots[set->hashes[Min(id + 16, set->nkeys)] & mask]);
		while (slots[slot] != 0)
			slot = (slot + 1) & mask;
		slots[slot] = id;
	}
}

static void
make_room(KeySet *set, int nrows)
{
	uint64 room = (uint64) set->nkeys + nrows;
	uint64 capacity = set->capacity;

	while (capacity <= room)
		capacity *= 2;
	if (capacity > set->capacity)
		set_capacity(set, capacity);
	else if (room == 0 || slots_for(room) <= (uint64) set->slot_mask + 1)
		return;
	fill_slots(set, room);
}

KeySet *
keyset_create(const KeyHasher *hasher, bool keep_values)
{
	KeySet *set = palloc0(sizeof(KeySet));

	set->context = CurrentMemoryContext;
	set->ncolumns = hasher ? hasher->ncolumns : 0;
	set->columns = palloc0(sizeof(KeySetColumn) * set->ncolumns);
	arena_init(&set->arena);
	for (int i = 0; hasher != NULL && i < set->ncolumns; i++)
	{
		KeySetColumn *column = &set->columns[i];
		KeyKind kind = hasher->columns[i].kind;
		bool hash_is_proof = set->ncolumns == 1 && !hasher->nulls_match &&
							 (kind == KEY_INTEGER || kind == KEY_FLOAT);

		/* Id 0 has entries too, so that a loop need not skip absent rows. */
		column->type = hasher->columns[i].type;
		if (keep_values || !hash_is_proof)
			column->values = palloc0(sizeof(Datum));
		if (set->ncolumns > 1 && kind != KEY_INTEGER)
			column->words = palloc0(sizeof(uint64));
	}
	set->hashes = palloc0(sizeof(uint64));
	keyset_release(set);
	return set;
}

void
keyset_reset(KeySet *set, uint32 nkeys)
{
	set->nkeys = 0;
	set->rehashed = false;
	arena_reset(&set->arena);
	for (int i = 0; i < set->ncolumns; i++)
	{
		KeySetColumn *column = &set->columns[i];

		column->exact = true;
		if (column->nulls != NULL)
			pfree(column->nulls);
		column->nulls = NULL;
	}
	if (nkeys >= set->capacity)
		set_capacity(set, (uint64) nkeys + 1);
	fill_slots(set, nkeys);
}

void
keyset_release(KeySet *set)
{
	set_capacity(set, INITIAL_CAPACITY);
	keyset_reset(set, 0);
	arena_free(&set->arena);
}

Size
keyset_size_for(const KeySet *set, uint64 capacity)
{
	Size per_key = sizeof(uint64);

	for (int i = 0; i < set->ncolumns; i++)
	{
		const KeySetColumn *column = &set->columns[i];

		per_key += (column->values ? sizeof(Datum) : 0) + (column->words ? sizeof(uint64) : 0) +
				   (column->nulls ? sizeof(bool) : 0);
	}
	return per_key * capacity + sizeof(uint32) * slots_for(Max(capacity, 1));
}

/*
 * Look "distance" slots on from each row's first, and list the rows that find
 * another hash there.  In a large set, each of the two cache misses is taken in
 * a loop of its own, where many can be under way at once.
 */
static pg_attribute_always_inline int
probe_slots(const KeySet *set, const uint64 *hashes, const RowIndex *rows, int nrows,
			uint32 distance, uint32 *ids, RowIndex *pending)
{
	const uint32 *slots = set->slots;
	const uint64 *stored = set->hashes;
	uint32 mask = set->slot_mask;
	bool is_large = set->nkeys >= PREFETCH_KEYS;
	bool met_another[BATCH_ROWS];

	if (is_large && distance == 0)
	{
		UNROLL
		for (int row = 0; row < nrows; row++)
			__builtin_prefetch(&slots[hashes[row] & mask]);
	}
	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		int row = rows ? rows[i] : i;

		ids[row] = slots[(hashes[row] + distance) & mask];
		if (is_large)
			__builtin_prefetch(&stored[ids[row]]);
	}
	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		int row = rows ? rows[i] : i;

		met_another[row] = (ids[row] != 0) & (stored[ids[row]] != hashes[row]);
	}
	return select_flagged(met_another, true, rows ? rows : all_rows, nrows, pending);
}

PER_PROCESSOR static void
compare_with_each(const KeySet *set, const uint64 *hashes, int nrows, uint32 *restrict ids)
{
	memset(ids, 0, sizeof(uint32) * nrows);
	for (uint32 id = 1; id <= set->nkeys; id++)
	{
		uint64 hash = set->hashes[id];

		for (int row = 0; row < nrows; row++)
			ids[row] |= hashes[row] == hash ? id : 0;
	}
}

/* "distances", if wanted, says how many slots each row's search need not look at again. */
static void
find_hashes(const KeySet *set, const uint64 *hashes, int nrows, uint32 *ids, uint32 *distances)
{
	RowIndex pending[BATCH_ROWS];
	int npending = 0;

	if (set->nkeys <= FEW_KEYS)
		compare_with_each(set, hashes, nrows, ids);
	else
		npending = probe_slots(set, hashes, NULL, nrows, 0, ids, pending);
	if (distances != NULL)
		memset(distances, 0, sizeof(uint32) * nrows);
	for (uint32 distance = 1; npending > 0; distance++)
	{
		for (int i = 0; distances != NULL && i < npending; i++)
			distances[pending[i]] = distance;
		npending = probe_slots(set, hashes, pending, npending, distance, ids, pending);
	}
}

/* The slot, from this one on, that holds the hash or is empty. */
static pg_attribute_always_inline uint32 *
find_slot(const KeySet *set, uint64 hash, uint64 start)
{
	uint32 slot = start & set->slot_mask;

	while (set->slots[slot] != 0 && set->hashes[set->slots[slot]] != hash)
		slot = (slot + 1) & set->slot_mask;
	return &set->slots[slot];
}

/* Might a row of this batch have the hash of a different key in the set? */
static bool
hashes_may_mislead(const KeySet *set, const KeyHasher *hasher)
{
	if (set->ncolumns != 1)
		return set->ncolumns > 1;
	if (set->rehashed || (!hasher->columns[0].exact && !set->columns[0].exact))
		return true;
	return hasher->nulls_match && (hasher->columns[0].vector.nulls || set->columns[0].nulls);
}

static pg_attribute_always_inline bool
words_match(const uint64 *words, const uint64 *stored, const uint32 *ids, int first, int end)
{
	uint64 difference = 0;

	for (int row = first; row < end; row++)
		difference |= (words[row] ^ stored[ids[row]]) & -(uint64) (ids[row] != 0);
	return difference == 0;
}

static bool
nulls_match(const bool *nulls, const bool *stored, const uint32 *ids, int first, int end)
{
	int difference = 0;

	if (nulls == NULL && stored == NULL)
		return true;
	for (int row = first; row < end; row++)
		difference |= ((nulls != NULL ? nulls[row] : 0) ^ (stored != NULL ? stored[ids[row]] : 0)) &
					  (ids[row] != 0);
	return difference == 0;
}

/* Does every row in this range that has an id have that id's key? */
PER_PROCESSOR static bool
keys_match(const KeySet *set, KeyHasher *hasher, const uint32 *ids, int first, int end)
{
	/* A lone column's word is known from its hash, unless that may be a second choice. */
	bool words_unknown = set->ncolumns == 1 && set->rehashed;
	bool is_doubtful[BATCH_ROWS];
	RowIndex doubtful[BATCH_ROWS];

	for (int i = 0; i < set->ncolumns; i++)
	{
		const KeyColumn *column = &hasher->columns[i];
		const KeySetColumn *stored = &set->columns[i];
		const uint64 *stored_words = stored->words ? stored->words : (uint64 *) stored->values;
		int ndoubtful = 0;

		if (set->ncolumns > 1 && !words_match(column->words, stored_words, ids, first, end))
			return false;
		if (hasher->nulls_match &&
			!nulls_match(column->vector.nulls, stored->nulls, ids, first, end))
			return false;

		if (words_unknown)
		{
			for (int row = first; row < end; row++)
				is_doubtful[row] = ids[row] != 0 && !vector_is_null(column->vector, row);
			ndoubtful = select_flagged(is_doubtful, true, all_rows + first, end - first, doubtful);
		}
		else if (!column->exact && !stored->exact)
		{
			for (int row = first; row < end; row++)
				is_doubtful[row] = (ids[row] != 0) & !(column->words[row] & KEY_WORD_IS_EXACT);
			ndoubtful = select_flagged(is_doubtful, true, all_rows + first, end - first, doubtful);
		}
		if (set->nkeys >= PREFETCH_KEYS && !stored->type.byval)
		{
			UNROLL
			for (int j = 0; j < ndoubtful; j++)
			{
				const char *value = DatumGetPointer(stored->values[ids[doubtful[j]]]);

				__builtin_prefetch(value);
				__builtin_prefetch(value + TYPICAL_VALUE_SIZE);
			}
		}
		if (ndoubtful > 0 && !key_values_equal(hasher, i, stored->values, ids, doubtful, ndoubtful))
			return false;
	}
	return true;
}

/*
 * Find a row's id with every comparison made.  If it is 0, the result is the
 * slot for the key, and *hash is the hash to enter it under.
 */
static uint32 *
find_key(const KeySet *set, KeyHasher *hasher, int row, uint32 *ids, uint64 *hash)
{
	*hash = hasher->original_hashes[row];
	for (uint64 seed = 1;; seed++)
	{
		uint32 *slot = find_slot(set, *hash, *hash);

		ids[row] = *slot;
		if (*slot == 0 || keys_match(set, hasher, ids, row, row + 1))
			return slot;
		CHECK_FOR_INTERRUPTS();
		*hash = hash_again(hasher->original_hashes[row], seed);
	}
}

void
keyset_find_hashes(const KeySet *set, const uint64 *hashes, int nrows, uint32 *ids)
{
	find_hashes(set, hashes, nrows, ids, NULL);
}

static void
find_keys(const KeySet *set, KeyHasher *hasher, uint32 *ids)
{
	uint64 hash;

	keyset_find_hashes(set, hasher->original_hashes, hasher->noriginals, ids);
	if (!hashes_may_mislead(set, hasher) || keys_match(set, hasher, ids, 0, hasher->noriginals))
		return;
	for (int row = 0; row < hasher->noriginals; row++)
		find_key(set, hasher, row, ids, &hash);
}

/* Enter the hashes that are new.  Returns how many there were, and the rows that had them first. */
static int
insert_hashes(KeySet *set, const uint64 *hashes, int nrows, uint32 *ids, RowIndex *new_rows)
{
	uint32 distances[BATCH_ROWS];
	uint32 nkeys = set->nkeys;
	int nabsent;
	int nnew = 0;

	find_hashes(set, hashes, nrows, ids, distances);
	nabsent = select_by_id(ids, false, nrows, new_rows);
	for (int i = 0; i < nabsent; i++)
	{
		RowIndex row = new_rows[i];
		uint32 *slot = find_slot(set, hashes[row], hashes[row] + distances[row]);

		if (*slot == 0)
		{
			*slot = ++nkeys;
			set->hashes[nkeys] = hashes[row];
			new_rows[nnew++] = row;
		}
		ids[row] = *slot;
	}
	set->nkeys = nkeys;
	return nnew;
}

void
keyset_insert_hashes(KeySet *set, const uint64 *hashes, int nrows, uint32 *ids)
{
	RowIndex new_rows[BATCH_ROWS];

	make_room(set, nrows);
	insert_hashes(set, hashes, nrows, ids, new_rows);
}

/* These rows hold the keys that got the latest ids. */
static void
store_keys(KeySet *set, const KeyHasher *hasher, const RowIndex *rows, int nrows)
{
	uint32 first = set->nkeys - nrows + 1;

	for (int c = 0; c < set->ncolumns; c++)
	{
		const KeyColumn *from = &hasher->columns[c];
		KeySetColumn *to = &set->columns[c];
		Vector vector = from->vector;

		/* An integer's word is its value, and is defined for a NULL too. */
		if (from->kind == KEY_INTEGER)
			vector.values = (const Datum *) from->words;

		for (int i = 0; to->words != NULL && i < nrows; i++)
			to->words[first + i] = from->words[rows[i]];
		for (int i = 0; to->nulls != NULL && i < nrows; i++)
			to->nulls[first + i] = vector_is_null(vector, rows[i]);
		for (int i = 0; to->values != NULL && i < nrows; i++)
		{
			Datum value = vector.values[rows[i]];

			if (!to->type.byval && !vector_is_null(vector, rows[i]))
				value = arena_copy(&set->arena, value, to->type.length);
			to->values[first + i] = value;
		}
	}
}

/* Undo the latest insertions.  No earlier key's search passes through their slots. */
static void
remove_latest(KeySet *set, int count)
{
	for (; count > 0; count--, set->nkeys--)
		*find_slot(set, set->hashes[set->nkeys], set->hashes[set->nkeys]) = 0;
}

static void
insert_row_by_row(KeySet *set, KeyHasher *hasher, uint32 *ids)
{
	for (int row = 0; row < hasher->noriginals; row++)
	{
		uint64 hash;
		uint32 *slot = find_key(set, hasher, row, ids, &hash);

		if (*slot != 0)
			continue;
		ids[row] = *slot = ++set->nkeys;
		set->hashes[set->nkeys] = hash;
		set->rehashed |= hash != hasher->original_hashes[row];
		store_keys(set, hasher, &all_rows[row], 1);
	}
}

static void
insert_keys(KeySet *set, KeyHasher *hasher, uint32 *ids)
{
	RowIndex new_rows[BATCH_ROWS];
	int nrows = hasher->noriginals;
	int nnew;

	make_room(set, nrows);
	for (int i = 0; i < set->ncolumns; i++)
	{
		KeySetColumn *column = &set->columns[i];

		column->exact &= hasher->columns[i].exact;
		if (column->nulls == NULL && hasher->nulls_match && hasher->columns[i].vector.nulls)
		{
			column->nulls = resize_array(set, NULL, sizeof(bool) * set->capacity);
			memset(column->nulls, 0, sizeof(bool) * (set->nkeys + 1));
		}
	}

	nnew = insert_hashes(set, hasher->original_hashes, nrows, ids, new_rows);
	store_keys(set, hasher, new_rows, nnew);
	if (nnew == nrows || !hashes_may_mislead(set, hasher))
		return;

	/* A new key is not compared with itself. */
	for (int i = 0; i < nnew; i++)
		ids[new_rows[i]] = 0;
	if (keys_match(set, hasher, ids, 0, nrows))
	{
		for (int i = 0; i < nnew; i++)
			ids[new_rows[i]] = set->nkeys - nnew + 1 + i;
		return;
	}
	remove_latest(set, nnew);
	insert_row_by_row(set, hasher, ids);
}

/* Turn an id for each original into an id for each row. */
static void
spread_ids(const KeyHasher *hasher, uint32 *ids)
{
	uint32 original_ids[BATCH_ROWS];

	if (hasher->noriginals == hasher->nrows)
		return;
	memcpy(original_ids, ids, sizeof(uint32) * hasher->noriginals);
	UNROLL
	for (int row = 0, nrows = hasher->nrows; row < nrows; row++)
		ids[row] = original_ids[hasher->row_originals[row]];
}

void
keyset_find(const KeySet *set, KeyHasher *hasher, uint32 *ids)
{
	find_keys(set, hasher, ids);
	spread_ids(hasher, ids);
}

void
keyset_insert(KeySet *set, KeyHasher *hasher, uint32 *ids)
{
	insert_keys(set, hasher, ids);
	spread_ids(hasher, ids);
}

Vector
keyset_gather(const KeySet *set, int column, const uint32 *ids, int nrows, VectorBuffer *into)
{
	const KeySetColumn *from = &set->columns[column];
	bool any_null = false;

	for (int i = 0; i < nrows; i++)
		into->values[i] = from->values[ids[i]];
	for (int i = 0; from->nulls != NULL && i < nrows; i++)
	{
		into->nulls[i] = from->nulls[ids[i]];
		any_null |= into->nulls[i];
	}
	return (Vector){into->values, any_null ? into->nulls : NULL};
}
