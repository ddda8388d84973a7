/*
 * selection.c
 *		Lists of a batch's rows, made from flags.
 *
 * Compilers vectorize a loop that sets a flag for each row, but not one that
 * lists rows.  So tests set flags, and the listing is done here, four rows at
 * a time.
 */
#include "postgres.h"

#include "batch/selection.h"

#define STEP 4
#define EVERY_FLAG 0x01010101U
#define EVERY_INDEX UINT64CONST(0x0001000100010001)

/* Multiplying four flags by this lines them up as the bits of the top byte. */
#define FLAGS_TO_BITS 0x01020408U

/* By four bits, the positions of those that are set */
static const RowIndex set_bits[1 << STEP][STEP] = {
	{0}, {0},	 {1},	 {0, 1},	{2},	{0, 2},	   {1, 2},	  {0, 1, 2},
	{3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};

int
select_flagged(const bool *flags, bool wanted, const RowIndex *rows, int nrows, RowIndex *passed)
{
	Size npassed = 0;
	Size done = 0;

	if (nrows > 0 && rows_are_dense(rows, nrows))
	{
		uint32 flip = wanted ? 0 : EVERY_FLAG;
		uint64 base = 0;

		UNROLL
		for (; done < (Size) nrows / STEP * STEP; done += STEP, base += STEP * EVERY_INDEX)
		{
			uint32 four = (uint32) load_unsigned((const char *) flags + done, STEP) ^ flip;
			uint64 listed = load_word((const char *) set_bits[four * FLAGS_TO_BITS >> 24]) + base;

			memcpy(passed + npassed, &listed, sizeof(listed));
			npassed += four * EVERY_FLAG >> 24;
		}
	}
	UNROLL
	for (; done < (Size) nrows; done++)
	{
		RowIndex row = rows[done];

		passed[npassed] = row;
		npassed += flags[row] == wanted;
	}
	return (int) npassed;
}

PER_PROCESSOR int
select_by_id(const uint32 *ids, bool is_found, int nrows, RowIndex *passed)
{
	bool has_id[BATCH_ROWS];

	for (int row = 0; row < nrows; row++)
		has_id[row] = ids[row] != 0;
	return select_flagged(has_id, is_found, all_rows, nrows, passed);
}
