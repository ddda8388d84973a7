/*
 * sides.c
 *		Dividing a grouping's keys and accumulators between the sides of a join.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "aggregate/sides.h"
#include "batch/source.h"

static Node *
substitute_outputs(Node *node, void *outputs)
{
	if (node != NULL && IsA(node, Var))
		return list_nth(outputs, ((Var *) node)->varattno - 1);
	return expression_tree_mutator(node, substitute_outputs, outputs);
}

static bool
are_build_columns(const Bitmapset *columns, const JoinSpec *join)
{
	return bms_next_member(columns, -1) >= joined_column(join, 0);
}

bool
grouping_is_by_build(const Grouping *grouping, const JoinSpec *join, List *outputs)
{
	return are_build_columns(
		batch_expr_columns(substitute_outputs((Node *) grouping->keys, outputs)), join);
}

/* The side that can evaluate these expressions alone; else NULL. */
static GroupingSide *
find_side(SplitGrouping *split, List *exprs)
{
	Bitmapset *columns = batch_expr_columns((Node *) exprs);
	GroupingSide *side = &split->sides[PROBE];

	if (are_build_columns(columns, split->join))
	{
		side = &split->sides[BUILD];
		split->build_columns = bms_join(split->build_columns, columns);
	}
	else if (bms_next_member(columns, joined_column(split->join, 0) - 1) >= 0)
		return NULL;
	inflation_add(&side->inflation, exprs);
	return side;
}

static bool
split_keys(SplitGrouping *split, List *outputs, PlanState *parent)
{
	for (int i = 0; i < split->whole->nkeys; i++)
	{
		Node *key = substitute_outputs(list_nth(split->whole->keys, i), outputs);
		GroupingSide *side = find_side(split, list_make1(key));

		if (side == NULL)
			return false;
		grouping_add_key(side->grouping, (Expr *) key, list_nth_oid(split->whole->operators, i),
						 parent);
		llast_oid(side->grouping->collations) = list_nth_oid(split->whole->collations, i);
		side->key_positions = lappend_int(side->key_positions, i);
	}
	return true;
}

static bool
split_accumulators(SplitGrouping *split, List *outputs, PlanState *parent)
{
	ListCell *cell;

	foreach(cell, split->whole->layout->accumulators)
	{
		Accumulator *whole = lfirst(cell);
		Accumulator part = *whole;
		GroupingSide *side;

		if (whole->source != INPUT_SOURCE)
			continue;
		part.arguments = (List *) substitute_outputs((Node *) whole->arguments, outputs);
		part.filter = (Expr *) substitute_outputs((Node *) whole->filter, outputs);
		side = find_side(split, part.filter ? lcons(part.filter, list_copy(part.arguments))
											: part.arguments);
		if (side == NULL || whole->kind->unweighted)
			return false;
		side->parts =
			lappend(side->parts, (void *) layout_add(side->grouping->layout, part, parent));
		side->wholes = lappend(side->wholes, whole);
	}
	return true;
}

SplitGrouping *
grouping_split(const Grouping *whole, const JoinSpec *join, List *outputs, PlanState *parent)
{
	SplitGrouping *split = palloc0(sizeof(SplitGrouping));

	split->whole = whole;
	split->join = join;
	for (int side = PROBE; side <= BUILD; side++)
	{
		split->sides[side].grouping = grouping_create();
		layout_add(split->sides[side].grouping->layout, (Accumulator){.kind = &row_count_kind},
				   parent);
	}
	if (!split_keys(split, outputs, parent) || !split_accumulators(split, outputs, parent))
		return NULL;
	return split;
}
