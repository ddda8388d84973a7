/*
 * scan.h
 *		Run a sequential scan a batch at a time, in place of its plan node.
 */
#ifndef SKEWJOIN_SCAN_H
#define SKEWJOIN_SCAN_H

#include "batch/source.h"

extern bool scan_is_supported(PlanState *node);

/* The scan's rows, laid out as its relation's.  Only the columns of its target list are valid. */
extern Source *scan_source_create(PlanState *node);

/* The same rows as the scan's target list makes them. */
extern Source *scan_source_project(Source *scan);

/* Give up the latest sample, with its pins and memory. */
extern void scan_source_end_sample(Source *scan);

/* The rescan that ExecProcNode would do. */
extern void rescan_if_changed(PlanState *node);

#endif /* SKEWJOIN_SCAN_H */
