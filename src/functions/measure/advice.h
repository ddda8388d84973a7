/*
 * advice.h
 *		The rows of skewjoin.advise().
 */
#ifndef SKEWJOIN_ADVICE_H
#define SKEWJOIN_ADVICE_H

#include "functions/measure/join_counts.h"

#define FORCE_SQL "SET skewjoin.force = on;"

typedef struct Advice
{
	const char *fix;
	bool applies;
	const char *reason;
	const char *sql; /* or NULL; it never changes the query's answer */
} Advice;

static inline List *
advice_append(List *list, Advice advice)
{
	return lappend(list, memcpy(palloc(sizeof(Advice)), &advice, sizeof(Advice)));
}

/* Advice on each of the six fixes, best first, for a counted join.  NULL stands for no join. */
extern List *join_fixes(const JoinCounts *counts, bool plan_preaggregates);

#endif /* SKEWJOIN_ADVICE_H */
