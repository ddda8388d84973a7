/*
 * join_tree.c
 *		A flattened query's joins, each with its keys, and its tables, each with its filters.
 *
 * One pass copies the shape of the query.  A second moves each condition as
 * far down as it can go, and sorts those that stay with a join.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "functions/measure/join_tree.h"

static JoinTree *copy_shape(Query *query, Node *node, List *enclosing);

static List *
conjuncts(Node *clause)
{
	List *clauses = NIL;
	ListCell *cell;

	if (!is_andclause(clause))
		return make_ands_implicit((Expr *) clause);
	foreach(cell, ((BoolExpr *) clause)->args)
		clauses = list_concat(clauses, conjuncts(lfirst(cell)));
	return clauses;
}

static JoinTree *
create_leaf(Query *query, int table)
{
	JoinTree *leaf = palloc0(sizeof(JoinTree));
	Query *alone = makeNode(Query);

	alone->rtable = list_make1(rt_fetch(table, query->rtable));
	leaf->query = query;
	leaf->relids = bms_make_singleton(table);
	leaf->tables = list_make1_int(table);
	leaf->lateral_references = pull_varnos(NULL, (Node *) alone);
	return leaf;
}

/* Add a LATERAL table to the one leaf that it refers to, unless that can be null-extended. */
static bool
attach_lateral(JoinTree *tree, const JoinTree *lateral)
{
	if (!bms_is_subset(lateral->lateral_references, tree->relids))
		return false;
	if (join_tree_is_leaf(tree))
		tree->tables = list_concat(tree->tables, lateral->tables);
	else if (!(!join_preserves(tree, SIDE_RIGHT) &&
			   attach_lateral(tree->sides[SIDE_LEFT], lateral)) &&
			 !(!join_preserves(tree, SIDE_LEFT) &&
			   attach_lateral(tree->sides[SIDE_RIGHT], lateral)))
		return false;
	tree->relids = bms_union(tree->relids, lateral->relids);
	return true;
}

static JoinTree *
create_join(JoinType type, JoinTree *left, JoinTree *right, List *conditions)
{
	JoinTree *join;

	if (type == JOIN_INNER && !bms_is_empty(right->lateral_references) &&
		attach_lateral(left, right))
	{
		left->filters = list_concat(list_concat(left->filters, right->filters), conditions);
		return left;
	}
	join = palloc0(sizeof(JoinTree));
	*join = (JoinTree){.query = left->query,
					   .relids = bms_union(left->relids, right->relids),
					   .type = type,
					   .sides = {left, right},
					   .conditions = conditions};
	return join;
}

static bool
are_connected(const JoinTree *joined, const JoinTree *next, const List *clauses)
{
	ListCell *cell;

	if (!bms_is_empty(next->lateral_references))
		return bms_is_subset(next->lateral_references, joined->relids);
	foreach(cell, clauses)
	{
		Relids used = pull_varnos(NULL, lfirst(cell));

		if (bms_overlap(used, joined->relids) && bms_overlap(used, next->relids) &&
			bms_is_subset(used, bms_union(joined->relids, next->relids)))
			return true;
	}
	return false;
}

/* The position of the first input that would not make a cross join; otherwise 0. */
static int
next_to_join(const JoinTree *joined, const List *inputs, const List *clauses)
{
	ListCell *cell;

	foreach(cell, inputs)
	{
		if (are_connected(joined, lfirst(cell), clauses))
			return foreach_current_index(cell);
	}
	return 0;
}

static JoinTree *
copy_from_list(Query *query, const FromExpr *from, List *enclosing)
{
	List *filters = conjuncts(from->quals);
	List *clauses = list_concat_copy(enclosing, filters);
	JoinTree *tree = copy_shape(query, linitial(from->fromlist), clauses);
	List *inputs = NIL;
	ListCell *cell;

	for_each_from(cell, from->fromlist, 1)
		inputs = lappend(inputs, copy_shape(query, lfirst(cell), clauses));
	while (inputs != NIL)
	{
		int next = next_to_join(tree, inputs, clauses);

		tree = create_join(JOIN_INNER, tree, list_nth(inputs, next), NIL);
		inputs = list_delete_nth_cell(inputs, next);
	}
	tree->filters = list_concat(tree->filters, filters);
	return tree;
}

/* "enclosing" lists the conditions written above the node, which only guide the order. */
static JoinTree *
copy_shape(Query *query, Node *node, List *enclosing)
{
	const JoinExpr *join = (JoinExpr *) node;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return create_leaf(query, ((RangeTblRef *) node)->rtindex);
	if (IsA(node, FromExpr))
		return copy_from_list(query, (FromExpr *) node, enclosing);
	enclosing = list_concat_copy(enclosing, conjuncts(join->quals));
	return create_join(join->jointype, copy_shape(query, join->larg, enclosing),
					   copy_shape(query, join->rarg, enclosing), conjuncts(join->quals));
}

/* A filter that rejects null-extended rows makes an outer join less of one. */
static void
reduce_outer_join(JoinTree *join)
{
	Relids not_null = find_nonnullable_rels((Node *) join->filters);
	bool keeps[2];

	if (join->type == JOIN_SEMI || join->type == JOIN_ANTI)
		return;
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
		keeps[side] =
			join_preserves(join, side) && !bms_overlap(not_null, join->sides[!side]->relids);
	if (keeps[SIDE_LEFT])
		join->type = keeps[SIDE_RIGHT] ? JOIN_FULL : JOIN_LEFT;
	else
		join->type = keeps[SIDE_RIGHT] ? JOIN_RIGHT : JOIN_INNER;
}

static bool
reads_only(Node *expr, const JoinTree *tree)
{
	return bms_is_subset(pull_varnos(NULL, expr), tree->relids);
}

/* Move the clauses that read only "input" there, and return the rest. */
static List *
push_down(List *clauses, JoinTree *input)
{
	ListCell *cell;

	foreach(cell, clauses)
	{
		if (!reads_only(lfirst(cell), input))
			continue;
		input->filters = lappend(input->filters, lfirst(cell));
		clauses = foreach_delete_current(clauses, cell);
	}
	return clauses;
}

/* Does GROUP BY put together exactly the values that the operator finds equal? */
static bool
groups_by(Node *expr, Oid operator)
{
	Oid type = exprType(expr);
	Oid equality = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;

	return OidIsValid(equality) && op_strict(operator) &&
		   (op_hashjoinable(operator, type) || op_mergejoinable(operator, type)) &&
		   equality_ops_are_compatible(operator, equality);
}

static Node *
with_collation(Node *expr, Oid collation)
{
	CollateExpr *collate;

	if (exprCollation(expr) == collation || !OidIsValid(collation))
		return expr;
	collate = makeNode(CollateExpr);
	collate->arg = (Expr *) expr;
	collate->collOid = collation;
	return (Node *) collate;
}

static bool
add_key(JoinTree *join, Node *clause)
{
	const OpExpr *comparison = (OpExpr *) clause;
	bool is_swapped;
	Oid operator;

	if (!IsA(clause, OpExpr) || list_length(comparison->args) != 2)
		return false;
	is_swapped = !reads_only(linitial(comparison->args), join->sides[SIDE_LEFT]);
	operator= is_swapped ? get_commutator(comparison->opno) : comparison->opno;
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		Node *key = list_nth(comparison->args, (int) side ^ is_swapped);

		if (!OidIsValid(operator) || !reads_only(key, join->sides[side]) ||
			!groups_by(key, operator))
			return false;
	}

	join->operators = lappend_oid(join->operators, operator);
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
		join->keys[side] = lappend(
			join->keys[side], with_collation(list_nth(comparison->args, (int) side ^ is_swapped),
											 comparison->inputcollid));
	return true;
}

/* False if counts cannot take the condition into account. */
static bool
add_key_or_gate(JoinTree *join, Node *clause)
{
	if (checkExprHasSubLink(clause) || contain_volatile_functions(clause))
		return false;
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		if (reads_only(clause, join->sides[side]))
		{
			join->gates[side] = lappend(join->gates[side], clause);
			return true;
		}
	}
	return add_key(join, clause);
}

/* LEFT JOIN ... WHERE right.key IS NULL */
static void
recognize_anti_join(JoinTree *join)
{
	ListCell *filter;
	ListCell *key;

	foreach(filter, join->filters)
	{
		foreach(key, join->keys[SIDE_RIGHT])
		{
			if (!equal(find_forced_null_var(lfirst(filter)), strip_implicit_coercions(lfirst(key))))
				continue;
			join->type = JOIN_ANTI;
			join->filters = list_delete_cell(join->filters, filter);
			return;
		}
	}
}

static void
place_conditions(JoinTree *tree)
{
	ListCell *cell;

	if (join_tree_is_leaf(tree))
		return;
	reduce_outer_join(tree);
	if (tree->type == JOIN_INNER)
	{
		tree->conditions = list_concat(tree->conditions, tree->filters);
		tree->filters = NIL;
	}
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		if (!join_preserves(tree, !side))
			tree->filters = push_down(tree->filters, tree->sides[side]);
		if (!join_preserves(tree, side))
			tree->conditions = push_down(tree->conditions, tree->sides[side]);
		place_conditions(tree->sides[side]);
	}
	foreach(cell, tree->conditions)
	{
		if (!add_key_or_gate(tree, lfirst(cell)))
			tree->residual = lappend(tree->residual, lfirst(cell));
	}
	if (tree->type == JOIN_LEFT)
		recognize_anti_join(tree);
}

JoinTree *
join_tree_build(Query *flat)
{
	JoinTree *tree;

	if (flat->jointree->fromlist == NIL)
		return NULL;
	tree = copy_shape(flat, (Node *) flat->jointree, NIL);
	place_conditions(tree);
	return tree;
}

List *
join_tree_joins(JoinTree *tree)
{
	if (tree == NULL || join_tree_is_leaf(tree))
		return NIL;
	return lappend(list_concat(join_tree_joins(tree->sides[SIDE_LEFT]),
							   join_tree_joins(tree->sides[SIDE_RIGHT])),
				   tree);
}

bool
join_tree_is_countable(const JoinTree *tree)
{
	if (join_tree_is_leaf(tree))
		return bms_is_empty(tree->lateral_references);
	return join_tree_is_countable(tree->sides[SIDE_LEFT]) &&
		   join_tree_is_countable(tree->sides[SIDE_RIGHT]);
}

bool
join_tree_is_plain(const JoinTree *tree)
{
	Oid relid = join_tree_relation(tree);

	if (join_tree_is_leaf(tree))
		return OidIsValid(relid) && get_rel_relkind(relid) != RELKIND_VIEW &&
			   !checkExprHasSubLink((Node *) tree->filters);
	return join_tree_is_plain(tree->sides[SIDE_LEFT]) &&
		   join_tree_is_plain(tree->sides[SIDE_RIGHT]);
}

bool
join_tree_is_exact(const JoinTree *tree)
{
	if (join_tree_is_leaf(tree))
		return bms_is_empty(tree->lateral_references) &&
			   !contain_volatile_functions((Node *) tree->filters);
	return tree->filters == NIL && tree->residual == NIL &&
		   join_tree_is_exact(tree->sides[SIDE_LEFT]) &&
		   join_tree_is_exact(tree->sides[SIDE_RIGHT]);
}

bool
join_may_miss(const JoinTree *join, Side side)
{
	return join->residual != NIL || !join_tree_is_exact(join->sides[!side]);
}

Oid
join_tree_relation(const JoinTree *tree)
{
	const RangeTblEntry *rte;

	if (list_length(tree->tables) != 1)
		return InvalidOid;
	rte = rt_fetch(linitial_int(tree->tables), tree->query->rtable);
	return rte->rtekind == RTE_RELATION ? rte->relid : InvalidOid;
}
