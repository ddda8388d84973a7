/*
 * lookups.c
 *		How far a query's index lookups reach, judged before any join is planned.
 *
 * A table that is looked up yields few rows, which makes it cheap to look up
 * the next.  The search repeats until no table gets cheaper.
 */
#include "postgres.h"

#include "planner/lookups.h"

/* The cheapest known way to read one table. */
typedef struct Reach
{
	Cost cost;
	double rows;
} Reach;

static double
count_loops(const Reach *reaches, Relids outer)
{
	double loops = 1;
	int relid = -1;

	while ((relid = bms_next_member(outer, relid)) >= 0)
		loops = Max(loops, reaches[relid].rows);
	return loops;
}

static bool
improve_reach(const RelOptInfo *rel, Reach *reaches)
{
	Reach *reach = &reaches[rel->relid];
	bool improved = false;
	ListCell *cell;

	foreach(cell, rel->cheapest_parameterized_paths)
	{
		const Path *path = lfirst(cell);
		double loops = count_loops(reaches, PATH_REQ_OUTER(path));

		if (path->param_info != NULL && path->total_cost * loops < reach->cost)
		{
			*reach = (Reach){path->total_cost * loops, path->rows * loops};
			improved = true;
		}
	}
	return improved;
}

Lookups
lookups_find(const PlannerInfo *root)
{
	Reach *reaches = palloc0(sizeof(Reach) * root->simple_rel_array_size);
	Lookups lookups = {0};
	bool improved = true;
	int relid = -1;

	while ((relid = bms_next_member(root->all_baserels, relid)) >= 0)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		reaches[relid] = (Reach){rel->cheapest_total_path->total_cost, rel->rows};
		lookups.largest_table = Max(lookups.largest_table, rel->rows);
	}
	for (int pass = 1; improved && pass < bms_num_members(root->all_baserels); pass++)
	{
		improved = false;
		for (relid = -1; (relid = bms_next_member(root->all_baserels, relid)) >= 0;)
		{
			if (!improve_reach(root->simple_rel_array[relid], reaches))
				continue;
			lookups.tables = bms_add_member(lookups.tables, relid);
			improved = true;
		}
	}
	for (relid = 1; relid < root->simple_rel_array_size; relid++)
		lookups.cost += reaches[relid].cost;
	return lookups;
}
