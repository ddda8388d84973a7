/*
 * cost.c
 *		What reading and joining batches costs, in the planner's units.
 *
 * Pages cost what they cost any other plan.  The CPU figures are measured
 * times, as multiples of cpu_operator_cost, which stands for about 12 ns of a
 * stock plan's time on the same machine.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "batch/expr.h"
#include "batch/team.h"
#include "planner/cost.h"

#define COST_JOIN_SETUP 6000.0
#define COST_WORTH_IMPROVING 40000.0

/* Per page or row of an input */
#define COST_HEAP_PAGE 70.0
#define COST_HEAP_ROW 0.15
#define COST_HEAP_COLUMN 0.15
#define COST_FROM_SLOT 0.6
#define COST_TO_SLOT 0.5
#define COST_SLOT_COLUMN 0.15

/* Per row of a join */
#define COST_STORE_COLUMN 0.2
#define COST_BUILD 0.6
#define COST_PROBE 0.2
#define COST_UNCACHED 0.4 /* added to both of those as the table outgrows the CPU's cache */
#define COST_SPILL 0.4
#define COST_SORT_STEP 0.15
#define COST_PAIR 0.1
#define COST_OUTPUT_COLUMN 0.08

/* A temporary page is read back soon after it is written, mostly from the kernel's cache. */
#define TEMPORARY_PAGE_SHARE 0.5

/* Of the probe rows that have no partner, those that the early filter lets through */
#define FILTER_MISSES 0.05

#define CACHE_BYTES (1024.0 * 1024)
#define TABLE_BYTES_PER_ROW 16
#define TABLE_SHARE_OF_BUDGET 0.7
#define PAIRS_PER_PAGE 300

Cost
cost_worth_improving(void)
{
	return cpu_operator_cost * COST_WORTH_IMPROVING;
}

static double
participants(int workers)
{
	return workers > 0 ? parallel_divisor(workers) : 1;
}

Cost
cost_heap_batches(const RelOptInfo *rel, const PathTarget *target, int workers)
{
	List *quals = extract_actual_clauses(rel->baserestrictinfo, false);
	Cost per_tuple = cpu_operator_cost * COST_HEAP_ROW;
	Cost per_row = cpu_operator_cost * COST_HEAP_COLUMN * list_length(target->exprs);
	double page_cost;

	if (batch_scan_qual_is_supported(quals, NULL))
		per_tuple += cpu_operator_cost * COST_HEAP_COLUMN * list_length(quals) +
					 batch_expr_cost((Node *) quals);
	else
		per_tuple += cpu_tuple_cost + rel->baserestrictcost.per_tuple;

	get_tablespace_page_costs(rel->reltablespace, NULL, &page_cost);
	return rel->baserestrictcost.startup + page_cost * rel->pages +
		   (cpu_operator_cost * COST_HEAP_PAGE * rel->pages + per_tuple * rel->tuples +
			(per_row + target->cost.per_tuple) * rel->rows) /
			   participants(workers);
}

static Cost
cost_slots(double rows, double per_row, const PathTarget *target)
{
	return cpu_operator_cost * rows * (per_row + COST_SLOT_COLUMN * list_length(target->exprs));
}

Cost
cost_from_slots(double rows, const PathTarget *target)
{
	return cost_slots(rows, COST_FROM_SLOT, target);
}

Cost
cost_to_slots(double rows, const PathTarget *target)
{
	return cost_slots(rows, COST_TO_SLOT, target);
}

/* Of copying one row of an input into a block and out again. */
static Cost
cost_store(const InputPath *input, bool on_disk)
{
	const PathTarget *target = input->path->pathtarget;
	Cost cost = cpu_operator_cost * COST_STORE_COLUMN * list_length(target->exprs);

	if (on_disk)
		cost += cpu_operator_cost * COST_SPILL +
				seq_page_cost * TEMPORARY_PAGE_SHARE * target->width / BLCKSZ;
	return cost;
}

/* Of testing the pairs that share a key, and gathering those that are output. */
static Cost
cost_matches(const JoinRecipe *recipe, double probe_rows, double build_rows, double rows)
{
	const JoinClauses *clauses = recipe->clauses;
	double tested = clauses->pairs;
	Cost cost = rows * (cpu_operator_cost *
							(COST_PAIR + COST_OUTPUT_COLUMN * list_length(recipe->target->exprs)) +
						clauses->filter_cost);

	if (clauses->condition == NIL)
		return cost;

	/* Bounds trade the pairs outside them for a sort and two searches. */
	if (recipe->nbounds > 0)
	{
		double steps = log2(Max(tested / probe_rows, 2));
		double searched = tested * pow(DEFAULT_INEQ_SEL, recipe->nbounds) +
						  (probe_rows + build_rows) * steps * COST_SORT_STEP / COST_PAIR;

		tested = Min(tested, searched);
	}
	return cost + tested * (cpu_operator_cost * (COST_PAIR + 2 * COST_OUTPUT_COLUMN) +
							clauses->condition_cost);
}

void
cost_join(const JoinRecipe *recipe, const InputPath *inputs, int workers, InputPath *join)
{
	const InputPath *probe = &inputs[PROBE];
	const InputPath *build = &inputs[BUILD];
	double divisor = participants(workers);
	double table_bytes = build->rows * (TABLE_BYTES_PER_ROW + build->path->pathtarget->width);
	bool spills = table_bytes > (double) memory_budget() * TABLE_SHARE_OF_BUDGET;
	double uncached = COST_UNCACHED * table_bytes / (table_bytes + CACHE_BYTES);
	Cost key_cost = recipe->clauses->key_cost;
	Cost building = build->rows * (cpu_operator_cost * (COST_BUILD + uncached) + key_cost);
	Cost probing = probe->rows * (cpu_operator_cost * (COST_PROBE + uncached) + key_cost);
	Cost reading = probe->total_cost - probe->startup_cost;
	Cost matching = cost_matches(recipe, probe->rows, build->rows, join->rows) / divisor;
	Cost running = probing / divisor + matching;
	Cost startup = cpu_operator_cost * COST_JOIN_SETUP + probe->startup_cost + build->total_cost +
				   cost_store(build, spills) * build->rows / divisor;

	/* Participants share out partitions, but each builds a resident table for itself. */
	if (spills)
	{
		double stored = Min(recipe->clauses->pairs + probe->rows * FILTER_MISSES, probe->rows);

		startup += reading + (building + stored * cost_store(probe, true)) / divisor;
	}
	else
	{
		startup += building;
		running += reading;
	}
	join->startup_cost = startup + running * Min(BATCH_ROWS / probe->rows, 1);
	join->total_cost = startup + running;

	if ((recipe->outputs & OUTPUT_PAIRS) && recipe->clauses->condition == NIL &&
		recipe->clauses->filter == NIL)
	{
		join->probe_relids = recipe->sides[PROBE]->relids;
		join->reduced_rows = probe->rows + build->rows;
		join->output_cost = matching;
	}
}

double
join_work_in_pages(const JoinClauses *clauses)
{
	return clauses->pairs / PAIRS_PER_PAGE;
}
