/*
 * citus.h
 *		What planning must allow for in a database that has Citus.
 */
#ifndef SKEWJOIN_CITUS_H
#define SKEWJOIN_CITUS_H

#include "nodes/pathnodes.h"

extern bool citus_is_installed(void);

/* Might this be Citus's stand-in for the rows that come back from the shards? */
extern bool citus_may_own(const RelOptInfo *rel);

#endif /* SKEWJOIN_CITUS_H */
