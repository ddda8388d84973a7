/*
 * dictionary.h
 *		The few short values of one varlena column, kept once for a whole team.
 *
 * Rows then hold a small code in place of a copy, and equal values are read
 * back as one and the same pointer.  Values never move and are never removed.
 */
#ifndef SKEWJOIN_DICTIONARY_H
#define SKEWJOIN_DICTIONARY_H

#include "batch/batch.h"
#include "batch/team.h"

#define DICTIONARY_SLOT_BITS 12
#define DICTIONARY_VALUES_SIZE (24 * 1024)

/* A value's code is its offset in "values", less these bits.  None has code 0. */
#define DICTIONARY_CODE_SHIFT 3

/* In the team's space; starts zeroed. */
typedef struct Dictionary
{
	uint32 nvalues;
	uint32 last_code; /* of the latest value's last word */
	uint16 slots[1 << DICTIONARY_SLOT_BITS];
	char values[DICTIONARY_VALUES_SIZE];
} Dictionary;

/*
 * Write the codes of the selected rows, or 0 for a NULL, adding values that
 * are new.  Fails at one that is toasted or long, or when there is no room.
 */
extern bool dictionary_encode(Dictionary *dictionary, Team *team, Vector vector,
							  const RowIndex *rows, int nrows, Datum *codes);

static inline Datum
dictionary_value(const Dictionary *dictionary, uint64 code)
{
	return PointerGetDatum(dictionary->values + (code << DICTIONARY_CODE_SHIFT));
}

/* Does this Datum point into the dictionary, if there is one? */
static inline bool
dictionary_holds(const Dictionary *dictionary, Datum value)
{
	return value - PointerGetDatum(dictionary) < sizeof(Dictionary);
}

#endif /* SKEWJOIN_DICTIONARY_H */
