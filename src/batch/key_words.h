/*
 * key_words.h
 *		What differs between the kinds of key: a value's word, and equality.
 */
#ifndef SKEWJOIN_KEY_WORDS_H
#define SKEWJOIN_KEY_WORDS_H

#include "batch/key.h"

/* In a column that is not exact, the words that stand for one value alone have this bit. */
#define KEY_WORD_IS_EXACT UINT64CONST(1)

/* Set column->words and column->exact from column->vector. */
extern void key_make_words(KeyHasher *hasher, KeyColumn *column, int nrows);

/* Does each selected original's value equal stored[ids[original]]?  Neither may be NULL. */
extern bool key_values_equal(KeyHasher *hasher, int column, const Datum *stored, const uint32 *ids,
							 const RowIndex *rows, int nrows);

#endif /* SKEWJOIN_KEY_WORDS_H */
