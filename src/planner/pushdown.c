/*
 * pushdown.c
 *		Work that the planner would give to a foreign server.
 */
#include "postgres.h"

#include "planner/pushdown.h"

static bool
path_is_pushed_down(const Path *path)
{
	List *partitions = NIL;
	ListCell *cell;

	if (IsA(path, AppendPath))
		partitions = ((const AppendPath *) path)->subpaths;
	else if (IsA(path, MergeAppendPath))
		partitions = ((const MergeAppendPath *) path)->subpaths;
	foreach(cell, partitions)
	{
		if (path_is_pushed_down(lfirst(cell)))
			return true;
	}
	return IsA(path, ForeignPath);
}

bool
rel_is_pushed_down(const RelOptInfo *rel)
{
	return rel->pathlist != NIL && path_is_pushed_down(linitial(rel->pathlist));
}

static bool
has_foreign_partition(const RelOptInfo *rel)
{
	for (int i = 0; rel->part_rels != NULL && i < rel->nparts; i++)
	{
		const RelOptInfo *partition = rel->part_rels[i];

		if (partition != NULL &&
			(partition->fdwroutine != NULL || has_foreign_partition(partition)))
			return true;
	}
	return false;
}

bool
join_has_foreign_pairs(const PlannerInfo *root, const RelOptInfo *joinrel)
{
	int relid = -1;

	if (joinrel->part_scheme == NULL)
		return false;
	while ((relid = bms_next_member(joinrel->relids, relid)) >= 0)
	{
		const RelOptInfo *table = root->simple_rel_array[relid]; /* NULL for an outer join */

		if (table != NULL && !has_foreign_partition(table))
			return false;
	}
	return true;
}
