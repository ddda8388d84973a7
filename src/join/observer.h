/*
 * observer.h
 *		Measures a join's skew for EXPLAIN ANALYZE and the log.
 */
#ifndef SKEWJOIN_OBSERVER_H
#define SKEWJOIN_OBSERVER_H

#include "join/hot_keys.h"
#include "join/workbench.h"

typedef struct Observer Observer;

/* Shared: the rows that plain hash partitioning would give each partition. */
extern TeamRef observer_allocate(Team *team, int npartitions);

extern Observer *observer_create(Workbench *bench, const HotKeys *keys, TeamRef histogram,
								 int npartitions);

/* Count a batch.  This overwrites what the side's hasher holds. */
extern void observe_batch(Observer *observer, JoinSide side, const Batch *batch);

/* Count rows that have a NULL in their key, and that observe_batch will not see. */
extern void observe_nulls(Observer *observer, JoinSide side, int64 nrows);

/* Add this participant's counts to the team's.  Call once. */
extern void observer_publish(Observer *observer);

/* Report the team's counts so far, unless an earlier run had more rows. */
extern void observer_report(Observer *observer, JoinStrategy strategy, bool is_final);

#endif /* SKEWJOIN_OBSERVER_H */
