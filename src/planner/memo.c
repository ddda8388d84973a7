/*
 * memo.c
 *		Our own notes on the planner's structs, which have no field for them.
 *
 * A note is found by its subject's address.  It goes when the subject's memory
 * does, so neither an error nor the genetic optimiser, which frees and reuses
 * its relations, can leave a stale one.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "planner/memo.h"

typedef struct MemoEntry
{
	void *subject;
	void *memo;
	char status;
} MemoEntry;

#define SH_PREFIX memos
#define SH_ELEMENT_TYPE MemoEntry
#define SH_KEY_TYPE void *
#define SH_KEY subject
#define SH_HASH_KEY(table, key) murmurhash32((uint32) ((uintptr_t) (key) / MAXIMUM_ALIGNOF))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

#define INITIAL_MEMOS 64

static memos_hash *memos;

static void
forget_memo(void *subject)
{
	memos_delete(memos, subject);
}

void *
memo_find(void *subject)
{
	const MemoEntry *entry = memos != NULL ? memos_lookup(memos, subject) : NULL;

	return entry != NULL ? entry->memo : NULL;
}

void *
memo_get(void *subject, Size size)
{
	void *memo = memo_find(subject);
	MemoryContext context;
	MemoryContextCallback *on_reset;
	bool found;

	if (memo != NULL)
		return memo;
	if (memos == NULL)
		memos = memos_create(TopMemoryContext, INITIAL_MEMOS, NULL);

	context = GetMemoryChunkContext(subject);
	memo = MemoryContextAllocZero(context, size);
	on_reset = MemoryContextAlloc(context, sizeof(MemoryContextCallback));
	*on_reset = (MemoryContextCallback){.func = forget_memo, .arg = subject};
	MemoryContextRegisterResetCallback(context, on_reset);
	memos_insert(memos, subject, &found)->memo = memo;
	return memo;
}
