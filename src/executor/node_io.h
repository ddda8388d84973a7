/*
 * node_io.h
 *		How rows enter and leave one of our plan nodes: node_input.c and node_output.c.
 */
#ifndef SKEWJOIN_NODE_IO_H
#define SKEWJOIN_NODE_IO_H

#include "executor/node.h"

/* The fastest way to read every row of an initialised child plan. */
extern Source *node_open_child(SkewNode *node, int child);

/* Makes a source, which would give each participant every row, give them to the first to ask. */
extern Source *elected_source_create(Source *input, SkewNode *node, int child);

/* ExecCustomScan, and forgetting the batch that it was part way through. */
extern TupleTableSlot *node_next_row(CustomScanState *state);
extern void node_discard_rows(SkewNode *node);

/* What those need of node.c */

/* Begin a run, unless one is under way or over. */
extern void node_start(SkewNode *node);
extern Batch *node_next_batch(SkewNode *node);
extern void node_stop(SkewNode *node);

/* True for one caller in each run. */
extern bool node_claim_child(SkewNode *node, int child);

#endif /* SKEWJOIN_NODE_IO_H */
