/*
 * pages.h
 *		The visible tuples of a heap, a batch of pages at a time.
 */
#ifndef SKEWJOIN_PAGES_H
#define SKEWJOIN_PAGES_H

#include "access/heapam.h"

#include "batch/batch.h"

#define MAX_BATCH_PAGES 32

/* Tuples, and the pins that keep them in place.  The last page may run over BATCH_ROWS. */
typedef struct PinnedTuples
{
	int ntuples;
	int npins;
	Buffer pins[MAX_BATCH_PAGES];
	const char *tuples[BATCH_ROWS + MaxHeapTuplesPerPage];
} PinnedTuples;

typedef struct PageReader PageReader;

/* Takes over a scan that has not begun, or this process's share of a parallel one. */
extern PageReader *pages_begin(TableScanDesc scan);
extern void pages_end(PageReader *reader);

/* Add up to BATCH_ROWS tuples to an empty "into".  Returns false, with none, at the end. */
extern bool pages_read(PageReader *reader, PinnedTuples *into);

/* The same for a step of Source's "sample".  Returns the share of the relation that was read. */
extern double pages_sample(Relation relation, Snapshot snapshot, int step, int nsteps,
						   PinnedTuples *into);

extern void pages_unpin(PinnedTuples *pinned);

#endif /* SKEWJOIN_PAGES_H */
