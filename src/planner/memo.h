/*
 * memo.h
 *		Our own notes on the planner's structs, which have no field for them.
 */
#ifndef SKEWJOIN_MEMO_H
#define SKEWJOIN_MEMO_H

#include "planner/input.h"

typedef struct RelMemo
{
	/*
	 * Our best serial join and our best parallel one, or NULL paths.  They are
	 * kept even if add_path rejects them, since our nodes read them more cheaply.
	 */
	InputPath joins[2];
	const RelOptInfo *latest_input; /* either one of the last pair that the node could join */

	/* What input_path_choose found for the relation's own target, for each number of workers */
	List *inputs;
} RelMemo;

/* The note on a palloc'd struct: zeroed at first, and freed with the struct's memory context. */
extern void *memo_get(void *subject, Size size);

/* NULL if there is none. */
extern void *memo_find(void *subject);

#endif /* SKEWJOIN_MEMO_H */
