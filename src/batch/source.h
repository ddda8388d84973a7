/*
 * source.h
 *		Where batches come from: heap pages, a child plan, or another of our nodes.
 */
#ifndef SKEWJOIN_SOURCE_H
#define SKEWJOIN_SOURCE_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

typedef struct Source Source;
typedef struct KeyFilter KeyFilter;

/* A join's test for rows that cannot have a partner.  It lasts until the source is reset. */
struct KeyFilter
{
	int ncolumns;

	/* Write the rows that may have a partner to "passed". */
	int (*select)(KeyFilter *filter, const Vector *keys, int nrows, RowIndex *passed);
};

struct Source
{
	/* A non-empty batch, valid until the next call; after the last one, always NULL. */
	Batch *(*next)(Source *source);

	/* Drop pins, filters and position.  The caller rescans the plan before reading again. */
	void (*reset)(Source *source);

	/*
	 * Optional.  Rows from evenly scattered pages of the whole input, without
	 * consuming it; steps 0 to nsteps - 1 see different pages.  The batch may be
	 * empty.  Adds the share of the input that it looked at to *share.
	 */
	Batch *(*sample)(Source *source, int step, int nsteps, double *share);

	/* Optional.  Permission to drop rows that fail the filter; "columns" hold its key. */
	void (*add_filter)(Source *source, KeyFilter *filter, const int *columns);
};

typedef Source *(*SourceOpener)(PlanState *plan);

/*
 * Reads a sequential scan from its pages, or an Append member by member; NULL
 * if the plan is anything else.  Members that are not such scans are left to "open_other".
 */
extern Source *heap_source_create(PlanState *plan, SourceOpener open_other);

/* Reads any plan, through its slots. */
extern Source *slot_source_create(PlanState *child);

/* The input's rows, in smaller batches where these expressions would compute too much of them. */
extern Source *portion_source_create(Source *input, List *exprs);

/* What decides that.  Starts zeroed. */
typedef struct Inflation
{
	Bitmapset *columns; /* those whose size counts */
	bool is_unbounded;	/* may small values give a large result? */
} Inflation;

extern void inflation_add(Inflation *inflation, List *exprs);

/* A portion has at least one row. */
extern int portion_end(const Inflation *inflation, const Batch *batch, int first_row);

/* Computes a list of expressions over each batch of another source. */
extern Source *projection_source_create(Source *input, List *exprs, PlanState *parent);

#endif /* SKEWJOIN_SOURCE_H */
