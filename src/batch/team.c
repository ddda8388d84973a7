/*
 * team.c
 *		The processes that run one plan node, and the space that they share.
 *
 * Each participant has at most one temporary file, which it appends to and
 * keeps open, so that temp_file_limit counts all of it.  The files are read in
 * blocks of our own sizes, which a BufFile would only copy once more.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "commands/tablespace.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "batch/team.h"

#define MIN_MEMORY_BUDGET ((Size) 512 * 1024)
#define MIN_CHUNK_SIZE ((Size) 4 * 1024)
#define MAX_CHUNK_SIZE ((Size) 256 * 1024)

/* Set in a reference that is a file offset.  Neither an address nor a dsa_pointer has it. */
#define ON_DISK (UINT64CONST(1) << 63)

Size
memory_budget(void)
{
	return Max(get_hash_memory_limit(), MIN_MEMORY_BUDGET);
}

void
team_shared_init(TeamShared *shared, int size, dsm_segment *segment)
{
	shared->size = size;
	shared->segment = dsm_segment_handle(segment);
	shared->root = 0;
	SharedFileSetInit(&shared->files, segment);
	LWLockInitialize(&shared->lock, LWTRANCHE_PARALLEL_HASH_JOIN);
	pg_atomic_init_u64(&shared->allocations, 0);
}

static Team *
team_create(TeamShared *shared, dsa_area *area, int self)
{
	Team *team = palloc0(sizeof(Team));

	team->size = shared->size;
	team->self = self;
	team->context = CurrentMemoryContext;
	team->shared = shared;
	team->area = area;
	team->files = palloc0(sizeof(File) * team->size);
	return team;
}

Team *
team_join(TeamShared *shared, dsa_area *area)
{
	return team_create(shared, area, ParallelWorkerNumber + 1);
}

Team *
team_create_solo(void)
{
	TeamShared *shared = palloc(sizeof(TeamShared));

	shared->size = 1;
	shared->root = 0;
	return team_create(shared, NULL, 0);
}

void
team_leave(Team *team)
{
	for (int i = 0; i < team->size; i++)
	{
		if (team->files[i] > 0)
			FileClose(team->files[i]);
		team->files[i] = 0;
	}
}

void
team_reset(TeamShared *shared, dsa_area *area)
{
	dsa_pointer allocation = pg_atomic_exchange_u64(&shared->allocations, 0);

	while (allocation != 0)
	{
		dsa_pointer next = *(dsa_pointer *) dsa_get_address(area, allocation);

		dsa_free(area, allocation);
		allocation = next;
	}
	shared->root = 0;
	SharedFileSetDeleteAll(&shared->files);
}

void
team_measure_memory(Team *team)
{
	Size in_use = MemoryContextMemAllocated(team->context, true) + team->memory_used;

	team->peak_memory = Max(team->peak_memory, in_use);
}

void
team_lock(Team *team)
{
	if (team->area != NULL)
		LWLockAcquire(&team->shared->lock, LW_EXCLUSIVE);
}

void
team_unlock(Team *team)
{
	if (team->area != NULL)
		LWLockRelease(&team->shared->lock);
}

static TeamRef
allocate(Team *team, Size size)
{
	dsa_pointer allocation;

	if (team->area == NULL)
		return (TeamRef) MemoryContextAllocHuge(team->context, size);

	/* The first word links it into the list that team_reset frees. */
	allocation = dsa_allocate_extended(team->area, sizeof(dsa_pointer) + size, DSA_ALLOC_HUGE);
	*(dsa_pointer *) dsa_get_address(team->area, allocation) =
		pg_atomic_exchange_u64(&team->shared->allocations, allocation);
	team->memory_used += size;
	return allocation + sizeof(dsa_pointer);
}

TeamRef
team_alloc(Team *team, Size size)
{
	TeamRef ref = allocate(team, size);

	memset(team_address(team, ref), 0, size);
	return ref;
}

void *
team_address(Team *team, TeamRef ref)
{
	return team->area != NULL ? dsa_get_address(team->area, ref) : DatumGetPointer(ref);
}

void *
team_root(Team *team, Size size, void (*init)(void *root, void *arg), void *arg)
{
	TeamRef root;

	team_lock(team);
	root = team->shared->root;
	if (root == 0)
	{
		root = team_alloc(team, size);
		init(team_address(team, root), arg);
		team->shared->root = root;
	}
	team_unlock(team);
	return team_address(team, root);
}

static File
open_file(Team *team, int participant, bool create)
{
	FileSet *set = &team->shared->files.fs;
	char name[16];

	if (team->area == NULL)
	{
		PrepareTempTablespaces();
		return OpenTemporaryFile(false);
	}
	snprintf(name, sizeof(name), "%d", participant);
	if (!create)
	{
		File file = FileSetOpen(set, name, O_RDONLY);

		if (file <= 0)
			ereport(ERROR, (errcode_for_file_access(),
							errmsg("could not open temporary file of participant %s: %m", name)));
		return file;
	}

	/* If the leader fails first, the last worker to detach removes the files. */
	if (IsParallelWorker())
		SharedFileSetAttach(&team->shared->files, dsm_find_mapping(team->shared->segment));
	return FileSetCreate(set, name);
}

static instr_time
start_io_clock(void)
{
	instr_time now;

	INSTR_TIME_SET_ZERO(now);
	if (track_io_timing)
		INSTR_TIME_SET_CURRENT(now);
	return now;
}

/* Count I/O as EXPLAIN and pg_stat_statements expect, in pages crossed. */
static void
count_io(int64 *pages, instr_time *total_time, instr_time start, uint64 offset, Size size)
{
	instr_time end = start_io_clock();

	*pages += (int64) ((offset + size + BLCKSZ - 1) / BLCKSZ - (offset + BLCKSZ - 1) / BLCKSZ);
	INSTR_TIME_ACCUM_DIFF(*total_time, end, start);
}

static void
write_pending_blocks(Team *team)
{
	File *file = &team->files[team->self];
	instr_time start = start_io_clock();
	int size = (int) team->write_pending;

	if (size == 0)
		return;
	if (*file == 0)
		*file = open_file(team, team->self, true);
	if (FileWrite(*file, team->write_buffer, size, (off_t) team->file_end,
				  WAIT_EVENT_BUFFILE_WRITE) != size)
	{
		if (errno == 0)
			errno = ENOSPC;
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not write to file \"%s\": %m", FilePathName(*file))));
	}
	count_io(&pgBufferUsage.temp_blks_written, &pgBufferUsage.temp_blk_write_time, start,
			 team->file_end, size);
	team->file_end += size;
	team->disk_used += size;
	team->write_pending = 0;
}

void
team_publish_blocks(Team *team)
{
	write_pending_blocks(team);
	if (team->write_buffer != NULL)
		pfree(team->write_buffer);
	team->write_buffer = NULL;
	team->write_buffer_size = 0;
}

static char *
new_disk_block(Team *team, Size size, TeamRef *ref)
{
	if (size > team->write_buffer_size)
	{
		team_publish_blocks(team);
		team->write_buffer_size = Max(size, Min(memory_budget() / 32, MAX_CHUNK_SIZE));
		team->write_buffer = MemoryContextAlloc(team->context, team->write_buffer_size);
	}
	else if (team->write_pending + size > team->write_buffer_size)
		write_pending_blocks(team);
	*ref = ON_DISK | (team->file_end + team->write_pending);
	team->write_pending += size;
	return team->write_buffer + team->write_pending - size;
}

char *
team_new_block(Team *team, Size size, TeamRef *ref)
{
	size = MAXALIGN(size);
	if (size > team->chunk_free)
	{
		Size chunk_size = Min(Max(team->block_memory, MIN_CHUNK_SIZE), MAX_CHUNK_SIZE);

		if (team->block_memory + size > team->block_quota)
			return new_disk_block(team, size, ref);
		chunk_size = Min(Max(chunk_size, size), team->block_quota - team->block_memory);
		team->chunk = allocate(team, chunk_size);
		team->chunk_free = chunk_size;
		team->block_memory += chunk_size;
	}
	*ref = team->chunk;
	team->chunk += size;
	team->chunk_free -= size;
	return team_address(team, *ref);
}

bool
team_block_is_on_disk(TeamRef ref)
{
	return (ref & ON_DISK) != 0;
}

const char *
team_read_block(Team *team, int writer, TeamRef ref, Size size, char *buffer)
{
	File *file = &team->files[writer];
	uint64 offset = ref & ~ON_DISK;
	instr_time start;

	if (!team_block_is_on_disk(ref))
		return team_address(team, ref);
	if (*file == 0)
		*file = open_file(team, writer, false);
	start = start_io_clock();
	errno = EIO; /* for a short read */
	if (FileRead(*file, buffer, (int) size, (off_t) offset, WAIT_EVENT_BUFFILE_READ) != (int) size)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not read file \"%s\": %m", FilePathName(*file))));
	count_io(&pgBufferUsage.temp_blks_read, &pgBufferUsage.temp_blk_read_time, start, offset, size);
	return buffer;
}
