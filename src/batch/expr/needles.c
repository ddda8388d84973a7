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
	char stored[NEEDLE_WORDS * WORD_SIZE] = {0};
	Needle *needle = &needles->items[needles->count];
	Size size = VARHDRSZ_SHORT + string.size;

	needles->is_unusable |= needles->count == MAX_NEEDLES || size > sizeof(stored);
	if (needles->is_unusable)
		return;
	SET_VARSIZE_1B(stored, size);
	memcpy(VARDATA_1B(stored), string.data, string.size);
	needle->size = size;
	for (Size n = 0; n < NEEDLE_WORDS; n++)
		needle->words[n] = load_word(stored + Min(n * WORD_SIZE, size - Min(size, WORD_SIZE)));
	needles->largest_size = Max(needles->largest_size, size);
	needles->count++;
}

PER_PROCESSOR int
needles_select(const Needles *needles, const Datum *strings, bool wanted, const RowIndex *rows,
			   int nrows, RowIndex *passed)
{
	Datum room[BATCH_ROWS];
	uint8 sizes[BATCH_ROWS];
	uint64 loaded[NEEDLE_WORDS][BATCH_ROWS];
	const uint64 *words[NEEDLE_WORDS];
	uint8 is_found[BATCH_ROWS] = {0};
	RowIndex positions[BATCH_ROWS];
	int npassed;

	if (needles->is_unusable || nrows == 0)
		return -1;
	strings = pack_values(strings, rows, nrows, room);
	if (!measure_short_strings(strings, nrows, sizes))
		return -1;
	load_covering_words(strings, sizes, nrows, 0, needles->largest_size, NEEDLE_WORDS, loaded,
						words);
	if (needles->are_padded && any_ends_in_blank(words[NEEDLE_WORDS - 1], nrows))
		return -1;

	for (int n = 0; n < needles->count; n++)
	{
		Needle needle = needles->items[n];
		uint64 shift = BITS_PER_BYTE * (WORD_SIZE - Min(needle.size, WORD_SIZE));

		for (int i = 0; i < nrows; i++)
			is_found[i] |=
				(sizes[i] == needle.size) & (((words[0][i] >> shift ^ needle.words[0]) |
											  (words[1][i] >> shift ^ needle.words[1]) |
											  (words[2][i] >> shift ^ needle.words[2])) == 0);
	}
	if (strings != room)
		return select_flagged((bool *) is_found, wanted, all_rows, nrows, passed);
	npassed = select_flagged((bool *) is_found, wanted, all_rows, nrows, positions);
	for (int i = 0; i < npassed; i++)
		passed[i] = rows[positions[i]];
	return npassed;
}
