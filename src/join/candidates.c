/*
 * candidates.c
 *		Which of a key's build rows a probe row need be compared with.
 *
 * A key that is hot on both sides has n x m pairs, of which a range condition
 * keeps few.  The first time that such a key is met, its rows are sorted, and
 * each probe row then finds its range by binary search.  Likewise a join that
 * only asks which build rows match need not look at those that already have.
 *
 * The whole condition is still applied to every candidate, so all that matters
 * here is never to leave out a row that could match.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/candidates.h"

/* With fewer rows than this, it is quicker to try them all. */
#define MIN_KEY_ROWS 12

typedef struct KeyState
{
	uint32 count;	/* rows still listed */
	uint32 offered; /* candidates since marked rows were last removed */
	bool is_listed;
	bool has_limits;
} KeyState;

struct Candidates
{
	const JoinProgram *program;
	const JoinTable *table;
	Output *output;
	MemoryContext context;
	Batch *probe; /* the probe batch, as joined rows */

	KeyState *keys;
	uint32 *order; /* a key's rows take the same positions as they have numbers */

	/*
	 * Two entries for each row; see key_limits.  A lower bound's limit is the
	 * largest value up to that position, and an upper bound's the smallest from
	 * it on, so both ascend whichever expression the rows were sorted by.
	 */
	int64 *limits;
};

/* Sorted in the space where the limits then go. */
typedef struct SortItem
{
	int64 value;
	int64 row;
} SortItem;

#define ST_SORT sort_items
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE(a, b) (((a)->value > (b)->value) - ((a)->value < (b)->value))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

Size
candidates_row_size(const JoinSpec *spec)
{
	if (spec->nbounds > 0)
		return sizeof(KeyState) + sizeof(uint32) + sizeof(SortItem);
	if (spec->condition != NIL && (spec->outputs & OUTPUT_BUILD_ROWS) != 0)
		return sizeof(KeyState) + sizeof(uint32);
	return 0;
}

Candidates *
candidates_create(const JoinProgram *program, const JoinTable *table, Output *output)
{
	const JoinSpec *spec = program->spec;
	Candidates *candidates = palloc0(sizeof(Candidates));

	candidates->program = program;
	candidates->table = table;
	candidates->output = output;
	candidates->context =
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin candidates", ALLOCSET_SMALL_SIZES);
	candidates->probe = batch_create(joined_column(spec, spec->inputs[BUILD].ncolumns));
	return candidates;
}

void
candidates_forget(Candidates *candidates)
{
	MemoryContextReset(candidates->context);
	candidates->keys = NULL;
	candidates->order = NULL;
	candidates->limits = NULL;
}

const uint32 *
candidates_order(const Candidates *candidates)
{
	return candidates->order;
}

static void
allocate_lists(Candidates *candidates)
{
	const JoinTable *table = candidates->table;
	Size nslots = (Size) table->nrows + 1;

	candidates->keys =
		MemoryContextAllocExtended(candidates->context, sizeof(KeyState) * (table->nkeys + 1),
								   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	candidates->order = MemoryContextAllocHuge(candidates->context, sizeof(uint32) * nslots);
	for (uint32 row = 0; row < nslots; row++)
		candidates->order[row] = row;
	if (candidates->program->spec->nbounds > 0)
		candidates->limits = MemoryContextAllocHuge(candidates->context, sizeof(SortItem) * nslots);
}

static inline int64 *
key_limits(const Candidates *candidates, uint32 key, int bound)
{
	uint32 first = table_first_row(candidates->table, key);
	uint32 end = table_end_row(candidates->table, key);

	return candidates->limits + 2 * (Size) first + (Size) bound * (end - first);
}

/* A NULL becomes the value that loosens the limits least.  Fails rather than raise an error. */
static bool
evaluate_bound(Candidates *candidates, int bound, const uint32 *rows, uint32 nrows, int64 *values,
			   Size stride)
{
	const JoinProgram *program = candidates->program;
	int64 never = program->spec->bounds[bound].is_upper ? PG_INT64_MAX : PG_INT64_MIN;

	for (uint32 done = 0; done < nrows; done += BATCH_ROWS)
	{
		RowList list = {.nrows = (int) Min(nrows - done, BATCH_ROWS),
						.table = candidates->table,
						.table_rows = rows + done};
		Batch *batch = output_fetch(candidates->output, &list, program->bound_columns);
		Vector result;

		CHECK_FOR_INTERRUPTS();
		if (!batch_expr_try(program->bounds[bound][BUILD], batch, all_rows, list.nrows, &result))
			return false;
		for (int i = 0; i < list.nrows; i++)
			values[(done + i) * stride] =
				vector_is_null(result, i) ? never : (int64) result.values[i];
	}
	return true;
}

static bool
sort_key(Candidates *candidates, uint32 key, uint32 *rows, uint32 nrows)
{
	const JoinSpec *spec = candidates->program->spec;
	int64 *space = key_limits(candidates, key, 0);
	SortItem *items = (SortItem *) space;

	if (!evaluate_bound(candidates, 0, rows, nrows, space, sizeof(SortItem) / sizeof(int64)))
		return false;
	for (uint32 i = 0; i < nrows; i++)
		items[i].row = rows[i];
	sort_items(items, nrows);
	for (uint32 i = 0; i < nrows; i++)
		rows[i] = (uint32) items[i].row;

	for (int bound = 0; bound < spec->nbounds; bound++)
	{
		int64 *limits = key_limits(candidates, key, bound);

		if (!evaluate_bound(candidates, bound, rows, nrows, limits, 1))
			return false;
		for (uint32 i = 1; i < nrows; i++)
		{
			if (spec->bounds[bound].is_upper)
				limits[nrows - i - 1] = Min(limits[nrows - i - 1], limits[nrows - i]);
			else
				limits[i] = Max(limits[i], limits[i - 1]);
		}
	}
	return true;
}

static void
remove_marked_rows(Candidates *candidates, uint32 key, uint32 *rows, const bool *marks)
{
	KeyState *state = &candidates->keys[key];
	int nbounds = state->has_limits ? candidates->program->spec->nbounds : 0;
	uint32 kept = 0;

	for (uint32 i = 0; i < state->count; i++)
	{
		if (marks[rows[i]])
			continue;
		for (int bound = 0; bound < nbounds; bound++)
			key_limits(candidates, key, bound)[kept] = key_limits(candidates, key, bound)[i];
		rows[kept++] = rows[i];
	}
	state->count = kept;
	state->offered = 0;
}

/* Bring a key's list up to date.  No cursor may be in it. */
static void
prepare_key(Candidates *candidates, uint32 key, uint32 first, uint32 end, const bool *marks)
{
	KeyState *state = &candidates->keys[key];
	uint32 *rows = candidates->order + first;

	if (!state->is_listed)
	{
		state->is_listed = true;
		state->count = end - first;
		state->has_limits =
			candidates->limits != NULL && sort_key(candidates, key, rows, end - first);
	}
	else if (marks != NULL && state->offered >= state->count)
		remove_marked_rows(candidates, key, rows, marks);
}

/* How many of the ascending limits are below the value, or if "or_equal", not above it. */
static pg_attribute_always_inline uint32
count_below(const int64 *limits, uint32 count, int64 value, bool or_equal)
{
	const int64 *low = limits;

	if (count == 0)
		return 0;
	while (count > 1)
	{
		uint32 half = count / 2;

		low += (or_equal ? low[half] <= value : low[half] < value) ? half : 0;
		count -= half;
	}
	return (low - limits) + (or_equal ? *low <= value : *low < value);
}

static void
apply_bound(Candidates *candidates, int bound, const uint32 *keys, const int *chosen,
			const RowIndex *rows, int count, Cursors *cursors)
{
	const JoinProgram *program = candidates->program;
	bool is_upper = program->spec->bounds[bound].is_upper;
	Vector values;

	if (!batch_expr_try(program->bounds[bound][PROBE], candidates->probe, rows, count, &values))
		return;
	for (int i = 0; i < count; i++)
	{
		uint32 key = keys[rows[i]];
		const KeyState *state = &candidates->keys[key];
		const int64 *limits = key_limits(candidates, key, bound);
		int64 value = (int64) values.values[rows[i]];
		uint32 first = table_first_row(candidates->table, key);
		uint32 next = cursors->next[chosen[i]];
		uint32 end = cursors->end[chosen[i]];
		uint32 position;

		if (!state->has_limits)
			continue;
		if (vector_is_null(values, rows[i]))
			end = next;
		else if (is_upper)
		{
			position = first + count_below(limits, state->count, value, true);
			end = Min(end, Max(position, next));
		}
		else
		{
			position = first + count_below(limits, state->count, value, false);
			next = Max(next, Min(position, end));
		}
		cursors->next[chosen[i]] = next;
		cursors->end[chosen[i]] = end;
	}
}

void
candidates_narrow(Candidates *candidates, const Batch *probe, const uint32 *keys, const bool *marks,
				  Cursors *cursors)
{
	const JoinSpec *spec = candidates->program->spec;
	int chosen[BATCH_ROWS];
	RowIndex rows[BATCH_ROWS];
	int count = 0;

	if (spec->nbounds == 0 && marks == NULL)
		return;
	for (int i = 0; i < cursors->count; i++)
	{
		chosen[count] = i;
		rows[count] = cursors->rows[i];
		count += cursors->end[i] - cursors->next[i] >= MIN_KEY_ROWS;
	}
	if (count == 0)
		return;
	if (candidates->keys == NULL)
		allocate_lists(candidates);
	for (int i = 0; i < count; i++)
	{
		uint32 key = keys[rows[i]];

		prepare_key(candidates, key, cursors->next[chosen[i]], cursors->end[chosen[i]], marks);
		cursors->end[chosen[i]] = cursors->next[chosen[i]] + candidates->keys[key].count;
	}

	candidates->probe->nrows = probe->nrows;
	memcpy(candidates->probe->columns, probe->columns, sizeof(Vector) * probe->ncolumns);
	for (int bound = 0; bound < spec->nbounds; bound++)
		apply_bound(candidates, bound, keys, chosen, rows, count, cursors);

	for (int i = 0; marks != NULL && i < count; i++)
	{
		KeyState *state = &candidates->keys[keys[rows[i]]];
		uint32 offered = state->offered + cursors->end[chosen[i]] - cursors->next[chosen[i]];

		state->offered = Min(offered, state->count);
	}
}
