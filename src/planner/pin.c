/*
 * pin.c
 *		Carry a join function's strategy from its call to the join hook.
 *
 * In between, the planner copies the query, renumbers its relations and
 * dissolves views and subqueries.  What survives all that is the comparison of
 * the keys, in the join tree.  So the comparison is tagged with the number of
 * its pin, in the parse location, where any negative value means "unknown" to
 * PostgreSQL.  The pinned join is the lowest that can evaluate a tagged
 * comparison, in whatever order the relations are joined.
 *
 * A pin only steers the choice of plan: losing one cannot change the rows.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "planner/pin.h"

#define FIRST_TAG (-2) /* the parser itself uses -1 */

typedef struct LivePin
{
	JoinPin pin;
	int tag;
	dlist_node link;
	MemoryContextCallback on_reset;
} LivePin;

/* Newest first, so the tags ascend. */
static dlist_head live_pins = DLIST_STATIC_INIT(live_pins);

static void
forget_pin(void *live)
{
	dlist_delete(&((LivePin *) live)->link);
}

void
join_pin_attach(const JoinPin *pin, List *comparisons)
{
	LivePin *live = palloc0(sizeof(LivePin));
	ListCell *cell;

	live->pin = *pin;
	live->tag = dlist_is_empty(&live_pins) ? FIRST_TAG
										   : dlist_head_element(LivePin, link, &live_pins)->tag - 1;
	live->on_reset.func = forget_pin;
	live->on_reset.arg = live;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &live->on_reset);
	dlist_push_head(&live_pins, &live->link);

	foreach(cell, comparisons)
		lfirst_node(OpExpr, cell)->location = live->tag;
}

static const JoinPin *
pin_with_tag(int tag)
{
	dlist_iter iter;

	dlist_foreach(iter, &live_pins)
	{
		const LivePin *live = dlist_container(LivePin, link, iter.cur);

		if (live->tag == tag)
			return &live->pin;
	}
	return NULL;
}

static bool
collect_tagged(Node *node, void *comparisons)
{
	if (node == NULL)
		return false;
	if (IsA(node, OpExpr) && ((OpExpr *) node)->location <= FIRST_TAG)
		*(List **) comparisons = lappend(*(List **) comparisons, node);
	return expression_tree_walker(node, collect_tagged, comparisons);
}

/* The join tree speaks of whole tables, also when we are joining their partitions. */
static Relids
join_tree_relids(const RelOptInfo *rel)
{
	return IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids;
}

static bool
join_is_first_to_compare(PlannerInfo *root, OpExpr *comparison, Relids outer, Relids inner)
{
	Relids needed = bms_intersect(pull_varnos(root, (Node *) comparison), root->all_baserels);

	return bms_overlap(needed, outer) && bms_overlap(needed, inner) &&
		   bms_is_subset(needed, bms_union(outer, inner));
}

static List *
translate_to_partitions(PlannerInfo *root, List *exprs, RelOptInfo *rel)
{
	return IS_OTHER_REL(rel) ? (List *) adjust_attrs_from_top_parent(root, (Node *) exprs, rel)
							 : exprs;
}

static List *
left_operands(List *comparisons, int tag)
{
	List *operands = NIL;
	ListCell *cell;

	foreach(cell, comparisons)
	{
		OpExpr *comparison = lfirst_node(OpExpr, cell);

		if (comparison->location == tag)
			operands = lappend(operands, get_leftop(comparison));
	}
	return operands;
}

bool
join_pin_find(PlannerInfo *root, RelOptInfo *outerrel, RelOptInfo *innerrel, JoinPin *pin)
{
	List *comparisons = NIL;
	ListCell *cell;

	if (dlist_is_empty(&live_pins))
		return false;

	collect_tagged((Node *) root->parse->jointree, &comparisons);
	foreach(cell, comparisons)
	{
		OpExpr *comparison = lfirst_node(OpExpr, cell);
		const JoinPin *found = pin_with_tag(comparison->location);

		if (found == NULL || !join_is_first_to_compare(root, comparison, join_tree_relids(outerrel),
													   join_tree_relids(innerrel)))
			continue;

		*pin = *found;
		pin->key_vars = left_operands(comparisons, comparison->location);
		pin->key_vars = translate_to_partitions(root, pin->key_vars, outerrel);
		pin->key_vars = translate_to_partitions(root, pin->key_vars, innerrel);

		/* Constant folding can remove a comparison, which leaves part of each hot key homeless. */
		if (pin->hot_keys != NIL &&
			list_length(linitial(pin->hot_keys)) != list_length(pin->key_vars))
			pin->hot_keys = NIL;
		return true;
	}
	return false;
}
