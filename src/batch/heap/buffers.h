/*
 * buffers.h
 *		Claim and pin the pages of a sequential scan, in turn.
 */
#ifndef SKEWJOIN_BUFFERS_H
#define SKEWJOIN_BUFFERS_H

#include "access/heapam.h"

#include "batch/heap/footprint.h"
#include "compat.h"

typedef struct BufferCursor
{
	HeapScanDesc scan;
	ParallelBlockTableScanWorkerData parallel_claim;
	BlockNumber serial_claimed;
	Buffer latest;
	int direction;		/* 1 or -1: the way that buffer numbers have been going */
	ReadStream *stream; /* NULL while every page has been found in memory */
	MemoryContext context;
	Footprint footprint;
} BufferCursor;

/* Takes over a scan that has not begun, or this process's share of a parallel one. */
extern void buffers_begin(BufferCursor *cursor, HeapScanDesc scan);
extern void buffers_end(BufferCursor *cursor);

/* The caller owns the pin.  Not to be called again after InvalidBuffer. */
extern Buffer buffers_next(BufferCursor *cursor);

#endif /* SKEWJOIN_BUFFERS_H */
