/*
 * hot_keys.h
 *		Find the join keys that deserve special treatment, from samples of their hashes.
 */
#ifndef SKEWJOIN_HOT_KEYS_H
#define SKEWJOIN_HOT_KEYS_H

#include "batch/keyset.h"
#include "batch/store.h"
#include "join/report.h"

/* The memory that hot_keys_choose takes for each sampled row. */
#define SAMPLE_ROW_SIZE 48

typedef struct Sample
{
	Store *hashes;	   /* one partition of one column */
	double input_rows; /* an estimate for the whole input */
} Sample;

typedef struct HotKey
{
	uint64 hash;
	double rows[2]; /* estimates, by JoinSide */
} HotKey;

/* Shared, and read-only once chosen. */
typedef struct HotKeys
{
	/* Those that would overload a partition.  Each may get one of its own. */
	int nhot;
	HotKey hot[MAX_HOT_KEYS];

	/* Those that merely recur among the probe rows, and are worth keeping resident together. */
	uint32 nwarm;
	TeamRef warm; /* their hashes */
} HotKeys;

typedef struct HotKeyLimits
{
	double partition_rows; /* build rows that one partition should have at most */
	double warm_rows;	   /* build rows that may stay resident; 0 for no warm keys */
} HotKeyLimits;

extern void hot_keys_choose(HotKeys *keys, Team *team, const Sample samples[2],
							HotKeyLimits limits);

/* Take the keys that the user listed: each a List of Consts.  The hasher is KEY_FOR_PROBE. */
extern void hot_keys_take(HotKeys *keys, List *values, KeyHasher *hasher);

/* A set of hashes in which hot key i has id i + 1, and any warm keys have the ids after those. */
extern KeySet *hot_keys_set(const HotKeys *keys, Team *team, bool with_warm);

#endif /* SKEWJOIN_HOT_KEYS_H */
