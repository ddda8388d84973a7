/*
 * memo.h
 *		Our own notes on the planner's structs, which have no field for them.
 */
#ifndef SKEWJOIN_MEMO_H
#define SKEWJOIN_MEMO_H

#include "planner/input.h"

/* Both arrays hold the serial entry and then the parallel one; a NULL path means none. */
typedef struct RelMemo
{
	/* Our best joins, kept even if add_path rejects them: our nodes read them more cheaply. */
	InputPath joins[2];

	/* The latest answers of input_path_choose for the relation's own target */
	InputPath inputs[2];
	int input_workers;
} RelMemo;

/* The note on a palloc'd struct: zeroed at first, and freed with the struct's memory context. */
extern void *memo_get(void *subject, Size size);

/* NULL if there is none. */
extern void *memo_find(void *subject);

#endif /* SKEWJOIN_MEMO_H */
