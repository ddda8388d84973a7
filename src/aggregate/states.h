/*
 * states.h
 *		A set of accumulators, and their cells for a table of groups.
 */
#ifndef SKEWJOIN_STATES_H
#define SKEWJOIN_STATES_H

#include "aggregate/accumulator.h"

/* The source that is the node's input.  Distinct values come from sources 1, 2, ... */
#define INPUT_SOURCE 0

/* Accumulators, and how to evaluate each of their filters and arguments once. */
typedef struct Layout
{
	List *accumulators;
	int ncells;
	List *selections;
	MemoryContext scratch; /* reset whenever an accumulator is called */
} Layout;

/* Groups have ids 1 to ngroups. */
typedef struct States
{
	const Layout *layout;
	MemoryContext context;
	uint32 ngroups;
	uint32 capacity;
	Datum **cells;
	ExprContext *memory; /* NULL if no accumulator points to anything */
	Arena lasting;
} States;

/* Selected rows of a batch; the i'th belongs to groups[i]. */
typedef struct GroupedRows
{
	const Batch *batch;
	const RowIndex *rows;
	int nrows;
	const uint32 *groups;
	bool one_group;
} GroupedRows;

extern Layout *layout_create(void);

/* The layout's accumulator that is like this one, added if there was none. */
extern const Accumulator *layout_add(Layout *layout, Accumulator wanted, PlanState *parent);

/* The types of the columns that states_export writes. */
extern void layout_cell_types(const Layout *layout, ColumnType *types);

extern States *states_create(const Layout *layout);

/* Make room for this many groups.  Only states_release takes it away. */
extern void states_reserve(States *states, uint32 capacity);

/* Start new groups, up to this id. */
extern void states_extend(States *states, uint32 ngroups);
extern void states_clear(States *states);
extern void states_release(States *states);

/* The memory that the cells would take for this many groups, and that of what they point to. */
extern Size states_arrays_size(const States *states, uint64 capacity);
extern Size states_values_size(const States *states);

/* Feed rows to the accumulators of one source. */
extern void states_update(States *states, int source, const GroupedRows *input);
extern void states_merge(States *states, const Accumulator *accumulator, const Merge *merge);

/*
 * Copy the given groups' cells to columns, one for each cell of the layout.
 * They last until the layout is next used.
 */
extern void states_export(States *states, const uint32 *groups, int count, Vector *columns,
						  VectorBuffer *buffers);

static inline Cells
states_cells(States *states, const Accumulator *accumulator)
{
	return (Cells){accumulator, states->cells + accumulator->first_cell, states->memory,
				   &states->lasting};
}

#endif /* SKEWJOIN_STATES_H */
