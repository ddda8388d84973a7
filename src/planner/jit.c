/*
 * jit.c
 *		Keeping the cost of our nodes from switching JIT compilation on.
 *
 * Our nodes run no compiled code, and compiling the rest of a plan can take
 * longer than they do.
 */
#include "postgres.h"

#include "jit/jit.h"
#include "miscadmin.h"

#include "executor/metrics.h"
#include "planner/jit.h"

static List *
child_plans(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_Append:
			return ((const Append *) plan)->appendplans;
		case T_MergeAppend:
			return ((const MergeAppend *) plan)->mergeplans;
		case T_CustomScan:
			return ((const CustomScan *) plan)->custom_plans;
		case T_SubqueryScan:
			return list_make1(((const SubqueryScan *) plan)->subplan);
		default:
			return list_make2(plan->lefttree, plan->righttree);
	}
}

static bool
is_ours(const Plan *plan, bool feeds_our_node)
{
	if (IsA(plan, Gather))
		return skew_node_name(plan->lefttree) != NULL;
	return skew_node_name(plan) != NULL ||
		   (feeds_our_node && (IsA(plan, SeqScan) || IsA(plan, Append)));
}

/* The part of a plan's cost that is spent in our nodes, or on moving their rows in and out. */
static Cost
our_cost(const Plan *plan, bool feeds_our_node)
{
	bool ours = is_ours(plan, feeds_our_node);
	List *children = child_plans(plan);
	Cost cost = ours ? plan->total_cost : 0;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, children)
	{
		const Plan *child = lfirst(cell);

		if (child != NULL)
			cost += our_cost(child, ours) - (ours ? child->total_cost : 0);
	}
	return cost;
}

void
jit_reconsider(PlannedStmt *statement)
{
	Cost ours;
	Cost rest;
	ListCell *cell;

	if (statement->jitFlags == PGJIT_NONE)
		return;
	ours = our_cost(statement->planTree, false);
	foreach(cell, statement->subplans)
	{
		if (lfirst(cell) != NULL)
			ours += our_cost(lfirst(cell), false);
	}
	if (ours <= 0)
		return;

	/* Below a LIMIT, a node's cost can be more than the whole plan's. */
	rest = Max(statement->planTree->total_cost - ours, 0);
	if (rest < jit_optimize_above_cost)
		statement->jitFlags &= ~PGJIT_OPT3;
	if (rest < jit_inline_above_cost)
		statement->jitFlags &= ~PGJIT_INLINE;
	if (rest < jit_above_cost)
		statement->jitFlags = PGJIT_NONE;
}
