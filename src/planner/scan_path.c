/*
 * scan_path.c
 *		Sequential scans that one of our nodes will read page by page.
 *
 * The planner's own may have lost to an index, which pays only at the price of
 * slots, and it makes no parallel scan of a small table.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "planner/cost.h"
#include "planner/row_estimates.h"
#include "planner/scan_path.h"
#include "planner/suitability.h"

static Path *
table_scan(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers)
{
	Path *scan = create_seqscan_path(root, rel, NULL, workers);

	scan->pathtarget = target;
	scan->total_cost = cost_heap_batches(rel, target, workers);
	scan->startup_cost = rel->baserestrictcost.startup;
	return scan;
}

/* The share of rows that a parameter selects is a guess, and an index may find only a few. */
static bool
may_be_index_lookup(const RelOptInfo *rel)
{
	const Path *path = rel->cheapest_total_path;

	if (IsA(path, ProjectionPath))
		path = ((const ProjectionPath *) path)->subpath;
	return (IsA(path, IndexPath) || IsA(path, BitmapHeapPath)) &&
		   expr_has_parameter((Node *) extract_actual_clauses(rel->baserestrictinfo, false));
}

/* Add a scan of each table that holds rows of the relation; false if one cannot be scanned. */
static bool
collect_scans(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers, List **scans)
{
	const RangeTblEntry *entry = root->simple_rte_array[rel->relid];
	ListCell *cell;

	check_stack_depth();
	if (IS_DUMMY_REL(rel))
		return true;
	if (entry->rtekind != RTE_RELATION || entry->tablesample != NULL ||
		(workers > 0 && (!rel->consider_parallel || rel->rel_parallel_workers == 0)))
		return false;
	if (!entry->inh)
	{
		if ((entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_MATVIEW) ||
			may_be_index_lookup(rel))
			return false;
		*scans = lappend(*scans, table_scan(root, rel, target, workers));
		return true;
	}

	foreach(cell, root->append_rel_list)
	{
		AppendRelInfo *child = lfirst_node(AppendRelInfo, cell);
		PathTarget *child_target;

		if (child->parent_relid != rel->relid)
			continue;
		child_target = copy_pathtarget(target);
		child_target->exprs =
			(List *) adjust_appendrel_attrs(root, (Node *) target->exprs, 1, &child);
		if (!collect_scans(root, find_base_rel(root, (int) child->child_relid), child_target,
						   workers, scans))
			return false;
	}
	return true;
}

static Path *
append_scans(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers, List *scans)
{
	Path *append =
		(Path *) create_append_path(root, rel, workers > 0 ? NIL : scans, workers > 0 ? scans : NIL,
									NIL, NULL, workers, false, -1);
	ListCell *cell;

	/* No row passes through the Append itself. */
	append->pathtarget = target;
	append->total_cost = 0;
	foreach(cell, scans)
		append->total_cost += ((Path *) lfirst(cell))->total_cost;
	return append;
}

Path *
scan_path_create(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers)
{
	List *scans = NIL;

	/*
	 * Cached index pages are far cheaper than the planner thinks.  Lookups that
	 * beat a stock scan beat ours too, so ours must not be there to tempt it.
	 */
	if (!enable_seqscan || !IS_SIMPLE_REL(rel) || table_is_looked_up(root, rel) ||
		!collect_scans(root, rel, target, workers, &scans) || scans == NIL)
		return NULL;
	return root->simple_rte_array[rel->relid]->inh ? append_scans(root, rel, target, workers, scans)
												   : linitial(scans);
}
