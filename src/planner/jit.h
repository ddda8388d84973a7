/*
 * jit.h
 *		Keeping the cost of our nodes from switching JIT compilation on.
 */
#ifndef SKEWJOIN_JIT_H
#define SKEWJOIN_JIT_H

#include "nodes/plannodes.h"

/* Apply the jit_*_above_cost settings to only the work that compiling could speed up. */
extern void jit_reconsider(PlannedStmt *statement);

#endif /* SKEWJOIN_JIT_H */
