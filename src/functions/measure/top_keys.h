/*
 * top_keys.h
 *		The heaviest rows of a stream of per-key counts.
 */
#ifndef SKEWJOIN_TOP_KEYS_H
#define SKEWJOIN_TOP_KEYS_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"

#define MAX_TOP 1000000

typedef struct TopKeys TopKeys;

/* A row's first nkeys columns are its key.  Rows are kept in the current memory context. */
extern TopKeys *top_keys_create(int capacity, int nkeys);

/* Rows rank by weight, then by second_weight, then by key, so that every run gives one order. */
extern void top_keys_offer(TopKeys *top, TupleTableSlot *row, double weight, double second_weight);

/* The kept rows, heaviest first.  Call it once. */
extern List *top_keys_finish(TopKeys *top);

#endif /* SKEWJOIN_TOP_KEYS_H */
