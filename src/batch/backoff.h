/*
 * backoff.h
 *		Rests a shortcut that has not paid, and tries it again ever less often.
 */
#ifndef SKEWJOIN_BACKOFF_H
#define SKEWJOIN_BACKOFF_H

#define LONGEST_PAUSE 63

/* Counts batches.  Starts zeroed. */
typedef struct Backoff
{
	int to_skip;
	int pause;
} Backoff;

/* Ask once for each batch. */
static inline bool
backoff_is_resting(Backoff *backoff)
{
	if (backoff->to_skip == 0)
		return false;
	backoff->to_skip--;
	return true;
}

/* Returns "has_paid". */
static inline bool
backoff_note(Backoff *backoff, bool has_paid)
{
	backoff->pause = has_paid ? 0 : Min(backoff->pause * 2 + 1, LONGEST_PAUSE);
	backoff->to_skip = backoff->pause;
	return has_paid;
}

#endif /* SKEWJOIN_BACKOFF_H */
