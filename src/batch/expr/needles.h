/*
 * needles.h
 *		Test a column of strings for being one of a few short ones.
 */
#ifndef SKEWJOIN_EXPR_NEEDLES_H
#define SKEWJOIN_EXPR_NEEDLES_H

#include "batch/bytes.h"

#define MAX_NEEDLES 16

#define NEEDLE_WORDS 3

/* A string as a table holds it, header included, in the words of load_covering_words. */
typedef struct Needle
{
	uint8 size;
	uint64 words[NEEDLE_WORDS];
} Needle;

/* Starts zeroed, but for "are_padded". */
typedef struct Needles
{
	int count;
	bool is_unusable; /* a string was too long, or there were too many */
	bool are_padded;  /* do trailing blanks not count? */
	uint8 largest_size;
	Needle items[MAX_NEEDLES];
} Needles;

extern void needles_add(Needles *needles, Bytes string);

/*
 * Select the rows whose string is among the needles, or is not.  None may be
 * NULL.  Returns -1, with "passed" untouched, if they need a general comparison.
 */
extern int needles_select(const Needles *needles, const Datum *strings, bool wanted,
						  const RowIndex *rows, int nrows, RowIndex *passed);

#endif /* SKEWJOIN_EXPR_NEEDLES_H */
