/*
 * pages.c
 *		The visible tuples of a heap, a batch of pages at a time.
 *
 * Pages are claimed, pruned, locked and tested as a sequential scan would, on
 * that scan's own descriptor.  They stay pinned for the life of the batch, so
 * that by-reference values need no copying.
 */
#include "postgres.h"

#include "access/syncscan.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/guc.h"

#include "batch/heap/pages.h"

/* A page that is pinned when its turn in a ring comes again is replaced by one from outside. */
#define MAX_RING_PAGES 12

/* What a sample assumes of a table that has never been analyzed. */
#define DEFAULT_TUPLES_PER_PAGE 100

#define CACHE_LINE_SIZE 64

struct PageReader
{
	HeapScanDesc scan;
	ReadStream *stream;
	ParallelBlockTableScanWorkerData claim;
	BlockNumber blocks_claimed; /* by a serial scan */
	int max_pins;
	Buffer upcoming; /* pinned a page early, to be on its way to the processor's cache */

	/* The tuples that the latest batch had no room for */
	Buffer surplus_pin;
	int nsurplus;
	const char *surplus[MaxHeapTuplesPerPage];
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

static int
test_tuples(Relation relation, Snapshot snapshot, Buffer buffer, bool all_visible,
			bool serializable, const char **tuples)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	BlockNumber block = BufferGetBlockNumber(buffer);
	TransactionId horizon = snapshot->xmin;
	TransactionId visible_xmin = FrozenTransactionId;
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(relation)};
	int ntuples = 0;

	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		HeapTupleHeader header;
		TransactionId xmin;
		bool visible;

		if (!ItemIdIsNormal(item))
			continue;
		header = (HeapTupleHeader) PageGetItem(page, item);
		xmin = HeapTupleHeaderGetRawXmin(header);
		tuples[ntuples] = (const char *) header;
		if (likely(!serializable && is_settled(header) &&
				   ((int32) (xmin - horizon) < 0 || xmin == visible_xmin)))
		{
			ntuples++;
			continue;
		}

		tuple.t_data = header;
		tuple.t_len = ItemIdGetLength(item);
		ItemPointerSet(&tuple.t_self, block, offset);
		visible = all_visible || HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer);
		if (serializable)
			HeapCheckForSerializableConflictOut(visible, relation, &tuple, buffer, snapshot);
		if (visible && is_settled(header))
			visible_xmin = xmin;
		ntuples += visible;
	}
	return ntuples;
}

static int
list_tuples(Page page, const char **tuples)
{
	const ItemIdData *items = ((PageHeader) page)->pd_linp;
	int nitems = PageGetMaxOffsetNumber(page);
	Size ntuples = 0;

	for (int i = 0; i < nitems; i++)
	{
		tuples[ntuples] = page + ItemIdGetOffset(&items[i]);
		ntuples += ItemIdIsNormal(&items[i]);
	}
	return (int) ntuples;
}

/* Takes over the pin.  Returns the number of tuples added. */
static int
add_page(Relation relation, Snapshot snapshot, Buffer buffer, PinnedTuples *into)
{
	Page page = BufferGetPage(buffer);
	const char **tuples = into->tuples + into->ntuples;
	bool serializable;
	bool all_visible;
	int ntuples;

	into->pins[into->npins++] = buffer;
	CHECK_FOR_INTERRUPTS();
	heap_page_prune_opt(relation, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	TestForOldSnapshot(snapshot, relation, page);

	/* On a standby, the page's flag may be ahead of the snapshot. */
	all_visible = PageIsAllVisible(page) && !snapshot->takenDuringRecovery;
	serializable = CheckForSerializableConflictOutNeeded(relation, snapshot);
	if (all_visible && !serializable)
		ntuples = list_tuples(page, tuples);
	else
		ntuples = test_tuples(relation, snapshot, buffer, all_visible, serializable, tuples);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	into->ntuples += ntuples;
	return ntuples;
}

void
pages_unpin(PinnedTuples *pinned)
{
	while (pinned->npins > 0)
		ReleaseBuffer(pinned->pins[--pinned->npins]);
	pinned->ntuples = 0;
}

static BlockNumber
claim_block(ReadStream *stream, void *arg, void *buffer_data)
{
	PageReader *reader = arg;
	HeapScanDesc scan = reader->scan;
	Relation relation = scan->rs_base.rs_rd;
	BlockNumber block;

	if (scan->rs_base.rs_parallel != NULL)
		return table_block_parallelscan_nextpage(
			relation, &reader->claim, (ParallelBlockTableScanDesc) scan->rs_base.rs_parallel);
	if (reader->blocks_claimed == scan->rs_nblocks)
		return InvalidBlockNumber;

	block = ((uint64) scan->rs_startblock + reader->blocks_claimed++) % scan->rs_nblocks;
	if (scan->rs_base.rs_flags & SO_ALLOW_SYNC)
		ss_report_location(relation, (block + 1) % scan->rs_nblocks);
	return block;
}

static void
pin_upcoming(PageReader *reader)
{
	const char *page;

	reader->upcoming = read_stream_next_buffer(reader->stream, NULL);
	if (!BufferIsValid(reader->upcoming))
		return;
	page = BufferGetPage(reader->upcoming);
	for (int offset = 0; offset < BLCKSZ; offset += CACHE_LINE_SIZE)
		__builtin_prefetch(page + offset);
}

PageReader *
pages_begin(TableScanDesc scan)
{
	PageReader *reader = palloc(sizeof(PageReader));
	BufferAccessStrategy ring = ((HeapScanDesc) scan)->rs_strategy;

	reader->scan = (HeapScanDesc) scan;
	reader->blocks_claimed = 0;
	reader->max_pins = Min(pin_limit(scan->rs_rd), ring ? MAX_RING_PAGES : MAX_BATCH_PAGES);
	reader->nsurplus = 0;
	if (scan->rs_parallel != NULL)
		table_block_parallelscan_startblock_init(scan->rs_rd, &reader->claim,
												 (ParallelBlockTableScanDesc) scan->rs_parallel);
	reader->stream = read_stream_begin_relation(READ_STREAM_SEQSCAN, ring, scan->rs_rd,
												MAIN_FORKNUM, claim_block, reader, 0);
	pin_upcoming(reader);
	return reader;
}

void
pages_end(PageReader *reader)
{
	if (reader->nsurplus > 0)
		ReleaseBuffer(reader->surplus_pin);
	if (BufferIsValid(reader->upcoming))
		ReleaseBuffer(reader->upcoming);
	read_stream_end(reader->stream);
	pfree(reader);
}

bool
pages_read(PageReader *reader, PinnedTuples *into)
{
	TableScanDesc scan = &reader->scan->rs_base;

	if (reader->nsurplus > 0)
	{
		memcpy(into->tuples, reader->surplus, sizeof(char *) * reader->nsurplus);
		into->ntuples = reader->nsurplus;
		into->pins[into->npins++] = reader->surplus_pin;
		reader->nsurplus = 0;
	}
	while (into->ntuples < BATCH_ROWS && into->npins < reader->max_pins &&
		   BufferIsValid(reader->upcoming))
	{
		Buffer buffer = reader->upcoming;

		pin_upcoming(reader);
		if (add_page(scan->rs_rd, scan->rs_snapshot, buffer, into) == 0)
			ReleaseBuffer(into->pins[--into->npins]);
	}
	if (into->ntuples > BATCH_ROWS)
	{
		reader->nsurplus = into->ntuples - BATCH_ROWS;
		memcpy(reader->surplus, into->tuples + BATCH_ROWS, sizeof(char *) * reader->nsurplus);
		reader->surplus_pin = into->pins[into->npins - 1];
		IncrBufferRefCount(reader->surplus_pin);
		into->ntuples = BATCH_ROWS;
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
	double pages_read = 0;

	/* The steps take turns at equal stripes of the relation, and read the middle of each. */
	for (uint64 stripe = step; stripe < nstripes && into->ntuples < BATCH_ROWS; stripe += nsteps)
	{
		BlockNumber block = (2 * stripe + 1) * nblocks / (2 * nstripes);
		int added = add_page(relation, snapshot, ReadBuffer(relation, block), into);

		pages_read += 1;
		if (into->ntuples > BATCH_ROWS)
		{
			pages_read -= (double) (into->ntuples - BATCH_ROWS) / added;
			into->ntuples = BATCH_ROWS;
		}
	}
	return nblocks > 0 ? pages_read / nblocks : 1.0 / nsteps;
}
