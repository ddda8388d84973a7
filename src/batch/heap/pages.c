/*
 * pages.c
 *		The visible tuples of a heap, a batch of pages at a time.
 *
 * Pages are claimed, pruned, locked and tested as a sequential scan would, on
 * that scan's own descriptor.  They stay pinned for the life of the batch, so
 * that by-reference values need no copying.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/guc.h"

#include "batch/heap/buffers.h"
#include "batch/heap/pages.h"

/* A page that is pinned when its turn in a ring comes again is replaced by one from outside. */
#define MAX_RING_PAGES 12

/* What a sample assumes of a table that has never been analyzed. */
#define DEFAULT_TUPLES_PER_PAGE 100

#define CACHE_LINE_SIZE 64

/* Into the second-level cache, which has room for more requests. */
#define prefetch_line(address) __builtin_prefetch(address, 0, 2)

struct PageReader
{
	BufferCursor cursor;
	int max_pins;
	Buffer current;
	int next_item;	 /* of the current page; not 0 if the latest batch ended there */
	Buffer upcoming; /* pinned a page early, to be on its way to the processor's cache */
};

/* Leave most buffers free even if every backend does as we do. */
static int
pin_limit(Relation relation)
{
	int limit = RelationUsesLocalBuffers(relation) ? num_temp_buffers / MAX_BATCH_PAGES
												   : NBuffers / MaxBackends / 4;

	return Max(Min(limit, MAX_BATCH_PAGES), 1);
}

/*
 * Most tuples were inserted by a transaction that is known to have committed,
 * and never deleted.  They are visible if that one is older than the snapshot,
 * or is the one that inserted the last such tuple to be found visible.
 */
static pg_attribute_always_inline bool
is_settled(HeapTupleHeader tuple)
{
	return (tuple->t_infomask & HEAP_XMIN_FROZEN) == HEAP_XMIN_COMMITTED &&
		   (tuple->t_infomask & (HEAP_XMAX_INVALID | HEAP_XMAX_LOCK_ONLY)) != 0;
}

/* A page being read, under a share lock. */
typedef struct PageVisit
{
	Relation relation;
	Snapshot snapshot;
	Buffer buffer;
	bool all_visible;
	bool serializable;
	TransactionId visible_xmin;
} PageVisit;

static pg_noinline bool
test_visibility(PageVisit *visit, OffsetNumber offset)
{
	Page page = BufferGetPage(visit->buffer);
	ItemId item = PageGetItemId(page, offset);
	HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
						   .t_tableOid = RelationGetRelid(visit->relation),
						   .t_data = (HeapTupleHeader) PageGetItem(page, item)};
	bool visible;

	ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(visit->buffer), offset);
	visible =
		visit->all_visible || HeapTupleSatisfiesVisibility(&tuple, visit->snapshot, visit->buffer);
	if (visit->serializable)
		HeapCheckForSerializableConflictOut(visible, visit->relation, &tuple, visit->buffer,
											visit->snapshot);
	if (visible && is_settled(tuple.t_data))
		visit->visible_xmin = HeapTupleHeaderGetRawXmin(tuple.t_data);
	return visible;
}

static pg_attribute_always_inline bool
is_visible(PageVisit *visit, HeapTupleHeader tuple, OffsetNumber offset)
{
	TransactionId xmin = HeapTupleHeaderGetRawXmin(tuple);

	if (likely(!visit->serializable && is_settled(tuple) &&
			   (xmin == visit->visible_xmin || (int32) (xmin - visit->snapshot->xmin) < 0)))
		return true;
	return test_visibility(visit, offset);
}

/*
 * Tuples lie from the end of a page backward, an order that processors prefetch
 * badly.  So the upcoming page is fetched forward meanwhile, a little at each
 * tuple: a burst of prefetches would mostly be dropped.
 */
static pg_attribute_always_inline void
add_tuples(PageVisit *visit, bool must_test, Size first, Size end, const char *upcoming,
		   PinnedTuples *into)
{
	Page page = BufferGetPage(visit->buffer);
	Size stride = BLCKSZ / (PageGetMaxOffsetNumber(page) + (Size) 1);
	Size count = into->ntuples;
	int min_natts = into->min_natts;

	upcoming += first * stride;
	for (Size i = first; i < end; i++, upcoming += stride)
	{
		ItemIdData item = ((PageHeader) page)->pd_linp[i];
		HeapTupleHeader tuple = (HeapTupleHeader) (page + ItemIdGetOffset(&item));

		prefetch_line(upcoming);
		for (Size ahead = CACHE_LINE_SIZE; ahead < stride; ahead += CACHE_LINE_SIZE)
			prefetch_line(upcoming + ahead);
		if (unlikely(!ItemIdIsNormal(&item)) ||
			(must_test && !is_visible(visit, tuple, FirstOffsetNumber + i)))
			continue;
		min_natts &= tuple->t_infomask2;
		into->headers[count] = (const char *) tuple;
		into->data[count] = (const char *) tuple + tuple->t_hoff;
		into->present[count++] = null_bitmap_byte((const char *) tuple, 0);
	}
	into->ntuples = (int) count;
	into->min_natts = min_natts;
}

/*
 * Add the page's tuples from line pointer *next_item on, for as long as there
 * is room, and advance it.  Returns the number of line pointers on the page.
 */
static int
add_page(Relation relation, Snapshot snapshot, Buffer buffer, int *next_item, Buffer upcoming,
		 PinnedTuples *into)
{
	Page page = BufferGetPage(buffer);
	const char *upcoming_page = BufferIsValid(upcoming) ? BufferGetPage(upcoming) : page;
	PageVisit visit = {relation, snapshot, buffer, .visible_xmin = FrozenTransactionId};
	int first = *next_item;
	int nitems;

	CHECK_FOR_INTERRUPTS();
	if (first == 0)
		heap_page_prune_opt(relation, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	TestForOldSnapshot(snapshot, relation, page);
	nitems = PageGetMaxOffsetNumber(page);
	*next_item = Min(nitems, first + BATCH_ROWS - into->ntuples);

	/* On a standby, the page's flag may be ahead of the snapshot. */
	visit.all_visible = PageIsAllVisible(page) && !snapshot->takenDuringRecovery;
	visit.serializable = CheckForSerializableConflictOutNeeded(relation, snapshot);
	if (visit.all_visible && !visit.serializable)
		add_tuples(&visit, false, first, *next_item, upcoming_page, into);
	else
		add_tuples(&visit, true, first, *next_item, upcoming_page, into);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return nitems;
}

void
pages_unpin(PinnedTuples *pinned)
{
	while (pinned->npins > 0)
		ReleaseBuffer(pinned->pins[--pinned->npins]);
	pinned->ntuples = 0;
	pinned->min_natts = HEAP_NATTS_MASK;
}

static void
turn_page(PageReader *reader)
{
	reader->current = reader->upcoming;
	reader->next_item = 0;
	if (BufferIsValid(reader->current))
		reader->upcoming = buffers_next(&reader->cursor);
}

PageReader *
pages_begin(TableScanDesc scan)
{
	PageReader *reader = palloc(sizeof(PageReader));
	HeapScanDesc heap_scan = (HeapScanDesc) scan;

	reader->max_pins =
		Min(pin_limit(scan->rs_rd), heap_scan->rs_strategy ? MAX_RING_PAGES : MAX_BATCH_PAGES);
	buffers_begin(&reader->cursor, heap_scan);
	reader->upcoming = buffers_next(&reader->cursor);
	turn_page(reader);
	return reader;
}

void
pages_end(PageReader *reader)
{
	if (BufferIsValid(reader->current))
		ReleaseBuffer(reader->current);
	if (BufferIsValid(reader->upcoming))
		ReleaseBuffer(reader->upcoming);
	buffers_end(&reader->cursor);
	pfree(reader);
}

bool
pages_read(PageReader *reader, PinnedTuples *into)
{
	TableScanDesc scan = &reader->cursor.scan->rs_base;

	while (into->ntuples < BATCH_ROWS && into->npins < reader->max_pins &&
		   BufferIsValid(reader->current))
	{
		Buffer buffer = reader->current;
		int ntuples_before = into->ntuples;
		int nitems = add_page(scan->rs_rd, scan->rs_snapshot, buffer, &reader->next_item,
							  reader->upcoming, into);

		if (reader->next_item == nitems)
			turn_page(reader);
		else
			IncrBufferRefCount(buffer);
		if (into->ntuples > ntuples_before)
			into->pins[into->npins++] = buffer;
		else
			ReleaseBuffer(buffer);
	}

	if (pgstat_should_count_relation(scan->rs_rd))
		pgstat_tuples_returned(scan->rs_rd) += into->ntuples;
	return into->ntuples > 0;
}

/* As many pages as are likely to fill a batch. */
static int
pages_per_step(Relation relation)
{
	Form_pg_class class = relation->rd_rel;
	double tuples_per_page = class->relpages > 0 && class->reltuples > 0
								 ? class->reltuples / (double) class->relpages
								 : DEFAULT_TUPLES_PER_PAGE;

	return (int) Max(Min(BATCH_ROWS / tuples_per_page, pin_limit(relation)), 1);
}

double
pages_sample(Relation relation, Snapshot snapshot, int step, int nsteps, PinnedTuples *into)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(relation);
	uint64 nstripes = Min((uint64) pages_per_step(relation) * nsteps, nblocks);
	double nread = 0;

	/* The steps take turns at equal stripes of the relation, and read the middle of each. */
	for (uint64 stripe = step; stripe < nstripes && into->ntuples < BATCH_ROWS; stripe += nsteps)
	{
		BlockNumber block = (2 * stripe + 1) * nblocks / (2 * nstripes);
		Buffer buffer = ReadBuffer(relation, block);
		int nitems_read = 0;
		int nitems;

		into->pins[into->npins++] = buffer;
		nitems = add_page(relation, snapshot, buffer, &nitems_read, InvalidBuffer, into);
		nread += nitems > 0 ? (double) nitems_read / nitems : 1;
	}
	return nblocks > 0 ? nread / nblocks : 1.0 / nsteps;
}
