/*
 * recall.h
 *		Finding a joined row's group from the build row that its keys came from.
 */
#ifndef SKEWJOIN_RECALL_H
#define SKEWJOIN_RECALL_H

#include "aggregate/grouper.h"

typedef struct Recall Recall;

/* For one run of a grouping whose keys all come from the build side of the join that it reads. */
extern Recall *recall_create(const Grouping *grouping, Grouper *grouper, Size budget);

/* Takes the place of grouper_begin_rows, unless it returns NULL. */
extern const uint32 *recall_begin_rows(Recall *recall, const Batch *batch);

#endif /* SKEWJOIN_RECALL_H */
