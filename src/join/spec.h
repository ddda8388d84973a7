/*
 * spec.h
 *		What a join is to compute, in terms of batch columns.
 *
 * Each input's first nkeys columns are its key.  A "joined row" is the probe
 * input's columns followed by the build input's.
 */
#ifndef SKEWJOIN_SPEC_H
#define SKEWJOIN_SPEC_H

#include "nodes/execnodes.h"

#include "batch/batch.h"
#include "settings.h"

typedef enum JoinSide
{
	PROBE,
	BUILD
} JoinSide;

/* A join type is the set of things that it outputs. */
typedef enum JoinOutput
{
	OUTPUT_PAIRS = 1 << 0,
	OUTPUT_MATCHED_PROBE = 1 << 1, /* once each: a semi join */
	OUTPUT_UNMATCHED_PROBE = 1 << 2,
	OUTPUT_MATCHED_BUILD = 1 << 3,
	OUTPUT_UNMATCHED_BUILD = 1 << 4
} JoinOutput;

#define OUTPUT_PROBE_ROWS (OUTPUT_MATCHED_PROBE | OUTPUT_UNMATCHED_PROBE)
#define OUTPUT_BUILD_ROWS (OUTPUT_MATCHED_BUILD | OUTPUT_UNMATCHED_BUILD)

/* Part of the condition: build <= probe (or <) if is_upper, and else build >= probe (or >). */
typedef struct RangeBound
{
	Expr *exprs[2]; /* by JoinSide, over the joined row; both yield comparable int64s */
	bool is_upper;
} RangeBound;

typedef struct JoinInputSpec
{
	int ncolumns;
	ColumnType *types;
	double estimated_rows;
} JoinInputSpec;

typedef struct JoinSpec
{
	PlanState *parent;
	int outputs; /* JoinOutput bits */
	JoinInputSpec inputs[2];
	double build_rows_per_key; /* an estimate */

	int nkeys;
	List *operators; /* probe = build */
	List *collations;
	List *key_types[2];

	/* Over the joined row */
	List *condition; /* decides whether a pair matches */
	List *filter;	 /* applied to output rows, after NULL extension */
	Bitmapset *output_columns;
	int nbounds;
	RangeBound bounds[2];

	JoinStrategy strategy;
	int salt;
	List *hot_keys; /* if not NIL, the keys to isolate, each a List of Consts */
	bool observe;	/* measure skew for EXPLAIN or the log, even if the join does not need to */
} JoinSpec;

/* Where a build column stands in the joined row. */
static inline int
joined_column(const JoinSpec *spec, int build_column)
{
	return spec->inputs[PROBE].ncolumns + build_column;
}

#endif /* SKEWJOIN_SPEC_H */
