/*
 * join_functions.c
 *		skewjoin.salted_join(), isolated_join() and broadcast_join().
 *
 * A call stands for an ordinary join, with a strategy pinned to it.  The join
 * is written as SQL and then analysed and rewritten like any query, which is
 * what checks privileges, expands views and applies row security.  The planner
 * inlines that query where it can; otherwise the function runs it.
 */
#include "postgres.h"

#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "functions/join_call.h"
#include "functions/run_query.h"
#include "planner/inline.h"

/* The columns of the result. */
#define LEFT_ROW 1
#define RIGHT_ROW 2

SQL_FUNCTION(skewjoin_salted_join);
SQL_FUNCTION(skewjoin_isolated_join);
SQL_FUNCTION(skewjoin_broadcast_join);
SQL_FUNCTION(skewjoin_join_support);

/* By JoinKind: what stands between the two operands. */
static const char *const join_syntax[] = {
	"JOIN",
	"LEFT JOIN",
	"RIGHT JOIN",
	"FULL JOIN",
	"WHERE EXISTS (SELECT FROM",
	"WHERE NOT EXISTS (SELECT FROM",
};

static bool
returns_right_rows(const JoinCall *call)
{
	return call->kind != KIND_SEMI && call->kind != KIND_ANTI;
}

static const char *
field_name(const JoinOperand *operand, const RowField *field)
{
	return quote_identifier(get_attname(operand->source.relid, field->field, false));
}

/*
 * Each operand is a subquery of its own, so that the names in its key can mean
 * no other table.  It returns the key and, unless "column" is 0, that column
 * of the result and its fields.
 */
static void
append_operand(StringInfo sql, const JoinOperand *operand, int column, const List *fields)
{
	const UserSource *source = &operand->source;
	ListCell *cell;

	foreach(cell, operand->key)
		appendStringInfo(sql, "%s %s AS key%d", foreach_current_index(cell) == 0 ? "(SELECT" : ",",
						 ((KeyPart *) lfirst(cell))->sql, foreach_current_index(cell));

	/* Without the cast, the star would be expanded. */
	if (column != 0)
		appendStringInfo(sql, ", %s.*::%s AS whole", source->alias, source->sql);
	foreach(cell, fields)
		if (((RowField *) lfirst(cell))->column == column)
			appendStringInfo(sql, ", %s.%s AS field%d", source->alias,
							 field_name(operand, lfirst(cell)), foreach_current_index(cell));
	appendStringInfo(sql, " FROM %s AS %s)", source->sql, source->alias);
}

static void
append_target_list(StringInfo sql, const JoinCall *call, const List *fields)
{
	char *no_right_row = psprintf("NULL::%s", call->right.source.sql);
	ListCell *cell;

	appendStringInfo(sql, "SELECT l.whole AS l, %s AS r",
					 returns_right_rows(call) ? "r.whole" : no_right_row);
	foreach(cell, fields)
	{
		const RowField *field = lfirst(cell);

		if (field->column == RIGHT_ROW && !returns_right_rows(call))
			appendStringInfo(sql, ", (%s).%s", no_right_row, field_name(&call->right, field));
		else
			appendStringInfo(sql, ", %s.field%d", field->column == LEFT_ROW ? "l" : "r",
							 foreach_current_index(cell));
	}
}

/* The "=" that plain SQL finds when the types' own schema is on the search_path. */
static const char *
equality_between(const KeyPart *left, const KeyPart *right)
{
	const char *operator= qualified_operator(left->equality);

	return strcmp(operator, qualified_operator(right->equality)) == 0 ? operator
		: "OPERATOR(pg_catalog.=)";
}

static char *
join_sql(const JoinCall *call, const List *fields)
{
	bool has_right_rows = returns_right_rows(call);
	StringInfoData sql;

	initStringInfo(&sql);
	append_target_list(&sql, call, fields);
	appendStringInfoString(&sql, " FROM ");
	append_operand(&sql, &call->left, LEFT_ROW, fields);
	appendStringInfo(&sql, " AS l %s ", join_syntax[call->kind]);
	append_operand(&sql, &call->right, has_right_rows ? RIGHT_ROW : 0, fields);
	appendStringInfo(&sql, " AS r %s", has_right_rows ? "ON" : "WHERE");
	for (int i = 0; i < list_length(call->left.key); i++)
		appendStringInfo(
			&sql, "%s l.key%d %s r.key%d", i == 0 ? "" : " AND", i,
			equality_between(list_nth(call->left.key, i), list_nth(call->right.key, i)), i);
	if (!has_right_rows)
		appendStringInfoChar(&sql, ')');
	return sql.data;
}

/* The OpExprs that compare the keys, in a query from join_sql. */
static List *
key_comparisons(const Query *query)
{
	Node *condition = query->jointree->quals;

	if (condition == NULL)
		condition = linitial_node(JoinExpr, query->jointree->fromlist)->quals;
	else
	{
		Node *exists = is_notclause(condition) ? (Node *) get_notclausearg(condition) : condition;

		condition = castNode(Query, castNode(SubLink, exists)->subselect)->jointree->quals;
	}
	return make_ands_implicit((Expr *) condition);
}

static void
require_hashable(const JoinCall *call, const List *comparisons)
{
	ListCell *cell;

	foreach(cell, comparisons)
	{
		OpExpr *comparison = lfirst_node(OpExpr, cell);
		Oid left_type = exprType(get_leftop(comparison));
		Oid right_type = exprType(get_rightop(comparison));

		if (!op_hashjoinable(comparison->opno, left_type))
			ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FUNCTION),
							errmsg_argument(
								call->key,
								psprintf("types %s and %s have no hash function in common",
										 format_type_be(left_type), format_type_be(right_type))),
							errhint("Cast one side to the type of the other.")));
	}
}

/* The rewritten and pinned query; "sql" receives its text. */
static Query *
join_query(FunctionCallInfo fcinfo, JoinStrategy strategy, const List *fields, const char **sql)
{
	JoinCall call = join_call_parse(fcinfo, strategy);
	Query *query;
	List *comparisons;

	*sql = join_sql(&call, fields);
	query = query_rewritten(analyze_argument(call.key, *sql));
	comparisons = key_comparisons(query);
	require_hashable(&call, comparisons);
	call.pin.hot_keys = join_call_hot_keys(&call, comparisons);
	join_pin_attach(&call.pin, comparisons);
	return query;
}

static Datum
run_join(FunctionCallInfo fcinfo, JoinStrategy strategy)
{
	const char *sql;
	Query *query = join_query(fcinfo, strategy, NIL, &sql);

	InitMaterializedSRF(fcinfo, 0);
	query_end(query_run(query, sql, ((ReturnSetInfo *) fcinfo->resultinfo)->setResult, 0));
	return (Datum) 0;
}

Datum
skewjoin_salted_join(PG_FUNCTION_ARGS)
{
	return run_join(fcinfo, STRATEGY_SALT);
}

Datum
skewjoin_isolated_join(PG_FUNCTION_ARGS)
{
	return run_join(fcinfo, STRATEGY_ISOLATE);
}

Datum
skewjoin_broadcast_join(PG_FUNCTION_ARGS)
{
	return run_join(fcinfo, STRATEGY_BROADCAST);
}

static Query *
expand_join(FunctionCallInfo call, const List *fields)
{
	PGFunction function = call->flinfo->fn_addr;
	JoinStrategy strategy = function == skewjoin_salted_join	 ? STRATEGY_SALT
							: function == skewjoin_isolated_join ? STRATEGY_ISOLATE
																 : STRATEGY_BROADCAST;
	const char *sql;

	return join_query(call, strategy, fields, &sql);
}

Datum
skewjoin_join_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
		inline_calls((SupportRequestSimplify *) request, expand_join);
	PG_RETURN_POINTER(NULL);
}
