/*
 * ranks.c
 *		A set of integers that numbers them 1, 2, 3, ... in ascending order.
 *
 * It is a bitmap of their span, in which each word carries the number of
 * members before it.  At a bit and a half for each possible value, millions of
 * serial keys fit in the processor's cache, and nothing is hashed or compared.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/ranks.h"

#define WORD_BITS 64
#define CACHED_SPAN (1 << 22)

typedef struct RankWord
{
	uint64 bits;
	uint32 before;
} pg_attribute_packed() RankWord;

/* The bit after the span stays clear, and stands for all values outside it. */
Size
ranks_size(uint64 span)
{
	return sizeof(RankWord) * (span / WORD_BITS + 1);
}

void
ranks_release(Ranks *ranks)
{
	if (ranks->words != NULL)
		pfree(ranks->words);
	*ranks = (Ranks){0};
}

void
ranks_begin(Ranks *ranks, MemoryContext context, int64 min, uint64 span)
{
	if (span != ranks->span)
	{
		ranks_release(ranks);
		ranks->words = MemoryContextAllocHuge(context, ranks_size(span));
	}
	ranks->min = min;
	ranks->span = span;
	zero_interruptibly(ranks->words, ranks_size(span));
}

PER_PROCESSOR void
ranks_add(Ranks *ranks, const Datum *values, int nrows)
{
	RankWord *words = ranks->words;
	uint64 min = ranks->min;

	for (int i = 0; i < nrows; i++)
		words[(values[i] - min) / WORD_BITS].bits |= UINT64CONST(1)
													 << (values[i] - min) % WORD_BITS;
}

PER_PROCESSOR void
ranks_finish(Ranks *ranks)
{
	RankWord *words = ranks->words;
	Size nwords = ranks->span / WORD_BITS + 1;
	uint32 count = 0;

	for (Size i = 0; i < nwords; i++)
	{
		if (i % BATCH_ROWS == 0)
			CHECK_FOR_INTERRUPTS();
		words[i].before = count;
		count += __builtin_popcountll(words[i].bits);
	}
	ranks->count = count;
}

PER_PROCESSOR void
ranks_find(const Ranks *ranks, const Datum *values, int nrows, uint32 *restrict ids)
{
	const RankWord *words = ranks->words;
	uint64 min = ranks->min;
	uint64 span = ranks->span;
	uint64 positions[BATCH_ROWS];

	if (ranks->count == span)
	{
		for (int i = 0; i < nrows; i++)
			ids[i] = (uint32) (values[i] - min + 1) & -(uint32) (values[i] - min < span);
		return;
	}

	/* The loop that misses the cache does nothing else, so that many misses overlap. */
	for (int i = 0; i < nrows; i++)
		positions[i] = Min(values[i] - min, span);
	UNROLL
	for (int i = 0; span > CACHED_SPAN && i < nrows; i++)
		__builtin_prefetch(&words[positions[i] / WORD_BITS]);
	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		const RankWord *word = &words[positions[i] / WORD_BITS];
		uint64 up_to_value = word->bits << (~positions[i] % WORD_BITS);

		ids[i] = (word->before + __builtin_popcountll(up_to_value)) &
				 (uint32) ((int64) up_to_value >> 63);
	}
}
