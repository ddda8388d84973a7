/*
 * join_counts.h
 *		What a join would produce, worked out from each side's rows per key.
 */
#ifndef SKEWJOIN_JOIN_COUNTS_H
#define SKEWJOIN_JOIN_COUNTS_H

#include "functions/measure/join_tree.h"
#include "functions/measure/tally.h"

typedef struct KeyCounts
{
	const char *text; /* NULL for the NULL key, and for a join that has no key */
	double rows[2];
	double output;
	bool is_placeholder;
} KeyCounts;

typedef struct JoinCounts
{
	int id; /* from 1 */
	const JoinTree *join;
	bool is_counted; /* if not, the rest is zero */
	bool is_exact;

	Tally sides[2];
	Tally output;
	double repeated_keys[2]; /* NULL aside */
	double repeat_output[2]; /* the output rows that their repeats add */
	List *top;				 /* KeyCounts, most output first */

	/* Each is NULL if there is none. */
	const KeyCounts *hot_key;
	const KeyCounts *placeholder; /* one that is hot on its side */
} JoinCounts;

/* The JoinCounts of each join of these flattened queries, with at most "top" keys each. */
extern List *count_joins(const List *levels, int top);

/* Phrases such as: key "7" gives 80% of the output.  The key must not be NULL. */
extern char *describe_hot_key(const JoinCounts *counts);
extern char *describe_placeholder(const JoinCounts *counts);

/* The side on which the key has more rows. */
extern Side heavier_side(const KeyCounts *key);

extern const char *side_name(Side side);

#endif /* SKEWJOIN_JOIN_COUNTS_H */
