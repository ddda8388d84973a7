/*
 * pages.h
 *		The visible tuples of a heap, a batch of pages at a time.
 */
#ifndef SKEWJOIN_PAGES_H
#define SKEWJOIN_PAGES_H

#include "access/heapam.h"

#include "batch/batch.h"

#define MAX_BATCH_PAGES 32

/* Tuples, the pins that keep them in place, and what was cheap to note on the first visit. */
typedef struct PinnedTuples
{
	int ntuples;
	int npins;
	int min_natts; /* a lower bound; tuples lack the attributes that were added after them */
	Buffer pins[MAX_BATCH_PAGES];
	const char *headers[BATCH_ROWS];
	const char *data[BATCH_ROWS];
	uint8 present[BATCH_ROWS]; /* byte 0 of the null bitmap */
} PinnedTuples;

/* A byte of a tuple's null bitmap, or all ones if it has none.  It must have such attributes. */
static pg_attribute_always_inline uint8
null_bitmap_byte(const char *header, int index)
{
	const HeapTupleHeaderData *tuple = (const HeapTupleHeaderData *) header;

	StaticAssertStmt(HEAP_HASNULL == 1, "the flag must be the lowest bit");
	return tuple->t_bits[index] | ((tuple->t_infomask & HEAP_HASNULL) - 1);
}

typedef struct PageReader PageReader;

/* Takes over a scan that has not begun, or this process's share of a parallel one. */
extern PageReader *pages_begin(TableScanDesc scan);
extern void pages_end(PageReader *reader);

/* Fill an empty "into".  Returns false, with no tuples, at the end. */
extern bool pages_read(PageReader *reader, PinnedTuples *into);

/* The same for a step of Source's "sample".  Returns the share of the relation that was read. */
extern double pages_sample(Relation relation, Snapshot snapshot, int step, int nsteps,
						   PinnedTuples *into);

extern void pages_unpin(PinnedTuples *pinned);

#endif /* SKEWJOIN_PAGES_H */
