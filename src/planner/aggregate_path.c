/*
 * aggregate_path.c
 *		Paths and plans for Custom Scan (SkewAggregate).
 *
 * The node aggregates completely, in parallel too.  Its parallel path is
 * therefore a true partial path of the grouped relation, and the planner may
 * put a Sort between it and the Gather.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "aggregate/results.h"
#include "executor/aggregate_node.h"
#include "planner/aggregate_path.h"
#include "planner/aggregate_query.h"
#include "planner/node_path.h"
#include "planner/pushdown.h"
#include "planner/row_estimates.h"
#include "planner/suitability.h"
#include "settings.h"

/* Measured costs, as multiples of cpu_operator_cost */
#define COST_SETUP 2000.0
#define COST_PER_KEY 0.4
#define COST_PER_NATIVE_AGGREGATE 0.12
#define COST_PER_GENERIC_AGGREGATE 0.3 /* on top of its own functions */
#define COST_PER_GROUP 1.5
#define COST_PER_MERGED_CELL 0.25

/* A plan that costs less than this many times the set-up has too little to gain. */
#define WORTHWHILE_SETUPS 8

#define BYTES_PER_KEY 24
#define CELLS_PER_RESULT 2

typedef struct Candidate
{
	PlannerInfo *root;
	RelOptInfo *input_rel;
	RelOptInfo *output_rel;
	AggregateQuery query;
	double ngroups;			/* what costs are based on */
	double reported_groups; /* what the rest of the plan is to expect */
} Candidate;

enum
{
	PATH_SCAN_ROW = 1,
	PATH_HAVING,
	PATH_NODE_PRIVATE
};

static Cost
clause_cost(PlannerInfo *root, Node *clause)
{
	QualCost cost;

	cost_qual_eval_node(&cost, clause, root);
	return cost.per_tuple;
}

/* The order in which PostgreSQL tests HAVING, so that the same clauses guard the same others. */
static List *
cheapest_first(PlannerInfo *root, List *clauses)
{
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		Cost cost = clause_cost(root, lfirst(cell));
		int position = list_length(ordered);

		while (position > 0 && clause_cost(root, list_nth(ordered, position - 1)) > cost)
			position--;
		ordered = list_insert_nth(ordered, position, lfirst(cell));
	}
	return ordered;
}

/*
 * The node evaluates custom_private's copy of the scan row, which reads the
 * child's columns by position.  custom_exprs shows its Params to the planner.
 */
static Plan *
plan_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
			   List *child_plans)
{
	CustomScan *plan = node_plan_create(path, &aggregate_scan_methods, tlist, child_plans);
	List *scan_row = list_nth(path->custom_private, PATH_SCAN_ROW);

	plan->custom_scan_tlist = make_tlist_from_pathtarget(&(PathTarget){.exprs = scan_row});
	plan->custom_exprs = scan_row;
	plan->scan.plan.qual = cheapest_first(root, list_nth(path->custom_private, PATH_HAVING));
	plan->custom_private =
		list_concat(plan->custom_private, list_nth(path->custom_private, PATH_NODE_PRIVATE));
	return &plan->scan.plan;
}

static const CustomPathMethods aggregate_path_methods = {
	.CustomName = "SkewAggregate",
	.PlanCustomPath = plan_aggregate,
};

/* Of finding the groups of "rows" rows per participant, and of any spilling and merging. */
static Cost
grouping_cost(double rows, double ngroups, int nkeys, int ncells, int workers)
{
	double group_size = nkeys * BYTES_PER_KEY + ncells * (double) sizeof(Datum);
	double capacity = (double) memory_budget() / 2 / Max(group_size, 1);
	double merged = workers > 0 ? Min(rows, ngroups) : 0;

	if (ngroups > capacity)
		merged = rows * (1 - capacity / ngroups) + capacity;
	return cpu_operator_cost * (rows * nkeys * COST_PER_KEY + Min(rows, ngroups) * COST_PER_GROUP +
								merged * (nkeys * (COST_PER_KEY + COST_PER_MERGED_CELL) +
										  ncells * COST_PER_MERGED_CELL));
}

static Cost
generic_aggregate_cost(PlannerInfo *root, const Aggref *aggref)
{
	HeapTuple tuple = aggregate_catalog_row(aggref->aggfnoid);
	QualCost cost = {.per_tuple = cpu_operator_cost * COST_PER_GENERIC_AGGREGATE};

	add_function_cost(root, ((Form_pg_aggregate) GETSTRUCT(tuple))->aggtransfn, NULL, &cost);
	ReleaseSysCache(tuple);
	return cost.per_tuple;
}

/* Of one participant's work on its rows, up to the first group that it emits. */
static Cost
aggregation_cost(const Candidate *candidate, const AggregationSpec *spec, double rows, int workers)
{
	int nkeys = list_length(spec->keys);
	Cost per_row = batch_expr_cost((Node *) aggregate_row_exprs(spec));
	Cost cost = cpu_operator_cost * COST_SETUP +
				grouping_cost(rows, candidate->ngroups, nkeys,
							  list_length(spec->results) * CELLS_PER_RESULT, workers);
	ListCell *cell;

	foreach(cell, spec->results)
	{
		Aggref *aggref = lfirst(cell);

		per_row += cpu_operator_cost * COST_PER_NATIVE_AGGREGATE;
		if (!IsA(aggref, Aggref))
			continue;
		if (aggregate_support(aggref) == AGGREGATE_GENERIC)
			per_row += generic_aggregate_cost(candidate->root, aggref);
		if (aggregate_needs_distinct(aggref))
			cost += grouping_cost(rows, rows / 2, nkeys + 1, 0, workers);
	}
	return cost + per_row * rows;
}

static void
set_path_costs(const Candidate *candidate, const AggregationSpec *spec, const InputPath *input,
			   Path *path)
{
	const AggregateQuery *query = &candidate->query;
	int workers = path->parallel_workers;
	double divisor = workers > 0 ? parallel_divisor(workers) : 1;
	double groups = candidate->ngroups / divisor;
	Selectivity kept = clauselist_selectivity(candidate->root, query->having, 0, JOIN_INNER, NULL);
	QualCost having;

	cost_qual_eval(&having, query->having, candidate->root);
	path->rows = clamp_row_est(candidate->reported_groups / divisor * kept);
	path->startup_cost =
		input->total_cost + having.startup + query->target->cost.startup +
		aggregation_cost(candidate, spec, input->rows / (input->is_partial ? divisor : 1), workers);
	path->total_cost = path->startup_cost + groups * (cpu_tuple_cost / 2 + having.per_tuple +
													  kept * query->target->cost.per_tuple);
}

/*
 * Prefer plain columns, so that the node can see which side of a join each key
 * comes from.  Keys that it cannot evaluate are left to the input.
 */
static bool
choose_input(const Candidate *candidate, int workers, InputPath *input, AggregationSpec *spec)
{
	PathTarget *targets[] = {aggregate_query_columns(candidate->root, &candidate->query),
							 candidate->input_rel->reltarget};

	for (int i = 0; i < (int) lengthof(targets); i++)
	{
		if (aggregate_query_bind(&candidate->query, targets[i]->exprs, spec) &&
			input_path_choose(candidate->root, candidate->input_rel, targets[i], workers, input))
			return true;
	}
	return false;
}

static bool
reads_one_side(PlannerInfo *root, Node *expr, Relids side)
{
	Relids read = bms_intersect(pull_varnos(root, expr), root->all_baserels);

	return bms_is_subset(read, side) || !bms_overlap(read, side);
}

/* Leave out the cost of a join's pairs where it is all but certain that none will be produced. */
static void
expect_preaggregation(const Candidate *candidate, InputPath *input)
{
	const AggregateQuery *query = &candidate->query;
	Node *keys = (Node *) list_truncate(list_copy(query->scan_row), query->nkeys);
	ListCell *cell;

	if (!skewjoin_preaggregate || input->probe_relids == NULL ||
		input->reduced_rows >= input->rows ||
		!reads_one_side(candidate->root, keys, input->probe_relids))
		return;
	for_each_from(cell, query->scan_row, query->nkeys)
	{
		Aggref *aggref = lfirst(cell);

		if (!IsA(aggref, Aggref) || aggregate_support(aggref) == AGGREGATE_GENERIC ||
			aggregate_needs_distinct(aggref) ||
			!reads_one_side(candidate->root, (Node *) aggref, input->probe_relids))
			return;
	}
	input->total_cost -= input->output_cost * (1 - input->reduced_rows / input->rows);
	input->rows = input->reduced_rows;
}

static Path *
create_path(const Candidate *candidate, int workers)
{
	const AggregateQuery *query = &candidate->query;
	AggregationSpec spec;
	InputPath input;
	CustomPath *path;

	if (!choose_input(candidate, workers, &input, &spec) || (workers > 0 && !input.is_partial))
		return NULL;
	path = node_path_create(candidate->output_rel, query->target, &aggregate_path_methods, &input,
							1, workers);
	path->custom_private =
		list_concat(path->custom_private,
					list_make3(query->scan_row, query->having, aggregate_node_private(&spec)));
	expect_preaggregation(candidate, &input);
	set_path_costs(candidate, &spec, &input, &path->path);
	node_path_charge_workers(&path->path);
	return &path->path;
}

/* The planner frees and changes paths, so the Gather and the partial list cannot share one. */
static void
add_parallel_paths(const Candidate *candidate, Path *partial)
{
	RelOptInfo *rel = candidate->output_rel;
	CustomPath *copy = makeNode(CustomPath);
	double rows = clamp_row_est(partial->rows * parallel_divisor(partial->parallel_workers));
	Path *gather =
		node_gather_path(candidate->root, partial,
						 clamp_row_est(rows * candidate->ngroups / candidate->reported_groups));

	*copy = *(CustomPath *) partial;
	gather->rows = rows;
	node_path_add(gather);
	add_partial_path(rel, &copy->path);
}

/*
 * The planner credits a computed key with as many values as its columns have,
 * though such keys mostly serve to make them fewer: months from timestamps,
 * say.  Take the geometric mean of that and of their adding no groups at all.
 * A join must not be planned for too few rows, so an outer query is told the most.
 */
static void
estimate_groups(Candidate *candidate)
{
	PlannerInfo *root = candidate->root;
	List *keys = list_truncate(list_copy(candidate->query.scan_row), candidate->query.nkeys);
	double rows = candidate->input_rel->cheapest_total_path->rows;
	double most = estimate_num_groups(root, keys, rows, NULL, NULL);
	ListCell *cell;

	foreach(cell, keys)
	{
		if (expr_lacks_statistics(root, lfirst(cell)))
			keys = foreach_delete_current(keys, cell);
	}
	candidate->ngroups =
		clamp_row_est(sqrt(most * Min(most, estimate_num_groups(root, keys, rows, NULL, NULL))));
	candidate->reported_groups = root->parent_root == NULL ? candidate->ngroups : most;
}

static bool
describe_query(Candidate *candidate, UpperRelationKind stage, void *extra)
{
	if (stage == UPPERREL_GROUP_AGG)
		return aggregate_query_for_grouping(candidate->root, candidate->output_rel, extra,
											&candidate->query);
	return aggregate_query_for_distinct(candidate->root, candidate->input_rel, &candidate->query);
}

static bool
is_worth_planning(const RelOptInfo *input_rel, const RelOptInfo *output_rel)
{
	const Path *cheapest = linitial(output_rel->pathlist);

	if (IS_UPPER_REL(input_rel) || IS_DUMMY_REL(unconstify(RelOptInfo *, input_rel)) ||
		rel_is_pushed_down(output_rel))
		return false;
	return settings_force_nodes() ||
		   cheapest->total_cost > cpu_operator_cost * COST_SETUP * WORTHWHILE_SETUPS;
}

static bool
may_hash_groups(const PlannerInfo *root)
{
	return enable_hashagg && (settings_force_nodes() || !is_run_repeatedly(root));
}

static bool
reads_gathered_rows(const Path *path)
{
	const Path *input = linitial(((const CustomPath *) path)->custom_paths);

	if (IsA(input, ProjectionPath))
		input = ((const ProjectionPath *) input)->subpath;
	return IsA(input, GatherPath);
}

void
aggregate_paths_add(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input_rel,
					RelOptInfo *output_rel, void *extra)
{
	Candidate candidate = {root, input_rel, output_rel};
	Path *serial;
	Path *partial = NULL;
	int workers;

	if (!skewjoin_enabled || (stage != UPPERREL_GROUP_AGG && stage != UPPERREL_DISTINCT) ||
		!is_worth_planning(input_rel, output_rel) || !describe_query(&candidate, stage, extra) ||
		(!candidate.query.has_total && !may_hash_groups(root)) || may_select_record_field(root))
		return;
	estimate_groups(&candidate);
	serial = create_path(&candidate, 0);
	if (serial == NULL)
		return;
	workers = may_use_workers(root, output_rel) ? input_workers(root, input_rel) : 0;
	if (workers > 0)
		partial = create_path(&candidate, workers);

	if (settings_force_nodes())
		output_rel->pathlist = output_rel->partial_pathlist = NIL;

	/* Gathering rows only to group them can tie on paper, and loses badly if there are more. */
	if (partial == NULL || !reads_gathered_rows(serial))
		node_path_add(serial);
	if (partial != NULL)
		add_parallel_paths(&candidate, partial);
}

static bool
streams_from_node(const Path *path)
{
	if (IsA(path, SubqueryScanPath))
		return streams_from_node(((const SubqueryScanPath *) path)->subpath);
	if (IsA(path, ProjectionPath))
		return streams_from_node(((const ProjectionPath *) path)->subpath);
	if (IsA(path, GatherPath))
		return streams_from_node(((const GatherPath *) path)->subpath);
	return IsA(path, CustomPath) && ((const CustomPath *) path)->methods == &aggregate_path_methods;
}

static void
materialize_inner_paths(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path **inner;

		if (!IsA(lfirst(cell), NestPath))
			continue;
		inner = &((JoinPath *) lfirst(cell))->innerjoinpath;
		if ((*inner)->param_info == NULL && streams_from_node(*inner))
			*inner = (Path *) create_material_path((*inner)->parent, *inner);
	}
}

/*
 * The planner adds no Materialize if it expects one outer row.  Should there be
 * thousands, a HashAggregate would reread its table, but the node its input.
 */
void
aggregate_paths_materialize(RelOptInfo *joinrel, const RelOptInfo *inner)
{
	if (inner->subroot == NULL || !enable_material)
		return;
	materialize_inner_paths(joinrel->pathlist);
	materialize_inner_paths(joinrel->partial_pathlist);
}
