/*
 * team.h
 *		The processes that run one plan node, and the space that they share.
 *
 * A serial node is a team of one whose "shared" space is ordinary memory, so
 * the code above this layer is the same for both.  Barriers, spinlocks and
 * atomics work in either.  Nothing is freed piecemeal: team_reset frees all.
 */
#ifndef SKEWJOIN_TEAM_H
#define SKEWJOIN_TEAM_H

#include "storage/lwlock.h"
#include "storage/sharedfileset.h"
#include "utils/dsa.h"

/* Names shared space, in every participant.  0 names nothing. */
typedef uint64 TeamRef;

/* Lives in the node's part of the parallel query's segment. */
typedef struct TeamShared
{
	int size;
	dsm_handle segment;
	SharedFileSet files;
	LWLock lock;
	TeamRef root;
	pg_atomic_uint64 allocations; /* head of the list of everything allocated */
} TeamShared;

typedef struct Team
{
	int size;			   /* participants planned; fewer may come, but self is below this */
	int self;			   /* 0 in the leader */
	MemoryContext context; /* where the team was made; holds all of the run's private memory */
	TeamShared *shared;
	dsa_area *area; /* NULL in a team of one */

	/* This participant's blocks stay in memory until they take this much. */
	Size block_quota;
	Size dictionary_quota; /* what it may still spend on dictionaries */
	Size memory_used;	   /* shared memory that this participant allocated */
	Size peak_memory;	   /* the most that team_measure_memory saw */
	uint64 disk_used;	   /* bytes that it wrote */

	/* Private to team.c */
	File *files; /* by participant */
	Size block_memory;
	TeamRef chunk;
	Size chunk_free;
	char *write_buffer;
	Size write_buffer_size;
	Size write_pending;
	uint64 file_end;
} Team;

extern void team_shared_init(TeamShared *shared, int size, dsm_segment *segment);

/* A Team serves one run. */
extern Team *team_join(TeamShared *shared, dsa_area *area);
extern Team *team_create_solo(void);

/* Close this participant's files.  Others can still read what it wrote. */
extern void team_leave(Team *team);

/* Free all shared space for a new run.  No other participant may be running. */
extern void team_reset(TeamShared *shared, dsa_area *area);

/* Note the private and shared memory now in use.  Call when it may be the most so far. */
extern void team_measure_memory(Team *team);

/* One lock for whatever the team shares.  Hold it briefly. */
extern void team_lock(Team *team);
extern void team_unlock(Team *team);

/* Zeroed shared memory. */
extern TeamRef team_alloc(Team *team, Size size);
extern void *team_address(Team *team, TeamRef ref);

/* The run's one well-known allocation; whoever asks first allocates it and calls "init". */
extern void *team_root(Team *team, Size size, void (*init)(void *root, void *arg), void *arg);

/*
 * Write-once blocks, in memory while the quota lasts and then in this
 * participant's one temporary file.  Fill a block before asking for the next.
 * Anyone may read it after the writer's team_publish_blocks.
 */
extern char *team_new_block(Team *team, Size size, TeamRef *ref);
extern void team_publish_blocks(Team *team);

/* Returns the block itself if it is in memory, and otherwise reads "size" bytes into "buffer". */
extern const char *team_read_block(Team *team, int writer, TeamRef ref, Size size, char *buffer);
extern bool team_block_is_on_disk(TeamRef ref);

/* What one participant of one node may use: work_mem x hash_mem_multiplier, above a floor. */
extern Size memory_budget(void);

#endif /* SKEWJOIN_TEAM_H */
