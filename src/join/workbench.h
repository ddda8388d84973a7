/*
 * workbench.h
 *		What one participant joins with, whether it is streaming or running tasks.
 */
#ifndef SKEWJOIN_WORKBENCH_H
#define SKEWJOIN_WORKBENCH_H

#include "join/probe.h"
#include "join/report.h"
#include "join/tasks.h"

/* The build rows that every participant holds while the probe side streams. */
typedef struct ResidentRows
{
	int nranges;
	StoreRange ranges[MAX_HOT_KEYS + 1];
	TableExtent extent;
} ResidentRows;

typedef struct Workbench
{
	const JoinSpec *spec;
	Team *team;
	JoinBudget budget;
	JoinReport *report;
	KeyHasher *hashers[2]; /* all of these are by JoinSide */
	StoreReader *readers[2];
	Store *aside[2]; /* deferred probe rows, and build rows with NULL keys */
	ResidentRows resident;
	Prober *prober;

	bool is_loaded;
	Task loaded; /* a task that the table would serve as it is */
} Workbench;

/* Leaves "aside" and "resident" to the caller. */
extern void workbench_init(Workbench *bench, const JoinProgram *program, Team *team,
						   JoinReport *report);

/* These do nothing if it is so already. */
extern void workbench_load(Workbench *bench, Store *store, StoreRange range, int outputs);
extern void workbench_load_resident(Workbench *bench);
extern void workbench_unload(Workbench *bench);

/* Add the loaded table's marks to SharedMarks. */
extern void workbench_share_marks(Workbench *bench, TeamRef marks);

static inline TeamRef
input_store_allocate(const Workbench *bench, JoinSide side, Team *team, int npartitions)
{
	return store_allocate(team, bench->spec->inputs[side].ncolumns, npartitions);
}

/* A cutter for the given team, with no work added yet. */
extern TaskCutter workbench_cutter(const Workbench *bench, Team *team);

#endif /* SKEWJOIN_WORKBENCH_H */
