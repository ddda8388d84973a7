/*
 * probe.c
 *		The one probe loop: batches of probe rows against the loaded table.
 *
 * Every join type takes the same steps: find each row's key, list pairs a
 * batch at a time, apply the condition, and note who matched.  The type only
 * decides what is output, and which steps can be cut short.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "batch/selection.h"
#include "join/probe.h"

/* A join that only marks build rows stops to drop the marked ones after this many pairs. */
#define MARKING_WINDOW (32 * BATCH_ROWS)

Prober *
prober_create(const JoinProgram *program, KeyHasher *const hashers[2])
{
	const JoinSpec *spec = program->spec;
	Size candidate_size = candidates_row_size(spec);
	Size mark_size =
		(spec->outputs & OUTPUT_BUILD_ROWS) != 0 ? 2 * sizeof(bool) : 0; /* own, shared */
	Prober *prober = palloc(sizeof(Prober));

	prober->program = program;
	prober->hasher = hashers[PROBE];
	prober->table =
		table_create(spec, program->columns, hashers[BUILD], candidate_size + mark_size);
	prober->output = output_create(program);
	prober->candidates =
		candidate_size > 0 ? candidates_create(program, prober->table, prober->output) : NULL;
	prober->reducer = NULL;
	prober->marks = NULL;
	prober->rows = 0;
	prober->reduced_pairs = 0;
	prober->batch = NULL;
	return prober;
}

void
probe_enter_table(Prober *prober)
{
	if ((prober->program->spec->outputs & OUTPUT_BUILD_ROWS) != 0)
		prober->marks =
			palloc_extended((Size) prober->table->nrows + 1, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	prober->next_build_row = 0;
}

void
probe_leave_table(Prober *prober)
{
	if (prober->reducer != NULL)
		prober->reducer->flush(prober->reducer, prober->table);
	if (prober->candidates != NULL)
		candidates_forget(prober->candidates);
	if (prober->marks != NULL)
		pfree(prober->marks);
	prober->marks = NULL;
}

void
probe_look_up(Prober *prober, const Batch *batch)
{
	prober->batch = batch;
	prober->rows += batch->nrows;
	table_find(prober->table, prober->hasher, batch->columns, batch->nrows, prober->keys);
	memset(prober->fates, ROW_UNMATCHED, batch->nrows);
}

/* Without a condition, a key's rows all match together, and are marked by the key's id. */
static bool
has_condition(const Prober *prober)
{
	return prober->program->condition.expr != NULL;
}

/* Is the first match all that a probe row needs? */
static bool
stops_at_first_match(const Prober *prober)
{
	return (prober->outputs & (OUTPUT_PAIRS | OUTPUT_BUILD_ROWS)) == 0;
}

/* Is the first match all that a build row needs? */
static bool
only_marks(const Prober *prober)
{
	return (prober->outputs & (OUTPUT_PAIRS | OUTPUT_PROBE_ROWS)) == 0;
}

static const RowIndex *
cursor_rows(const Prober *prober)
{
	return prober->cursors.count == prober->batch->nrows ? all_rows : prober->cursors.rows;
}

static void
open_cursors(Prober *prober)
{
	Cursors *cursors = &prober->cursors;
	const uint32 *first_rows = prober->table->first_rows;
	int count = cursors->count;
	uint64 npairs = 0;

	for (int i = 0; i < count; i++)
	{
		uint32 key = prober->keys[cursors->rows[i]];

		cursors->next[i] = first_rows[key];
		cursors->end[i] = first_rows[key + 1];
	}
	if (prober->candidates != NULL)
		candidates_narrow(prober->candidates, prober->batch, prober->keys,
						  only_marks(prober) ? prober->marks : NULL, cursors);
	for (int i = 0; i < count; i++)
		npairs += cursors->end[i] - cursors->next[i];
	prober->npairs = npairs;
}

static void
match_by_key(Prober *prober)
{
	const uint32 *restrict keys = prober->keys;
	uint8 *restrict fates = prober->fates;
	bool *marks = prober->marks;
	int nrows = prober->batch->nrows;

	if ((prober->outputs & OUTPUT_PROBE_ROWS) != 0)
	{
		for (int i = 0; i < nrows; i++)
			fates[i] = keys[i] != 0 ? ROW_MATCHED : fates[i];
	}
	if ((prober->outputs & OUTPUT_BUILD_ROWS) != 0)
	{
		for (int i = 0; i < nrows; i++)
			marks[keys[i]] = true;
	}
}

static void
offer_to_reducer(Prober *prober)
{
	int count = prober->cursors.count;
	JoinMatches matches = {prober->batch, cursor_rows(prober), count, prober->keys,
						   Max(prober->npairs, (uint64) count)};

	if (!prober->reducer->absorb(prober->reducer, prober->table, &matches))
		return;
	prober->reduced_pairs += matches.npairs;
	prober->cursors.count = 0;
	prober->npairs = 0;
}

void
probe_match(Prober *prober, int outputs)
{
	prober->outputs = outputs;
	prober->cursors.count = 0;
	prober->npairs = 0;
	if (!has_condition(prober))
		match_by_key(prober);
	if (has_condition(prober) || (outputs & OUTPUT_PAIRS) != 0)
		prober->cursors.count =
			select_by_id(prober->keys, true, prober->batch->nrows, prober->cursors.rows);
	if (prober->cursors.count > 0 && prober->table->first_rows != NULL)
		open_cursors(prober);
	if (prober->cursors.count > 0 && prober->reducer != NULL)
		offer_to_reducer(prober);
	probe_rewind(prober);
}

void
probe_rewind(Prober *prober)
{
	const Cursors *cursors = &prober->cursors;
	uint64 npairs = 0;
	int end = 0;

	prober->position = 0;
	prober->window_end = cursors->count;
	if (prober->npairs <= MARKING_WINDOW || !only_marks(prober))
		return;
	for (; end < cursors->count && npairs < MARKING_WINDOW; end++)
		npairs += cursors->end[end] - cursors->next[end];
	prober->window_end = end;
}

/* At the end of the window, keep the cursors that still have work to do. */
static void
review_cursors(Prober *prober)
{
	Cursors *cursors = &prober->cursors;
	int count = 0;

	if (stops_at_first_match(prober))
	{
		for (int i = 0; i < cursors->count; i++)
		{
			cursors->rows[count] = cursors->rows[i];
			cursors->next[count] = cursors->next[i];
			cursors->end[count] = cursors->end[i];
			count += cursors->next[i] < cursors->end[i] &&
					 prober->fates[cursors->rows[i]] != ROW_MATCHED;
		}
		cursors->count = count;
	}
	else
	{
		cursors->count -= prober->window_end;
		memmove(cursors->rows, cursors->rows + prober->window_end,
				sizeof(RowIndex) * cursors->count);
		open_cursors(prober);
	}
	probe_rewind(prober);
}

static RowList
list_unique_pairs(Prober *prober)
{
	RowList pairs = {
		prober->cursors.count, {prober->batch}, cursor_rows(prober), prober->table, prober->keys};

	if (pairs.batch_rows != all_rows)
	{
		for (int i = 0; i < pairs.nrows; i++)
			prober->build_rows[i] = prober->keys[pairs.batch_rows[i]];
		pairs.table_rows = prober->build_rows;
	}
	prober->cursors.count = 0;
	return pairs;
}

static RowList
list_pairs(Prober *prober)
{
	Cursors *cursors = &prober->cursors;
	const uint32 *order = prober->candidates ? candidates_order(prober->candidates) : NULL;
	bool takes_turns = stops_at_first_match(prober);
	uint32 turn = takes_turns ? BATCH_ROWS / cursors->count : BATCH_ROWS;
	int position = prober->position;
	uint32 count = 0;

	while (position < prober->window_end && count < BATCH_ROWS)
	{
		RowIndex row = cursors->rows[position];
		uint32 next = cursors->next[position];
		uint32 wanted = cursors->end[position] - next;
		uint32 taken = Min(wanted, Min(turn, BATCH_ROWS - count));
		uint32 done = 0;

		do
		{
			RowIndex *probe_rows = prober->probe_rows + count + done;
			uint32 *build_rows = prober->build_rows + count + done;

			for (uint32 i = 0; i < RUN_STEP; i++)
			{
				probe_rows[i] = row;
				build_rows[i] = next + done + i;
			}
			done += RUN_STEP;
		} while (done < taken);
		count += taken;
		cursors->next[position] = next + taken;
		if (unlikely(taken < wanted) && !takes_turns)
			break;
		position++;
	}
	prober->position = position;
	for (uint32 i = 0; order != NULL && i < count; i++)
		prober->build_rows[i] = order[prober->build_rows[i]];
	return (RowList){
		(int) count, {prober->batch}, prober->probe_rows, prober->table, prober->build_rows};
}

static void
match_by_condition(Prober *prober, RowList *pairs)
{
	int offered = pairs->nrows;

	output_restrict(prober->output, pairs, &prober->program->condition);
	InstrCountFiltered2(prober->program->spec->parent, offered - pairs->nrows);
	for (int i = 0; (prober->outputs & OUTPUT_PROBE_ROWS) != 0 && i < pairs->nrows; i++)
		prober->fates[pairs->batch_rows[i]] = ROW_MATCHED;
	for (int i = 0; (prober->outputs & OUTPUT_BUILD_ROWS) != 0 && i < pairs->nrows; i++)
		prober->marks[pairs->table_rows[i]] = true;
}

static Batch *
emit(Prober *prober, RowList rows)
{
	prober->rows += rows.nrows;
	return output_emit(prober->output, rows);
}

static Batch *
emit_probe_rows(Prober *prober, const Batch *batch)
{
	RowFate wanted = (prober->outputs & OUTPUT_MATCHED_PROBE) != 0 ? ROW_MATCHED : ROW_UNMATCHED;
	int nrows = batch->nrows;
	bool is_wanted[BATCH_ROWS];
	int count;

	for (int i = 0; i < nrows; i++)
		is_wanted[i] = prober->fates[i] == wanted;
	count = select_flagged(is_wanted, true, all_rows, nrows, prober->probe_rows);
	return emit(prober,
				(RowList){count, {batch}, count == batch->nrows ? all_rows : prober->probe_rows});
}

Batch *
probe_next(Prober *prober)
{
	const Batch *batch = prober->batch;

	if (batch == NULL)
		return NULL;
	while (prober->cursors.count > 0)
	{
		RowList pairs;
		Batch *joined;

		CHECK_FOR_INTERRUPTS();
		if (prober->position == prober->window_end)
		{
			review_cursors(prober);
			continue;
		}
		pairs = prober->table->first_rows != NULL ? list_pairs(prober) : list_unique_pairs(prober);
		if (has_condition(prober))
			match_by_condition(prober, &pairs);
		if ((prober->outputs & OUTPUT_PAIRS) != 0 && (joined = emit(prober, pairs)) != NULL)
			return joined;
	}
	prober->batch = NULL;
	return (prober->outputs & OUTPUT_PROBE_ROWS) != 0 ? emit_probe_rows(prober, batch) : NULL;
}

/* In place, from the last key back: no row's number is below its key's id. */
static void
spread_marks_over_rows(const JoinTable *table, bool *marks)
{
	for (uint32 key = table->nkeys; key > 0; key--)
	{
		uint32 first = table->first_rows[key];

		memset(marks + first, marks[key], table->first_rows[key + 1] - first);
	}
}

Batch *
probe_next_build_rows(Prober *prober, int outputs)
{
	const JoinTable *table = prober->table;
	bool wanted = (outputs & OUTPUT_MATCHED_BUILD) != 0;
	Batch *joined = NULL;

	if (prober->next_build_row == 0)
	{
		if (!has_condition(prober) && table->first_rows != NULL)
			spread_marks_over_rows(table, prober->marks);
		prober->next_build_row = 1;
	}
	while (joined == NULL && prober->next_build_row <= table->nrows)
	{
		uint32 row = prober->next_build_row;
		int count = 0;

		CHECK_FOR_INTERRUPTS();
		for (; row <= table->nrows && count < BATCH_ROWS; row++)
		{
			prober->build_rows[count] = row;
			count += prober->marks[row] == wanted;
		}
		prober->next_build_row = row;
		joined = emit(prober,
					  (RowList){.nrows = count, .table = table, .table_rows = prober->build_rows});
	}
	return joined;
}
