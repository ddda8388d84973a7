/*
 * inline.h
 *		Replacing a call of a C function in FROM by the query that it stands for.
 */
#ifndef SKEWJOIN_INLINE_H
#define SKEWJOIN_INLINE_H

#include "fmgr.h"
#include "nodes/supportnodes.h"

/* A field of one of the function's composite columns, as in "(r).name". */
typedef struct RowField
{
	AttrNumber column;
	AttrNumber field;
} RowField;

/*
 * Make the rewritten query for a call with these arguments.  Its target list
 * is the function's columns, followed by each of the RowFields.
 */
typedef Query *(*CallExpander)(FunctionCallInfo call, const List *fields);

/*
 * For a planner support function: inline the calls with constant arguments at
 * the query level being planned.  Other calls stay, to run as function scans.
 */
extern void inline_calls(const SupportRequestSimplify *request, CallExpander expand);

#endif /* SKEWJOIN_INLINE_H */
