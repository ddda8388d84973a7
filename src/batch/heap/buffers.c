/*
 * buffers.c
 *		Claim and pin the pages of a sequential scan, in turn.
 *
 * Looking a page up in the buffer table costs several cache misses, which is as
 * much as reading its tuples.  But pages that were read in order mostly lie in
 * nearby buffers, so those are tried first.  Once a page turns out not to be in
 * memory, I/O is what counts, and a read stream takes over.
 */
#include "postgres.h"

#include "access/syncscan.h"
#include "executor/instrument.h"
#include "pgstat.h"
#include "storage/buf_internals.h"

#include "batch/heap/buffers.h"

/* Processes that read a table together leave its pages a few buffers apart. */
#define NEARBY_BUFFERS 8

/*
 * PostgreSQL deals out a table of under a gigabyte a few pages at a time.  The
 * kernel maps more than that at each fault, so every worker would map it all.
 */
#define PAGES_PER_CLAIM 256
#define FEWEST_CLAIMS 64 /* with fewer, it would not shrink them towards the end */

void
buffers_begin(BufferCursor *cursor, HeapScanDesc scan)
{
	ParallelBlockTableScanWorker claim = &cursor->parallel_claim;

	*cursor = (BufferCursor){.scan = scan, .context = CurrentMemoryContext};
	if (scan->rs_base.rs_parallel == NULL)
		return;
	table_block_parallelscan_startblock_init(
		scan->rs_base.rs_rd, claim, (ParallelBlockTableScanDesc) scan->rs_base.rs_parallel);
	claim->phsw_chunk_size =
		Max(claim->phsw_chunk_size, Min(scan->rs_nblocks / FEWEST_CLAIMS, PAGES_PER_CLAIM));
}

void
buffers_end(BufferCursor *cursor)
{
	footprint_drop(&cursor->footprint);
	if (cursor->stream != NULL)
		read_stream_end(cursor->stream);
}

static BlockNumber
claim_block(ReadStream *stream, void *arg, void *buffer_data)
{
	BufferCursor *cursor = arg;
	HeapScanDesc scan = cursor->scan;
	Relation relation = scan->rs_base.rs_rd;
	BlockNumber block;

	if (scan->rs_base.rs_parallel != NULL)
		return table_block_parallelscan_nextpage(
			relation, &cursor->parallel_claim,
			(ParallelBlockTableScanDesc) scan->rs_base.rs_parallel);
	if (cursor->serial_claimed == scan->rs_nblocks)
		return InvalidBlockNumber;

	block = ((uint64) scan->rs_startblock + cursor->serial_claimed++) % scan->rs_nblocks;
	if (scan->rs_base.rs_flags & SO_ALLOW_SYNC)
		ss_report_location(relation, (block + 1) % scan->rs_nblocks);
	return block;
}

/*
 * The descriptors are read without a lock, as a hint that ReadRecentBuffer
 * checks.  That does not count as a use of the page, so one that is due for
 * eviction is left to the ordinary way.
 */
static Buffer
pin_nearby(const BufferCursor *cursor, BlockNumber block)
{
	Relation relation = cursor->scan->rs_base.rs_rd;
	Buffer buffer = cursor->latest;

	/* This excludes local buffers too. */
	if (buffer <= NEARBY_BUFFERS || buffer > NBuffers - NEARBY_BUFFERS)
		return InvalidBuffer;
	__builtin_prefetch(GetBufferDescriptor(buffer - 1 + 3 * cursor->direction), 1);
	for (int i = 0; i < NEARBY_BUFFERS; i++)
	{
		BufferDesc *descriptor;

		buffer += cursor->direction;
		descriptor = GetBufferDescriptor(buffer - 1);
		if (descriptor->tag.blockNum == block &&
			BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u32(&descriptor->state)) > 0 &&
			ReadRecentBuffer(RelationGetLocator(relation), MAIN_FORKNUM, block, buffer))
		{
			pgstat_count_buffer_read(relation);
			pgstat_count_buffer_hit(relation);
			pgstat_count_io_hit(cursor->scan->rs_strategy);
			return buffer;
		}
	}
	return InvalidBuffer;
}

static Buffer
pin_by_lookup(BufferCursor *cursor, BlockNumber block)
{
	Relation relation = cursor->scan->rs_base.rs_rd;
	BufferAccessStrategy ring = cursor->scan->rs_strategy;
	int64 reads_before = pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read;
	Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL, ring);

	cursor->direction = buffer > cursor->latest ? 1 : -1;
	if (pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read > reads_before)
	{
		MemoryContext caller = MemoryContextSwitchTo(cursor->context);

		cursor->stream = read_stream_begin_relation(READ_STREAM_SEQSCAN, ring, relation,
													MAIN_FORKNUM, claim_block, cursor, 0);
		MemoryContextSwitchTo(caller);
	}
	return buffer;
}

Buffer
buffers_next(BufferCursor *cursor)
{
	BlockNumber block;
	Buffer buffer;

	if (cursor->stream != NULL)
		return read_stream_next_buffer(cursor->stream, NULL);
	block = claim_block(NULL, cursor, NULL);
	if (block == InvalidBlockNumber)
		return InvalidBuffer;
	buffer = pin_nearby(cursor, block);
	cursor->latest = BufferIsValid(buffer) ? buffer : pin_by_lookup(cursor, block);
	footprint_add(&cursor->footprint, cursor->latest);
	return cursor->latest;
}
