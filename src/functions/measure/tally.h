/*
 * tally.h
 *		Whether a key is hot, judged against the other keys.
 *
 * The partition ratio is no guide here: a dozen even keys can hash unevenly.
 */
#ifndef SKEWJOIN_TALLY_H
#define SKEWJOIN_TALLY_H

typedef struct Tally
{
	double rows;
	double keys; /* that have any rows */
} Tally;

static inline void
tally_add(Tally *tally, double rows)
{
	tally->rows += rows;
	tally->keys += rows > 0;
}

/* Has a key of this many rows "factor" times those of the others, beyond what chance gives? */
extern bool tally_stands_out(Tally tally, double rows, double factor);

/* Does it stand out, and hold enough of the whole to matter? */
extern bool tally_is_hot(Tally tally, double rows, double factor);

/* Such as "80%" */
extern char *tally_share_text(Tally tally, double rows);

/* A key for use in a sentence: quoted, on one line, and cut short.  NULL gives "NULL". */
extern char *key_in_prose(const char *key);

#endif /* SKEWJOIN_TALLY_H */
