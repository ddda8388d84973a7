/*
 * deform.h
 *		Turn heap tuples into a batch, a column at a time and as late as possible.
 *
 * The batch's columns are the relation's attributes, numbered from 0.
 */
#ifndef SKEWJOIN_DEFORM_H
#define SKEWJOIN_DEFORM_H

#include "access/tupdesc.h"
#include "nodes/bitmapset.h"

#include "batch/heap/pages.h"

typedef struct Deformer Deformer;

/* Only the columns in "wanted" can be loaded.  No attribute may be a C string. */
extern Deformer *deformer_create(TupleDesc descriptor, const Bitmapset *wanted);

/* Begin a batch with no column loaded.  The deformer rearranges the tuples' arrays. */
extern Batch *deformer_begin(Deformer *self, PinnedTuples *tuples);

extern void deformer_load(Deformer *self, int column);

/* Pack the batch down to these rows.  Columns that are not in "live" are lost. */
extern void deformer_keep(Deformer *self, const RowIndex *rows, int nrows, const Bitmapset *live);

#endif /* SKEWJOIN_DEFORM_H */
