/*
 * flatten.c
 *		A query with its joins brought into one join tree.
 *
 * The planner's own pull-up of subqueries leaves nodes that cannot be printed
 * as SQL.  Here a merged subquery becomes a join alias for its own target
 * list, and is then expanded like any other.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "compat.h"
#include "functions/measure/bypass.h"
#include "functions/measure/flatten.h"

/* WITH queries that each read the last one twice would otherwise grow without end. */
#define MAX_RANGE_TABLE 500

typedef struct Levels
{
	List *queries;
	List *listed; /* so that a WITH query that is read twice is listed once */
} Levels;

static Query *flatten_level(const Query *query, List *outer_ctes);

RangeTblEntry *
unused_table(void)
{
	RangeTblEntry *rte = makeNode(RangeTblEntry);

	rte->rtekind = RTE_RESULT;
	rte->eref = makeAlias("unused", NIL);
	return rte;
}

static const CommonTableExpr *
cte_named(const List *ctes, const char *name)
{
	ListCell *cell;

	foreach(cell, ctes)
	{
		if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}

/* The query that a table stands for, if it can be run by itself under the names of "ctes". */
static const Query *
query_behind(const RangeTblEntry *rte, const List *ctes)
{
	const Query *query = NULL;
	ListCell *cell;

	if (rte->rtekind == RTE_SUBQUERY && !rte->lateral)
		query = rte->subquery;
	else if (rte->rtekind == RTE_RELATION && rte->inFromCl)
		query = bypass_view(rte->relid);
	else if (rte->rtekind == RTE_CTE && !cte_named(ctes, rte->ctename)->cterecursive)
		query = (Query *) cte_named(ctes, rte->ctename)->ctequery;

	foreach(cell, query == NULL ? NIL : query->cteList)
	{
		if (cte_named(ctes, lfirst_node(CommonTableExpr, cell)->ctename) != NULL)
			return NULL;
	}
	return query;
}

static bool
only_selects_and_joins(const Query *query)
{
	return !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
		   query->groupClause == NIL && query->groupingSets == NIL && query->havingQual == NULL &&
		   query->distinctClause == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL && query->cteList == NIL && query->jointree->fromlist != NIL;
}

/* On the nullable side of an outer join, a column must turn NULL when its tables do. */
static bool
can_replace_columns(List *exprs, bool is_nullable)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		Node *expr = lfirst(cell);

		if (contain_volatile_functions(expr) || checkExprHasSubLink(expr) ||
			(is_nullable && (contain_nonstrict_functions(expr) || !contain_var_clause(expr))))
			return false;
	}
	return true;
}

static Node *
merge_subquery(Query *query, RangeTblRef *reference, bool is_nullable)
{
	RangeTblEntry *rte = rt_fetch(reference->rtindex, query->rtable);
	const Query *behind = query_behind(rte, query->cteList);
	Query *subquery;

	if (behind == NULL || !only_selects_and_joins(behind))
		return (Node *) reference;
	subquery = flatten_level(behind, query->cteList);
	if (!can_replace_columns(get_tlist_exprs(subquery->targetList, false), is_nullable))
		return (Node *) reference;

	subquery->cteList = NIL;
	OffsetVarNodes((Node *) subquery, list_length(query->rtable), 0);
	query->rtable = list_concat(query->rtable, subquery->rtable);
	if (list_length(query->rtable) > MAX_RANGE_TABLE)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("cannot measure a query of more than %d tables and joins",
							   MAX_RANGE_TABLE)));
	rte->rtekind = RTE_JOIN;
	rte->joinaliasvars = get_tlist_exprs(subquery->targetList, false);
	return (Node *) subquery->jointree;
}

static Node *
merge_subqueries(Query *query, Node *node, bool is_nullable)
{
	JoinExpr *join = (JoinExpr *) node;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return merge_subquery(query, (RangeTblRef *) node, is_nullable);
	if (IsA(node, FromExpr))
	{
		foreach(cell, ((FromExpr *) node)->fromlist)
			lfirst(cell) = merge_subqueries(query, lfirst(cell), is_nullable);
		return node;
	}
	join->larg = merge_subqueries(query, join->larg,
								  is_nullable || join->jointype == JOIN_RIGHT ||
									  join->jointype == JOIN_FULL);
	join->rarg =
		merge_subqueries(query, join->rarg,
						 is_nullable || join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL);
	return node;
}

/* Make the level's Vars forget the joins they came through, and adopt the outer WITH queries. */
static bool
detach_level(Node *node, void *context)
{
	Index depth = *(Index *) context;
	Var *var = (Var *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, detach_level, &(Index){depth + 1},
								 QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *rte = (RangeTblEntry *) node;

		rte->ctelevelsup = Min(rte->ctelevelsup, depth);
		return false;
	}
	if (IsA(node, Var) && var->varlevelsup == depth)
	{
		var->varnosyn = var->varno;
		var->varattnosyn = var->varattno;
		var_forget_outer_joins(var);
	}
	return expression_tree_walker(node, detach_level, context);
}

static void *
expanded(Query *query, void *node)
{
	return expand_join_aliases(query, node);
}

static void
remove_join_aliases(Query *query)
{
	ListCell *cell;

	query_tree_walker(query, detach_level, &(Index){0}, QTW_EXAMINE_RTES_BEFORE);
	query->jointree = expanded(query, query->jointree);
	query->targetList = expanded(query, query->targetList);
	query->havingQual = expanded(query, query->havingQual);
	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (!rte->lateral)
			continue;
		rte->subquery = expanded(query, rte->subquery);
		rte->functions = expanded(query, rte->functions);
		rte->tablefunc = expanded(query, rte->tablefunc);
		rte->values_lists = expanded(query, rte->values_lists);
	}
	foreach(cell, query->rtable)
	{
		if (!rte_is_table(lfirst_node(RangeTblEntry, cell)))
			lfirst(cell) = unused_table();
	}
}

static Query *
flatten_level(const Query *query, List *outer_ctes)
{
	Query *flat = copyObjectImpl(query);
	PlannerInfo *root = makeNode(PlannerInfo);

	CHECK_FOR_INTERRUPTS();
	flat->targetList = (List *) expand_group_exprs(flat, (Node *) flat->targetList);
	flat->havingQual = expand_group_exprs(flat, flat->havingQual);
	flat->cteList = list_concat_copy(outer_ctes, flat->cteList);
	root->parse = flat;
	root->glob = makeNode(PlannerGlobal);
	pull_up_sublinks(root);
	merge_subqueries(flat, (Node *) flat->jointree, false);
	remove_join_aliases(flat);
	return flat;
}

Query *
flatten_query(const Query *query)
{
	return flatten_level(query, NIL);
}

static void
add_levels(Levels *levels, const Query *query, List *outer_ctes)
{
	Query *flat = flatten_level(query, outer_ctes);
	ListCell *cell;

	foreach(cell, flat->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);
		const Query *behind = query_behind(rte, flat->cteList);

		if (behind == NULL || list_member_ptr(levels->listed, behind))
			continue;
		levels->listed = lappend(levels->listed, unconstify(Query *, behind));
		add_levels(levels, behind, flat->cteList);
	}
	levels->queries = lappend(levels->queries, flat);
}

List *
flatten_all_levels(const Query *query)
{
	Levels levels = {0};

	add_levels(&levels, query, NIL);
	return levels.queries;
}
