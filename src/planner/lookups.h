/*
 * lookups.h
 *		How far a query's index lookups reach, judged before any join is planned.
 */
#ifndef SKEWJOIN_LOOKUPS_H
#define SKEWJOIN_LOOKUPS_H

#include "nodes/pathnodes.h"

typedef struct Lookups
{
	Relids tables;		  /* those that are cheaper to look up than to read whole */
	Cost cost;			  /* of reading every table in the cheaper way */
	double largest_table; /* in rows, after its filters */
} Lookups;

extern Lookups lookups_find(const PlannerInfo *root);

#endif /* SKEWJOIN_LOOKUPS_H */
