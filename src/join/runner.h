/*
 * runner.h
 *		Takes tasks from a queue and runs them.
 */
#ifndef SKEWJOIN_RUNNER_H
#define SKEWJOIN_RUNNER_H

#include "join/workbench.h"

typedef struct Runner Runner;

/* "shuffle" has the partitions that the tasks name. */
extern Runner *runner_start(Workbench *bench, const Shuffle *shuffle, TaskQueue *queue);
extern Batch *runner_next(Runner *runner);
extern void runner_stop(Runner *runner);

#endif /* SKEWJOIN_RUNNER_H */
