/*
 * footprint.c
 *		The shared buffers that a worker has mapped by scanning them.
 *
 * The kernel undoes a worker's mappings when it exits, and the leader waits
 * for that: a tenth of a large query, with one processor idle.  It is cheaper
 * to undo them as the scan goes, while the kernel's own records of the pages are
 * still in the cache.  The mapping is a shared one, so its contents stay.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/parallel.h"
#include "storage/bufmgr.h"

#include "batch/heap/footprint.h"

#define BUFFERS_PER_ROUND 512

/* Among scattered buffers, the kernel maps neighbours that the scan has yet to reach. */
#define WIDEST_SPAN (32 * BUFFERS_PER_ROUND)

/* A multiple of any ordinary page size.  Huge pages cost nothing to unmap, and are refused. */
#define UNMAP_ALIGNMENT 65536

static void
unmap_buffers(Buffer lowest, Buffer highest)
{
#ifdef __linux__
	char *start = (char *) TYPEALIGN(UNMAP_ALIGNMENT, BufferGetBlock(lowest));
	char *end = (char *) TYPEALIGN_DOWN(UNMAP_ALIGNMENT, BufferGetBlock(highest));

	if (start < end)
		(void) madvise(start, end - start, MADV_DONTNEED);
#endif
}

void
footprint_drop(Footprint *footprint)
{
	if (footprint->nbuffers > 0 && footprint->highest - footprint->lowest <= WIDEST_SPAN)
		unmap_buffers(footprint->lowest, footprint->highest);
	footprint->nbuffers = 0;
}

void
footprint_add(Footprint *footprint, Buffer buffer)
{
	if (!IsParallelWorker() || buffer <= InvalidBuffer)
		return;
	if (footprint->nbuffers == BUFFERS_PER_ROUND)
		footprint_drop(footprint);
	if (footprint->nbuffers++ == 0)
		footprint->lowest = footprint->highest = buffer;
	footprint->lowest = Min(footprint->lowest, buffer);
	footprint->highest = Max(footprint->highest, buffer);
}
