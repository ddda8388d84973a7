/*
 * arena.h
 *		Densely packed copies of by-reference values, freed all at once.
 */
#ifndef SKEWJOIN_ARENA_H
#define SKEWJOIN_ARENA_H

#include "batch/batch.h"

typedef struct Arena
{
	MemoryContext context;
	struct ArenaBlock *used_blocks;
	struct ArenaBlock *spare_blocks; /* kept by arena_reset, so that pages are touched once */
	char *next;
	char *end;
	Size size; /* of the blocks in use */
} Arena;

extern void arena_init(Arena *arena);
extern void arena_reset(Arena *arena);
extern void arena_free(Arena *arena);
extern void arena_grow(Arena *arena, Size size);

/* Aligned room for a value that the caller will write. */
static inline void *
arena_alloc(Arena *arena, Size size)
{
	char *room;

	if (unlikely(size + MAXIMUM_ALIGNOF > (Size) (arena->end - arena->next)))
		arena_grow(arena, size + MAXIMUM_ALIGNOF);
	room = (char *) MAXALIGN(arena->next);
	arena->next = room + size;
	return room;
}

/* The size of a by-reference value as it stands, toasted or not. */
static pg_attribute_always_inline Size
value_size(const char *value, int length)
{
	if (length == -1)
		return VARSIZE_ANY(value);
	return length > 0 ? (Size) length : strlen(value) + 1;
}

static pg_attribute_always_inline bool
value_must_align(const char *value, int length)
{
	return length != -1 || !VARATT_IS_1B(value);
}

/* memcpy for sizes that are mostly too small to be worth a call. */
static pg_attribute_always_inline void
copy_bytes(char *to, const char *from, Size size)
{
	if (size > 32)
		memcpy(to, from, size);
	else if (size >= 16)
	{
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	}
	else if (size >= 8)
	{
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	}
	else if (size >= 4)
	{
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	}
	else if (size > 0)
	{
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

/* Copy a by-reference value of a type with this typlen.  Vectors never hold expanded objects. */
static pg_attribute_always_inline Datum
arena_copy(Arena *arena, Datum datum, int length)
{
	const char *value = DatumGetPointer(datum);
	Size size = value_size(value, length);
	char *copy;

	if (unlikely(size + MAXIMUM_ALIGNOF > (Size) (arena->end - arena->next)))
		arena_grow(arena, size + MAXIMUM_ALIGNOF);
	copy = value_must_align(value, length) ? (char *) MAXALIGN(arena->next) : arena->next;
	copy_bytes(copy, value, size);
	arena->next = copy + size;
	return PointerGetDatum(copy);
}

#endif /* SKEWJOIN_ARENA_H */
