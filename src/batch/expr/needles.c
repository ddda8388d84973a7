/*
 * needles.c
 *		Test a column of strings for being one of a few short ones.
 *
 * Only fetching from the strings is done row by row, in as few instructions as
 * can be.  All the rest is on plain arrays, and vectorizes.
 */
#include "postgres.h"

#include "batch/expr/needles.h"
#include "batch/selection.h"

void
needles_add(Needles *needles, Bytes string)
{
	char stored[2 * WORD_SIZE] = {0};
	Size size = VARHDRSZ_SHORT + string.size;

	needles->is_unusable |= needles->count == MAX_NEEDLES || size > sizeof(stored);
	if (needles->is_unusable)
		return;
	SET_VARSIZE_1B(stored, size);
	memcpy(VARDATA_1B(stored), string.data, string.size);
	needles->has_long |= size > WORD_SIZE;
	needles->items[needles->count++] =
		(Needle){size, load_word(stored), load_word(stored + size - Min(size, WORD_SIZE))};
}

PER_PROCESSOR int
needles_select(const Needles *needles, const Datum *strings, bool wanted, const RowIndex *rows,
			   int nrows, RowIndex *passed)
{
	Datum room[BATCH_ROWS];
	uint8 sizes[BATCH_ROWS];
	uint64 tails[BATCH_ROWS];
	uint64 long_heads[BATCH_ROWS];
	const uint64 *heads = needles->has_long ? long_heads : tails;
	uint8 is_found[BATCH_ROWS] = {0};
	RowIndex positions[BATCH_ROWS];
	int npassed;

	if (needles->is_unusable || nrows == 0)
		return -1;
	strings = pack_values(strings, rows, nrows, room);
	if (!measure_short_strings(strings, nrows, sizes))
		return -1;
	load_words_before(strings, sizes, nrows, tails);
	if (needles->are_padded && any_ends_in_blank(tails, nrows))
		return -1;
	if (needles->has_long)
		load_words_up_to(strings, sizes, WORD_SIZE, nrows, long_heads);

	for (int n = 0; n < needles->count; n++)
	{
		Needle needle = needles->items[n];
		uint64 shift = BITS_PER_BYTE * (WORD_SIZE - Min(needle.size, WORD_SIZE));

		for (int i = 0; i < nrows; i++)
			is_found[i] |=
				(sizes[i] == (uint8) needle.size) &
				(((heads[i] >> shift ^ needle.head) | (tails[i] >> shift ^ needle.tail)) == 0);
	}
	if (strings != room)
		return select_flagged((bool *) is_found, wanted, all_rows, nrows, passed);
	npassed = select_flagged((bool *) is_found, wanted, all_rows, nrows, positions);
	for (int i = 0; i < npassed; i++)
		passed[i] = rows[positions[i]];
	return npassed;
}
