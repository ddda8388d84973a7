/*
 * tree_sql.c
 *		SQL for a JoinTree.
 *
 * To count a join by some expressions, count each side by its keys and by its
 * part of those expressions, join the counts, and multiply.  A hot key is then
 * one row on each side.
 *
 * Conditions that counts cannot test are left out, which can only add rows.
 * Where they could also hide unmatched rows, every row that might go unmatched
 * is added, so the counts are always those of a superset of the true rows.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"

#include "functions/inputs.h"
#include "functions/measure/bypass.h"
#include "functions/measure/counts.h"
#include "functions/measure/flatten.h"
#include "functions/measure/tree_sql.h"
#include "functions/sql_text.h"

/* A join's expressions, rewritten to read columns that its sides compute. */
typedef struct SideColumns
{
	const JoinTree *join;
	List *exprs[2];
	bool is_output;	 /* evaluated after null extension */
	bool is_guarded; /* inside a CASE */
} SideColumns;

static const char *const side_aliases[] = {"l", "r"};

static char *tree_sql(const JoinTree *tree, List *exprs, bool is_counted);

List *
column_names(int ncolumns)
{
	List *names = NIL;

	for (int i = 1; i <= ncolumns; i++)
		names = lappend(names, psprintf("c%d", i));
	return names;
}

char *
counts_subquery(const char *sql, const char *alias, int ncolumns)
{
	return psprintf("(%s) AS %s (%s)", sql, alias,
					sql_text_join(lappend(column_names(ncolumns), "n"), ", "));
}

static char *
add_up(const List *statements, int ncolumns)
{
	return grouped_sql(column_names(ncolumns), "pg_catalog.sum(n)",
					   counts_subquery(sql_text_join(statements, " UNION ALL "), "t", ncolumns));
}

/* SELECT exprs, 1 FROM the leaf WHERE its filters */
static Query *
leaf_query(const JoinTree *leaf, List *exprs)
{
	Query *query = makeNode(Query);
	ListCell *cell;

	query->commandType = CMD_SELECT;
	query->cteList = leaf->query->cteList;
	foreach(cell, query->cteList)
		query->hasRecursive |= lfirst_node(CommonTableExpr, cell)->cterecursive;
	foreach(cell, leaf->query->rtable)
	{
		bool is_read = list_member_int(leaf->tables, foreach_current_index(cell) + 1);
		RangeTblEntry *rte = is_read ? copyObjectImpl(lfirst(cell)) : unused_table();

		rte->inFromCl = rte->rtekind != RTE_RESULT;
		query->rtable = lappend(query->rtable, rte);
	}

	query->jointree = makeFromExpr(NIL, (Node *) make_ands_explicit(leaf->filters));
	foreach(cell, leaf->tables)
	{
		RangeTblRef *reference = makeNode(RangeTblRef);

		reference->rtindex = lfirst_int(cell);
		query->jointree->fromlist = lappend(query->jointree->fromlist, reference);
	}
	foreach(cell, lappend(list_copy(exprs), makeBoolConst(true, false)))
		query->targetList =
			lappend(query->targetList,
					makeTargetEntry(lfirst(cell), foreach_current_index(cell) + 1, "c", false));
	return query;
}

/* The same query on one partition, whose columns may be in another order. */
static Query *
partition_query(Query *query, int table, Oid partition)
{
	RangeTblEntry *rte = rt_fetch(table, query->rtable);
	AttrMap *columns = make_attrmap(list_length(rte->eref->colnames));
	bool has_whole_row;

	for (int i = 0; i < columns->maplen; i++)
		columns->attnums[i] = get_attnum(partition, get_attname(rte->relid, i + 1, false));
	query = (Query *) map_variable_attnos((Node *) query, table, 0, columns, InvalidOid,
										  &has_whole_row);
	rte = rt_fetch(table, query->rtable);
	rte->relid = partition;
	rte->alias = NULL;
	return query;
}

static List *
leaf_shards(const JoinTree *leaf)
{
	Oid relid = join_tree_relation(leaf);

	if (!OidIsValid(relid) || !rt_fetch(linitial_int(leaf->tables), leaf->query->rtable)->inh)
		return NIL;
	return bypass_sharded_table(relid);
}

static char *
count_query(Query *query, int ncolumns)
{
	return grouped_sql(column_names(ncolumns), COUNT_ROWS_SQL,
					   counts_subquery(pg_get_querydef(query, false), "t", ncolumns));
}

/* postgres_fdw would group a partitioned table on its shards only by the shard key. */
static char *
leaf_counts_sql(const JoinTree *leaf, List *exprs)
{
	Query *query = leaf_query(leaf, exprs);
	List *counts = NIL;
	ListCell *cell;

	foreach(cell, leaf_shards(leaf))
		counts = lappend(counts, count_query(partition_query(query, linitial_int(leaf->tables),
															 lfirst_oid(cell)),
											 list_length(exprs)));
	return counts == NIL ? count_query(query, list_length(exprs))
						 : add_up(counts, list_length(exprs));
}

static Node *
cast_through_text(Node *expr, Oid type)
{
	CoerceViaIO *cast = makeNode(CoerceViaIO);

	cast->arg = (Expr *) expr;
	cast->resulttype = type;
	cast->coerceformat = COERCE_EXPLICIT_CAST;
	return (Node *) cast;
}

static Node *
side_column(SideColumns *columns, Side side, Node *expr)
{
	int position = 0;

	/* A type without equality, such as json, is grouped as its text. */
	if (!OidIsValid(lookup_type_cache(exprType(expr), TYPECACHE_EQ_OPR)->eq_opr))
		return cast_through_text(side_column(columns, side, cast_through_text(expr, TEXTOID)),
								 exprType(expr));
	columns->exprs[side] = list_append_unique(columns->exprs[side], expr);
	while (!equal(list_nth(columns->exprs[side], position), expr))
		position++;
	return (Node *) makeVar((int) side + 1, position + 1, exprType(expr), exprTypmod(expr),
							exprCollation(expr), 0);
}

/* Would the side get the same value, and raise no error that the join would not? */
static bool
side_can_compute(const SideColumns *columns, Side side, Node *node)
{
	Relids used;

	if (!IsA(node, Var) && (columns->is_guarded || IsA(node, List) || IsA(node, NamedArgExpr)))
		return false;
	used = pull_varnos(NULL, node);
	if (bms_is_empty(used) || !bms_is_subset(used, columns->join->sides[side]->relids))
		return false;
	return !columns->is_output || !join_preserves(columns->join, !side) ||
		   !contain_nonstrict_functions(node);
}

static Node *
read_side_columns(Node *node, void *context)
{
	SideColumns *columns = context;
	bool was_guarded = columns->is_guarded;

	if (node == NULL)
		return NULL;
	if (side_can_compute(columns, SIDE_LEFT, node))
		return side_column(columns, SIDE_LEFT, node);
	if (side_can_compute(columns, SIDE_RIGHT, node))
		return columns->is_output && columns->join->type == JOIN_ANTI
				   ? (Node *) makeNullConst(exprType(node), exprTypmod(node), exprCollation(node))
				   : side_column(columns, SIDE_RIGHT, node);

	columns->is_guarded |= IsA(node, CaseExpr);
	node = expression_tree_mutator(node, read_side_columns, columns);
	columns->is_guarded = was_guarded;
	return node;
}

static List *
deparse_context(List *rtable, Relids used)
{
	PlannedStmt *statement = makeNode(PlannedStmt);

	statement->rtable = rtable;
	return deparse_context_for_plan_tree(statement, select_rtable_names_for_explain(rtable, used));
}

static char *
sql_over_sides(SideColumns *columns, Node *expr)
{
	List *rtable = NIL;
	ListCell *cell;

	expr = read_side_columns(expr, columns);
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		RangeTblEntry *rte = unused_table();

		rte->eref = makeAlias(side_aliases[side], NIL);
		foreach(cell, column_names(list_length(columns->exprs[side])))
			rte->eref->colnames = lappend(rte->eref->colnames, makeString(lfirst(cell)));
		rtable = lappend(rtable, rte);
	}
	return deparse_expression(expr, deparse_context(rtable, bms_add_range(NULL, 1, 2)), true, true);
}

/* Append each clause's SQL, but for those with a subquery. */
static List *
add_clauses(List *sql, SideColumns *columns, const List *clauses)
{
	ListCell *cell;

	foreach(cell, clauses)
	{
		if (!checkExprHasSubLink(lfirst(cell)))
			sql = lappend(sql, sql_over_sides(columns, lfirst(cell)));
	}
	return sql;
}

static char *
condition_sql(SideColumns *columns, bool is_counted)
{
	const JoinTree *join = columns->join;
	List *clauses = list_make1("true");

	for (int i = 0; i < list_length(join->operators); i++)
	{
		char *left = sql_over_sides(columns, list_nth(join->keys[SIDE_LEFT], i));
		char *right = sql_over_sides(columns, list_nth(join->keys[SIDE_RIGHT], i));

		clauses =
			lappend(clauses, psprintf("%s %s %s", left,
									  qualified_operator(list_nth_oid(join->operators, i)), right));
	}
	clauses = add_clauses(clauses, columns, join->gates[SIDE_LEFT]);
	clauses = add_clauses(clauses, columns, join->gates[SIDE_RIGHT]);
	return sql_text_join(add_clauses(clauses, columns, is_counted ? NIL : join->residual), " AND ");
}

static char *
from_sql(JoinType type, char *const *sides, const char *condition)
{
	static const char *const keywords[] = {
		[JOIN_INNER] = "INNER", [JOIN_LEFT] = "LEFT", [JOIN_RIGHT] = "RIGHT", [JOIN_FULL] = "FULL"};

	if (type == JOIN_SEMI || type == JOIN_ANTI)
		return psprintf("%s WHERE %sEXISTS (SELECT FROM %s WHERE %s)", sides[SIDE_LEFT],
						type == JOIN_ANTI ? "NOT " : "", sides[SIDE_RIGHT], condition);
	return psprintf("%s %s JOIN %s ON %s WHERE true", sides[SIDE_LEFT], keywords[type],
					sides[SIDE_RIGHT], condition);
}

/* Must rows of this side be counted as unmatched too, even where they seem to match? */
static bool
needs_unmatched_rows(const JoinTree *join, Side side, List *exprs)
{
	if (join->type == JOIN_ANTI || !join_preserves(join, side) || !join_may_miss(join, side))
		return false;
	return join->type == JOIN_FULL ||
		   bms_overlap(pull_varnos(NULL, (Node *) exprs), join->sides[!side]->relids);
}

static char *
count_product(JoinType type, bool is_counted)
{
	if (!is_counted || type == JOIN_SEMI || type == JOIN_ANTI)
		return "l.n";
	return "COALESCE(l.n, 1) OPERATOR(pg_catalog.*) COALESCE(r.n, 1)";
}

static char *
join_sql(const JoinTree *join, List *exprs, bool is_counted)
{
	SideColumns columns = {.join = join};
	const char *condition = condition_sql(&columns, is_counted);
	char *sides[2];
	char *select;
	List *filters;
	List *statements;

	columns.is_output = true;
	select = sql_text_join(
		lappend(add_clauses(NIL, &columns, exprs), count_product(join->type, is_counted)), ", ");
	filters = add_clauses(NIL, &columns, is_counted ? NIL : join->filters);
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
		sides[side] = counts_subquery(tree_sql(join->sides[side], columns.exprs[side], is_counted),
									  side_aliases[side], list_length(columns.exprs[side]));

	if (is_counted && join->type == JOIN_ANTI && join_may_miss(join, SIDE_LEFT))
		condition = "false";
	filters = lcons(from_sql(join->type, sides, condition), filters);
	statements = list_make1(psprintf("SELECT %s FROM %s", select, sql_text_join(filters, " AND ")));
	if (!is_counted)
		return linitial(statements);

	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		if (needs_unmatched_rows(join, side, exprs))
			statements = lappend(
				statements,
				psprintf("SELECT %s FROM %s", select,
						 from_sql(side == SIDE_LEFT ? JOIN_LEFT : JOIN_RIGHT, sides, "false")));
	}
	return add_up(statements, list_length(exprs));
}

static char *
tree_sql(const JoinTree *tree, List *exprs, bool is_counted)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!join_tree_is_leaf(tree))
		return join_sql(tree, exprs, is_counted);
	return is_counted ? leaf_counts_sql(tree, exprs)
					  : pg_get_querydef(leaf_query(tree, exprs), false);
}

char *
tree_counts_sql(const JoinTree *tree, List *exprs)
{
	return tree_sql(tree, exprs, true);
}

char *
tree_rows_sql(const JoinTree *tree)
{
	return tree_sql(tree, NIL, false);
}

bool
tree_has_shards(const JoinTree *tree)
{
	if (join_tree_is_leaf(tree))
		return leaf_shards(tree) != NIL;
	return tree_has_shards(tree->sides[SIDE_LEFT]) || tree_has_shards(tree->sides[SIDE_RIGHT]);
}

/* A bare range table has no WITH clause, which naming the fields of a record column needs. */
static List *
self_contained_rtable(const Query *query)
{
	List *rtable = NIL;
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *cte = lfirst(cell);
		RangeTblEntry *rte = memcpy(palloc(sizeof(RangeTblEntry)), cte, sizeof(RangeTblEntry));

		rtable = lappend(rtable, rte);
		if (cte->rtekind != RTE_CTE)
			continue;
		rte->rtekind = RTE_SUBQUERY;
		rte->subquery = makeNode(Query);
		rte->subquery->cteList = query->cteList;
		rte->subquery->rtable = list_make1(lfirst(cell));
		for (int i = 1; i <= list_length(cte->coltypes); i++)
		{
			Var *column = makeVar(1, i, list_nth_oid(cte->coltypes, i - 1), -1, InvalidOid, 0);

			rte->subquery->targetList = lappend(rte->subquery->targetList,
												makeTargetEntry((Expr *) column, i, NULL, false));
		}
	}
	return rtable;
}

char *
tree_exprs_text(const JoinTree *tree, const List *exprs, const char *separator)
{
	List *rtable = self_contained_rtable(tree->query);
	List *context =
		deparse_context(rtable, bms_union(tree->relids, pull_varnos(NULL, (Node *) exprs)));
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, exprs)
	{
		char *text = deparse_expression(lfirst(cell), context, !join_tree_is_leaf(tree), false);

		/* An operator is printed in parentheses. */
		texts =
			lappend(texts, IsA(lfirst(cell), OpExpr) ? pnstrdup(text + 1, strlen(text) - 2) : text);
	}
	return sql_text_join(texts, separator);
}
