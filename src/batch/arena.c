/*
 * arena.c
 *		Densely packed copies of by-reference values, freed all at once.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "batch/arena.h"

#define MIN_BLOCK_SIZE ((Size) 1024)
#define MAX_BLOCK_SIZE ((Size) 64 * 1024)

typedef struct ArenaBlock
{
	struct ArenaBlock *next;
	Size size; /* with this header */
} ArenaBlock;

void
arena_init(Arena *arena)
{
	*arena = (Arena){.context = CurrentMemoryContext};
}

/* Blocks double, except that a large value gets one to measure, lest half of it go unused. */
static Size
next_block_size(const Arena *arena, Size needed)
{
	Size usual = Min(Max(arena->size, MIN_BLOCK_SIZE), MAX_BLOCK_SIZE);

	return needed > usual / 4 ? needed + MIN_BLOCK_SIZE : usual;
}

/* Make at least "size" bytes available at arena->next. */
void
arena_grow(Arena *arena, Size size)
{
	Size needed = sizeof(ArenaBlock) + size;
	ArenaBlock *block = arena->spare_blocks;

	if (block != NULL)
	{
		arena->spare_blocks = block->next;
		if (block->size < needed)
		{
			pfree(block);
			block = NULL;
		}
	}
	if (block == NULL)
	{
		Size block_size = next_block_size(arena, needed);

		block = MemoryContextAllocHuge(arena->context, block_size);
		block->size = block_size;
	}
	block->next = arena->used_blocks;
	arena->used_blocks = block;
	arena->size += block->size;
	arena->next = (char *) (block + 1);
	arena->end = (char *) block + block->size;
}

void
arena_reset(Arena *arena)
{
	while (arena->used_blocks != NULL)
	{
		ArenaBlock *block = arena->used_blocks;

		arena->used_blocks = block->next;
		if (block->size > MAX_BLOCK_SIZE)
			pfree(block);
		else
		{
			block->next = arena->spare_blocks;
			arena->spare_blocks = block;
		}
	}
	arena->next = arena->end = NULL;
	arena->size = 0;
}

void
arena_free(Arena *arena)
{
	arena_reset(arena);
	while (arena->spare_blocks != NULL)
	{
		ArenaBlock *block = arena->spare_blocks;

		arena->spare_blocks = block->next;
		pfree(block);
	}
}
