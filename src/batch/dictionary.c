/*
 * dictionary.c
 *		The few short values of one varlena column, kept once for a whole team.
 *
 * Values are the same only if all their bytes are, header included.  A slot is
 * set under the team's lock, after its value is complete, so looking a value up
 * takes no lock.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "batch/dictionary.h"
#include "batch/selection.h"

#define SLOT_MASK ((1 << DICTIONARY_SLOT_BITS) - 1)
#define MAX_VALUES (SLOT_MASK / 4)
#define MAX_VALUE_SIZE 256

/* A value's first and last eight bytes, which are all of most values. */
typedef struct Ends
{
	uint64 head;
	uint64 tail;
} Ends;

static pg_attribute_always_inline Ends
value_ends(const char *value, Size size)
{
	Size part = Min(size, sizeof(uint64));

	return (Ends){load_tail(value + part, part), load_tail(value + size, part)};
}

static pg_noinline uint64
hash_long_value(const char *value, Size size)
{
	return XXH3_64bits(value, size);
}

/* The value's code, or 0 if it is absent; *slot is where the search ended. */
static pg_attribute_always_inline uint16
find_code(const Dictionary *dictionary, const char *value, Size size, Size *slot)
{
	const volatile uint16 *slots = dictionary->slots;
	Ends ends = value_ends(value, size);
	bool is_long = size > sizeof(Ends);
	uint64 hash = is_long ? hash_long_value(value, size) : ends.head * XXH_PRIME64_2 + ends.tail;

	for (*slot = hash * XXH_PRIME64_1 >> (64 - DICTIONARY_SLOT_BITS);;
		 *slot = (*slot + 1) & SLOT_MASK)
	{
		uint16 code = slots[*slot];
		const char *known = DatumGetPointer(dictionary_value(dictionary, code));

		if (unlikely(code == 0))
			return 0;
		pg_read_barrier();

		/* A value is padded with zeros, and equal heads mean equal sizes. */
		if (likely(load_word(known) == ends.head && value_ends(known, size).tail == ends.tail &&
				   (!is_long || memcmp(known, value, size) == 0)))
			return code;
	}
}

/* Returns 0 if there is no room. */
static pg_noinline uint16
add_value(Dictionary *dictionary, Team *team, const char *value, Size size)
{
	Size nwords = (size + (1 << DICTIONARY_CODE_SHIFT) - 1) >> DICTIONARY_CODE_SHIFT;
	Size slot;
	uint16 code;

	team_lock(team);
	code = find_code(dictionary, value, size, &slot);
	if (code == 0 && dictionary->nvalues < MAX_VALUES &&
		dictionary->last_code + nwords < DICTIONARY_VALUES_SIZE >> DICTIONARY_CODE_SHIFT)
	{
		code = dictionary->last_code + 1;
		memcpy(DatumGetPointer(dictionary_value(dictionary, code)), value, size);
		dictionary->last_code += nwords;
		dictionary->nvalues++;
		pg_write_barrier();
		dictionary->slots[slot] = code;
	}
	team_unlock(team);
	return code;
}

PER_PROCESSOR bool
dictionary_encode(Dictionary *dictionary, Team *team, Vector vector, const RowIndex *rows,
				  int nrows, Datum *codes)
{
	RowIndex positions[BATCH_ROWS];
	const RowIndex *present = all_rows;
	Size npresent = nrows;

	if (vector.nulls != NULL)
	{
		bool is_null[BATCH_ROWS];

		memset(codes, 0, sizeof(Datum) * nrows);
		present = positions;
		for (int i = 0; i < nrows; i++)
			is_null[i] = vector.nulls[rows[i]];
		npresent = select_flagged(is_null, false, all_rows, nrows, positions);
	}
	for (Size i = 0; i < npresent; i++)
	{
		const char *value = DatumGetPointer(vector.values[rows[present[i]]]);
		Size size = VARSIZE_1B(value);
		Size slot;
		uint16 code;

		if (unlikely(!varlena_header_is_short(*value)))
		{
			if (!VARATT_IS_4B_U(value) || VARSIZE_4B(value) > MAX_VALUE_SIZE)
				return false;
			size = VARSIZE_4B(value);
		}
		code = find_code(dictionary, value, size, &slot);
		if (unlikely(code == 0) && (code = add_value(dictionary, team, value, size)) == 0)
			return false;
		codes[present[i]] = code;
	}
	return true;
}
