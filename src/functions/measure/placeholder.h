/*
 * placeholder.h
 *		Values that people store when they have none.
 */
#ifndef SKEWJOIN_PLACEHOLDER_H
#define SKEWJOIN_PLACEHOLDER_H

#include "executor/tuptable.h"

/* In rising order of suspicion.  Only the counts can tell whether a key is a placeholder. */
typedef enum KeyLook
{
	LOOKS_ORDINARY,
	LOOKS_ZERO, /* as likely to be a real key */
	LOOKS_SENTINEL,
	LOOKS_NULL
} KeyLook;

/* The most suspect of the row's first nkeys columns. */
extern KeyLook key_look(const TupleTableSlot *row, int nkeys);

#endif /* SKEWJOIN_PLACEHOLDER_H */
