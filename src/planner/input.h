/*
 * input.h
 *		The best way for one of our nodes to read a relation.
 */
#ifndef SKEWJOIN_INPUT_H
#define SKEWJOIN_INPUT_H

#include "nodes/pathnodes.h"

typedef struct InputPath
{
	Path *path;		 /* unparameterised; in no path list, or in one that is final */
	bool is_partial; /* otherwise one elected participant reads it all */
	double rows;	 /* of the whole relation */
	Cost startup_cost;
	Cost total_cost; /* elapsed, to deliver every row as batches */

	/* Set only for a join of ours that can pre-aggregate */
	Relids probe_relids;
	double reduced_rows; /* those of its inputs */
	Cost output_cost;	 /* the part of total_cost that producing pairs takes */
} InputPath;

/*
 * Choose among a scan of heap pages, our best join for the relation (whether
 * or not add_path kept it) and its stock paths.  "target" is what the path
 * must output, or NULL for rel->reltarget.  "workers" is 0 for a serial node.
 * Returns false if there is no usable path.
 */
extern bool input_path_choose(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers,
							  InputPath *input);

/* Does the input exist, and is it at least as good as a path with these costs? */
extern bool input_is_cheaper(const InputPath *input, int disabled_nodes, Cost total_cost);

/* May a parallel node produce this relation? */
extern bool may_use_workers(const PlannerInfo *root, const RelOptInfo *rel);

/*
 * Our nodes seldom wait, so a process without a processor of its own only adds
 * its start-up and a private table.  Workers that are said to be free all stay.
 */
extern int workers_with_processors(int workers);

/* The workers that a node reading this relation should plan; 0 if it must be serial. */
extern int input_workers(PlannerInfo *root, RelOptInfo *rel);

/* What a partial path's rows and CPU cost are divided by. */
extern double parallel_divisor(int workers);

#endif /* SKEWJOIN_INPUT_H */
