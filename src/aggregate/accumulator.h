/*
 * accumulator.h
 *		The running values from which aggregates are computed.
 *
 * An accumulator keeps a few 8-byte cells per group, each cell in an array of
 * its own that is indexed by group id.  Aggregates share accumulators: sum(x),
 * avg(x) and count(x) together need three.  Cells can be written out as batch
 * columns and merged into another group's, so they need no format of their own.
 */
#ifndef SKEWJOIN_ACCUMULATOR_H
#define SKEWJOIN_ACCUMULATOR_H

#include "nodes/execnodes.h"

#include "batch/arena.h"

#define MAX_CELLS 3

typedef struct Accumulator Accumulator;

/* One accumulator's cells, for every group of one table. */
typedef struct Cells
{
	const Accumulator *accumulator;
	Datum *const *arrays;
	ExprContext *memory; /* its per-tuple memory holds what the cells point to */
	Arena *lasting;		 /* or this does, if the value is never replaced */
} Cells;

/* What an accumulator is shown of the rows that pass its filter. */
typedef enum Diet
{
	TAKES_ROWS,		/* their groups */
	TAKES_NULLS,	/* the groups of those whose argument is NULL */
	TAKES_VALUES,	/* the groups and arguments of the others */
	TAKES_DECIMALS, /* the same, but a numeric may be unboxed or wide */
	TAKES_ARGUMENTS /* their groups and all of their arguments */
} Diet;

typedef struct Update
{
	int count;
	const uint32 *groups;
	bool one_group; /* are all of "groups" known to be the same? */
	const Datum *values;

	/* For TAKES_ARGUMENTS: the i'th row is at rows[i] in each vector. */
	const Vector *arguments;
	const RowIndex *rows;
} Update;

typedef struct Merge
{
	int count;
	const uint32 *groups;
	const Vector *cells;
	const Datum *weights; /* how many times each is to be merged; NULL means once */
} Merge;

/* Both callbacks run in a short-lived memory context. */
typedef struct AccumulatorKind
{
	Diet diet;
	int ncells;
	Datum initial;	 /* of the first cell; the others start at zero */
	bool has_value;	 /* is the last cell of value_type, and zero for want of a value? */
	bool unweighted; /* would a weight fail to reproduce repeated merging? */
	void (*update)(Cells cells, const Update *update);

	/* If NULL, the first cell is merged as though it were an argument. */
	void (*merge)(Cells cells, const Merge *merge);

	/* Optional.  Turns the last cell into a flat value of value_type. */
	Datum (*flatten)(Cells cells, Datum value);
} AccumulatorKind;

struct Accumulator
{
	const AccumulatorKind *kind;
	int source; /* which of its grouping's streams of batches feeds it */
	List *arguments;
	Expr *filter;
	Oid collation;
	ColumnType value_type;
	struct Transition *transition; /* for the generic kinds */
	int first_cell;				   /* within its layout */
};

/* sums.c */
extern const AccumulatorKind row_count_kind;
extern const AccumulatorKind null_count_kind;
extern const AccumulatorKind int64_sum_kind;
extern const AccumulatorKind int128_sum_kind;
extern const AccumulatorKind numeric_sum_kind;
extern Datum int128_sum_result(Cells cells, uint32 group);
extern Datum numeric_sum_result(Cells cells, uint32 group);

/* floats.c; the cells of the moments are those of PostgreSQL's state array. */
extern const AccumulatorKind float4_sum_kind;
extern const AccumulatorKind float8_sum_kind;
extern const AccumulatorKind float4_moments_kind;
extern const AccumulatorKind float8_moments_kind;

/* extremes.c; each array holds the minimum's kind and then the maximum's. */
extern const AccumulatorKind integer_extreme_kinds[2];
extern const AccumulatorKind float4_extreme_kinds[2];
extern const AccumulatorKind float8_extreme_kinds[2];
extern const AccumulatorKind numeric_extreme_kinds[2];
extern const AccumulatorKind text_extreme_kinds[2];
extern const AccumulatorKind first_value_kind;
extern Datum kept_value_result(Cells cells, uint32 group);
extern NullableDatum first_value_result(Cells cells, uint32 group);

/* generic.c */
extern bool transition_is_supported(const Aggref *aggref);
extern Accumulator transition_accumulator(Aggref *aggref, PlanState *parent);
extern NullableDatum transition_result(Cells cells, uint32 group);

/* Put a copy of a value, which must not be the one it replaces, in the group's last cell. */
extern void cells_keep_value(Cells cells, uint32 group, Datum value);

#endif /* SKEWJOIN_ACCUMULATOR_H */
