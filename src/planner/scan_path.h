/*
 * scan_path.h
 *		Sequential scans that one of our nodes will read page by page.
 */
#ifndef SKEWJOIN_SCAN_PATH_H
#define SKEWJOIN_SCAN_PATH_H

#include "nodes/pathnodes.h"

/*
 * A scan of a table, or an Append of its partitions or children, with the cost
 * of delivering batches.  Partial if "workers" is above 0, however small the
 * table.  NULL if the relation cannot be read so.
 */
extern Path *scan_path_create(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers);

#endif /* SKEWJOIN_SCAN_PATH_H */
