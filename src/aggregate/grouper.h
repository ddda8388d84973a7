/*
 * grouper.h
 *		Any number of groups, from any number of participants, in bounded memory.
 */
#ifndef SKEWJOIN_GROUPER_H
#define SKEWJOIN_GROUPER_H

#include "aggregate/groups.h"
#include "batch/team.h"

typedef struct Grouper Grouper;

/* Consecutive groups whose states are complete. */
typedef struct GroupRange
{
	States *states;
	uint32 first;
	int count;
	const Vector *keys;
} GroupRange;

/*
 * "meeting" is a word of the team's space, zero at first, through which its
 * groupers find each other.
 */
extern Grouper *grouper_create(const Grouping *grouping, Team *team, pg_atomic_uint64 *meeting,
							   Size budget);

/*
 * Adding rows takes three steps: find their groups, update or merge into the
 * states under those ids, and say how many rows there were.  The keys must last until then.
 */
extern const uint32 *grouper_begin_rows(Grouper *grouper, const Vector *keys, int nrows);
extern States *grouper_states(const Grouper *grouper);
extern void grouper_end_rows(Grouper *grouper, int nrows);

/*
 * Do now what beginning this many rows would do to make room for them.  Groups
 * keep their ids for as long as this returns the same round, unless that is 0.
 */
extern uint64 grouper_make_room(Grouper *grouper, int nrows);

/* No more rows will come from this participant. */
extern void grouper_end_input(Grouper *grouper);

/* Once all have ended their input, each group goes to one of the participants that ask. */
extern bool grouper_next(Grouper *grouper, GroupRange *range);

/* Free its memory, after the clean-up that aggregates' own functions have asked for. */
extern void grouper_release(Grouper *grouper);

#endif /* SKEWJOIN_GROUPER_H */
