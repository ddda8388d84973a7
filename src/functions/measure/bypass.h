/*
 * bypass.h
 *		Reading a view's tables, or a sharded table's partitions, directly.
 *
 * Generated SQL runs as the caller, so a bypass can never show more than the
 * caller may read.  It is offered only where it also gives the same rows.
 */
#ifndef SKEWJOIN_BYPASS_H
#define SKEWJOIN_BYPASS_H

#include "nodes/parsenodes.h"

/* A copy of the view's query; NULL if this is no view, or must be read as one. */
extern Query *bypass_view(Oid relid);

/* The OIDs of the leaf partitions, if some are foreign tables and all can be read directly. */
extern List *bypass_sharded_table(Oid relid);

#endif /* SKEWJOIN_BYPASS_H */
