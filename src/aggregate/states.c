/*
 * states.c
 *		A set of accumulators, and their cells for a table of groups.
 *
 * Filters and NULLs are dealt with here, by packing the rows that remain, so
 * that an accumulator's loop runs over plain arrays.  An argument is evaluated
 * only for the rows that pass its filter.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "aggregate/states.h"
#include "batch/expr.h"

#define HOT_SAMPLES 16

/* The accumulators that share a source and a filter */
typedef struct Selection
{
	int source;
	Expr *filter;
	BatchExpr *qual;
	List *feeds;
} Selection;

/* Those of them that share their arguments */
typedef struct Feed
{
	List *arguments;
	Diet diet; /* the most demanding of theirs */
	BatchExpr **exprs;
	Vector *vectors;
	List *accumulators;
} Feed;

Layout *
layout_create(void)
{
	Layout *layout = palloc0(sizeof(Layout));

	layout->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "accumulator scratch", ALLOCSET_DEFAULT_SIZES);
	return layout;
}

static Selection *
find_selection(Layout *layout, const Accumulator *accumulator, PlanState *parent)
{
	Selection *selection;
	ListCell *cell;

	foreach(cell, layout->selections)
	{
		selection = lfirst(cell);
		if (selection->source == accumulator->source &&
			equal(selection->filter, accumulator->filter))
			return selection;
	}
	selection = palloc0(sizeof(Selection));
	selection->source = accumulator->source;
	selection->filter = accumulator->filter;
	if (selection->filter != NULL)
		selection->qual = batch_qual_compile(list_make1(selection->filter), parent);
	layout->selections = lappend(layout->selections, selection);
	return selection;
}

static Feed *
find_feed(Selection *selection, const Accumulator *accumulator, PlanState *parent)
{
	Diet diet = accumulator->kind->diet;
	int narguments = list_length(accumulator->arguments);
	Feed *feed;
	ListCell *cell;

	foreach(cell, selection->feeds)
	{
		feed = lfirst(cell);
		if (equal(feed->arguments, accumulator->arguments) &&
			(feed->diet == diet || Min(feed->diet, diet) <= TAKES_NULLS))
		{
			feed->diet = Max(feed->diet, diet);
			return feed;
		}
	}
	feed = palloc0(sizeof(Feed));
	feed->arguments = accumulator->arguments;
	feed->diet = diet;
	feed->exprs = palloc(sizeof(BatchExpr *) * narguments);
	feed->vectors = palloc(sizeof(Vector) * narguments);
	foreach(cell, feed->arguments)
		feed->exprs[foreach_current_index(cell)] = batch_expr_compile(lfirst(cell), parent);
	selection->feeds = lappend(selection->feeds, feed);
	return feed;
}

static bool
accumulators_are_alike(const Accumulator *a, const Accumulator *b)
{
	return a->kind == b->kind && a->source == b->source && a->collation == b->collation &&
		   a->transition == b->transition && equal(a->arguments, b->arguments) &&
		   equal(a->filter, b->filter);
}

const Accumulator *
layout_add(Layout *layout, Accumulator wanted, PlanState *parent)
{
	Accumulator *added;
	Feed *feed;
	ListCell *cell;

	foreach(cell, layout->accumulators)
	{
		if (accumulators_are_alike(lfirst(cell), &wanted))
			return lfirst(cell);
	}
	added = palloc(sizeof(Accumulator));
	*added = wanted;
	added->first_cell = layout->ncells;
	layout->ncells += added->kind->ncells;
	layout->accumulators = lappend(layout->accumulators, added);
	feed = find_feed(find_selection(layout, added, parent), added, parent);
	feed->accumulators = lappend(feed->accumulators, added);
	return added;
}

static bool
holds_pointer(const Accumulator *accumulator, int cell)
{
	const AccumulatorKind *kind = accumulator->kind;

	return kind->has_value && cell == kind->ncells - 1 && !accumulator->value_type.byval;
}

void
layout_cell_types(const Layout *layout, ColumnType *types)
{
	ListCell *cell;

	foreach(cell, layout->accumulators)
	{
		const Accumulator *accumulator = lfirst(cell);

		for (int i = 0; i < accumulator->kind->ncells; i++)
			*types++ = holds_pointer(accumulator, i) ? accumulator->value_type
													 : (ColumnType){sizeof(Datum), true};
	}
}

void
cells_keep_value(Cells cells, uint32 group, Datum value)
{
	ColumnType type = cells.accumulator->value_type;
	Datum *cell = &cells.arrays[cells.accumulator->kind->ncells - 1][group];
	MemoryContext previous = MemoryContextSwitchTo(cells.memory->ecxt_per_tuple_memory);

	if (!type.byval && *cell != 0)
		pfree(DatumGetPointer(*cell));
	*cell = datumCopy(value, type.byval, type.length);
	MemoryContextSwitchTo(previous);
}

States *
states_create(const Layout *layout)
{
	States *states = palloc0(sizeof(States));
	ListCell *cell;

	states->layout = layout;
	states->context = CurrentMemoryContext;
	arena_init(&states->lasting);
	states->cells = palloc0(sizeof(Datum *) * layout->ncells);
	foreach(cell, layout->accumulators)
	{
		if (((Accumulator *) lfirst(cell))->kind->has_value && states->memory == NULL)
		{
			/* Small blocks, because the last one counts against the budget whole. */
			states->memory = makeNode(ExprContext);
			states->memory->ecxt_per_query_memory = CurrentMemoryContext;
			states->memory->ecxt_per_tuple_memory = AllocSetContextCreate(
				CurrentMemoryContext, "aggregate values", 0, ALLOCSET_SMALL_INITSIZE, 64 * 1024);
		}
	}
	return states;
}

void
states_reserve(States *states, uint32 capacity)
{
	Size size = sizeof(Datum) * ((Size) capacity + 1);

	if (capacity <= states->capacity)
		return;
	for (int i = 0; i < states->layout->ncells; i++)
		states->cells[i] = states->capacity > 0 ? repalloc_huge(states->cells[i], size)
												: MemoryContextAllocHuge(states->context, size);
	states->capacity = capacity;
}

void
states_extend(States *states, uint32 ngroups)
{
	uint32 first = states->ngroups + 1;
	ListCell *cell;

	if (ngroups < first)
		return;
	states_reserve(states, ngroups);
	foreach(cell, states->layout->accumulators)
	{
		const Accumulator *accumulator = lfirst(cell);
		Datum **arrays = states->cells + accumulator->first_cell;
		Datum initial = accumulator->kind->initial;

		for (Size group = first; group <= ngroups; group++)
			arrays[0][group] = initial;
		for (int i = 1; i < accumulator->kind->ncells; i++)
			memset(arrays[i] + first, 0, sizeof(Datum) * (ngroups - states->ngroups));
	}
	states->ngroups = ngroups;
}

void
states_clear(States *states)
{
	states->ngroups = 0;
	arena_free(&states->lasting);
	if (states->memory != NULL)
		ReScanExprContext(states->memory);
}

void
states_release(States *states)
{
	states_clear(states);
	for (int i = 0; states->capacity > 0 && i < states->layout->ncells; i++)
		pfree(states->cells[i]);
	states->capacity = 0;
}

Size
states_arrays_size(const States *states, uint64 capacity)
{
	return sizeof(Datum) * states->layout->ncells * capacity;
}

Size
states_values_size(const States *states)
{
	if (states->memory == NULL)
		return 0;
	return states->lasting.size +
		   MemoryContextMemAllocated(states->memory->ecxt_per_tuple_memory, true);
}

/* Room for the rows of an Update */
typedef struct Packed
{
	Datum values[BATCH_ROWS];
	uint32 groups[BATCH_ROWS];
	uint32 null_groups[BATCH_ROWS];
} Packed;

/* Divide the rows into those whose value is NULL and the others. */
static void
divide_by_nulls(Vector vector, const GroupedRows *input, Packed *packed, Update *present,
				Update *absent)
{
	const RowIndex *rows = input->rows;
	const uint32 *groups = input->groups;
	Size nrows = input->nrows;
	Size npresent = 0;

	present->values = packed->values;
	if (vector.nulls == NULL)
	{
		if (input->nrows == input->batch->nrows)
			present->values = vector.values;
		else
		{
			for (Size i = 0; i < nrows; i++)
				packed->values[i] = vector.values[rows[i]];
		}
		return;
	}
	for (Size i = 0; i < nrows; i++)
	{
		int row = rows[i];
		bool is_null = vector.nulls[row];

		packed->values[npresent] = vector.values[row];
		packed->groups[npresent] = packed->null_groups[i - npresent] = groups[i];
		npresent += !is_null;
	}
	present->groups = packed->groups;
	present->count = (int) npresent;
	absent->groups = packed->null_groups;
	absent->count = (int) (nrows - npresent);
}

static void
call_update(States *states, const Accumulator *accumulator, const Update *update)
{
	MemoryContext previous = MemoryContextSwitchTo(states->layout->scratch);

	if (update->count > 0)
		accumulator->kind->update(states_cells(states, accumulator), update);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(states->layout->scratch);
}

static void
evaluate_feed(Feed *feed, const GroupedRows *input)
{
	for (int i = 0; i < list_length(feed->arguments); i++)
		feed->vectors[i] =
			feed->diet == TAKES_DECIMALS
				? batch_expr_eval_decimal(feed->exprs[i], input->batch, input->rows, input->nrows)
				: batch_expr_eval(feed->exprs[i], input->batch, input->rows, input->nrows);
}

static void
feed_rows(States *states, const Feed *feed, const GroupedRows *input)
{
	Update all = {.count = input->nrows,
				  .groups = input->groups,
				  .one_group = input->one_group,
				  .arguments = feed->vectors,
				  .rows = input->rows};
	Update present = all;
	Update absent = {.one_group = input->one_group};
	Packed packed;
	ListCell *cell;

	if (list_length(feed->arguments) == 1 && (feed->diet > TAKES_NULLS || feed->vectors[0].nulls))
		divide_by_nulls(feed->vectors[0], input, &packed, &present, &absent);
	foreach(cell, feed->accumulators)
	{
		const Accumulator *accumulator = lfirst(cell);
		Diet diet = accumulator->kind->diet;

		if (diet == TAKES_ROWS || diet == TAKES_ARGUMENTS)
			call_update(states, accumulator, &all);
		else
			call_update(states, accumulator, diet == TAKES_NULLS ? &absent : &present);
	}
}

/* The group that seems to hold most of the rows, or 0. */
static uint32
find_hot_group(const GroupedRows *input)
{
	int step = input->nrows / HOT_SAMPLES;
	uint32 candidate = 0;
	int lead = 0;
	int votes = 0;

	if (input->one_group || step < 4)
		return 0;
	for (int i = 0; i < HOT_SAMPLES; i++)
	{
		candidate = lead == 0 ? input->groups[i * step] : candidate;
		lead += input->groups[i * step] == candidate ? 1 : -1;
	}
	for (int i = 0; i < HOT_SAMPLES; i++)
		votes += input->groups[i * step] == candidate;
	return votes > HOT_SAMPLES / 2 ? candidate : 0;
}

/* Rows, in their old order, with room for them */
typedef struct Part
{
	GroupedRows input;
	RowIndex rows[BATCH_ROWS];
	uint32 groups[BATCH_ROWS];
} Part;

static void
set_group_apart(const GroupedRows *input, uint32 group, Part *hot, Part *cold)
{
	const RowIndex *rows = input->rows;
	const uint32 *groups = input->groups;
	Size nrows = input->nrows;
	Size ncold = 0;

	for (Size i = 0; i < nrows; i++)
	{
		RowIndex row = rows[i];
		uint32 row_group = groups[i];

		hot->rows[i - ncold] = cold->rows[ncold] = row;
		cold->groups[ncold] = row_group;
		ncold += row_group != group;
	}
	for (Size i = 0; i < nrows - ncold; i++)
		hot->groups[i] = group;
	hot->input = (GroupedRows){input->batch, hot->rows, (int) (nrows - ncold), hot->groups, true};
	cold->input = (GroupedRows){input->batch, cold->rows, (int) ncold, cold->groups};
}

/* Each update of a cell waits for the one before, so a hot group is run up in a register. */
static void
feed_selection(States *states, const Selection *selection, const GroupedRows *input)
{
	uint32 hot_group = find_hot_group(input);
	Part hot;
	Part cold;
	ListCell *cell;

	if (hot_group != 0)
		set_group_apart(input, hot_group, &hot, &cold);
	foreach(cell, selection->feeds)
	{
		evaluate_feed(lfirst(cell), input);
		if (hot_group != 0)
			feed_rows(states, lfirst(cell), &hot.input);
		feed_rows(states, lfirst(cell), hot_group != 0 ? &cold.input : input);
	}
}

/* Narrow "input" to the rows that pass, using the given arrays. */
static void
apply_filter(BatchExpr *qual, GroupedRows *input, RowIndex *rows, uint32 *groups)
{
	int npassed = batch_qual_select(qual, input->batch, input->rows, input->nrows, rows);

	if (!input->one_group)
	{
		const uint32 *by_row = input->groups;

		/* Packing can then be done in place, because the rows ascend. */
		if (input->nrows < input->batch->nrows)
		{
			for (int i = 0; i < input->nrows; i++)
				groups[input->rows[i]] = input->groups[i];
			by_row = groups;
		}
		for (int i = 0; i < npassed; i++)
			groups[i] = by_row[rows[i]];
		input->groups = groups;
	}
	input->rows = rows;
	input->nrows = npassed;
}

void
states_update(States *states, int source, const GroupedRows *input)
{
	RowIndex rows[BATCH_ROWS];
	uint32 groups[BATCH_ROWS];
	ListCell *cell;

	foreach(cell, states->layout->selections)
	{
		const Selection *selection = lfirst(cell);
		GroupedRows selected = *input;

		if (selection->source != source)
			continue;
		if (selection->qual != NULL)
			apply_filter(selection->qual, &selected, rows, groups);
		if (selected.nrows > 0)
			feed_selection(states, selection, &selected);
	}
}

void
states_merge(States *states, const Accumulator *accumulator, const Merge *merge)
{
	MemoryContext previous;

	if (accumulator->kind->merge == NULL)
	{
		Update update = {
			.count = merge->count, .groups = merge->groups, .values = merge->cells[0].values};

		call_update(states, accumulator, &update);
		return;
	}
	previous = MemoryContextSwitchTo(states->layout->scratch);
	accumulator->kind->merge(states_cells(states, accumulator), merge);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(states->layout->scratch);
}

/* Flatten a column of pointers, and mark the missing ones as NULL. */
static const bool *
export_pointers(Cells cells, int count, VectorBuffer *buffer)
{
	Datum (*flatten)(Cells, Datum) = cells.accumulator->kind->flatten;

	for (int i = 0; flatten != NULL && i < count; i++)
	{
		if (buffer->values[i] != 0)
			buffer->values[i] = flatten(cells, buffer->values[i]);
	}
	for (int i = 0; i < count; i++)
		buffer->nulls[i] = buffer->values[i] == 0;
	return buffer->nulls;
}

void
states_export(States *states, const uint32 *groups, int count, Vector *columns,
			  VectorBuffer *buffers)
{
	MemoryContext previous = MemoryContextSwitchTo(states->layout->scratch);
	ListCell *cell;

	MemoryContextReset(states->layout->scratch);
	foreach(cell, states->layout->accumulators)
	{
		Cells cells = states_cells(states, lfirst(cell));

		for (int i = 0; i < cells.accumulator->kind->ncells; i++, columns++, buffers++)
		{
			const Datum *array = cells.arrays[i];

			for (int row = 0; row < count; row++)
				buffers->values[row] = array[groups[row]];
			*columns = (Vector){buffers->values, NULL};
			if (holds_pointer(cells.accumulator, i))
				columns->nulls = export_pointers(cells, count, buffers);
		}
	}
	MemoryContextSwitchTo(previous);
}
