/*
 * inputs.c
 *		The "query", "source" and "key" arguments, parsed and checked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_oper.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "functions/inputs.h"
#include "functions/sql_text.h"

static void
refuse_statement(const char *what)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("must be one read-only SELECT, not %s", what)));
}

static Query *
analyze_read_only_select(const char *sql)
{
	List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);
	RawStmt *raw = linitial_node(RawStmt, statements);
	Query *tree;

	if (list_length(statements) > 1)
		refuse_statement(psprintf("%d statements", list_length(statements)));
	if (!IsA(raw->stmt, SelectStmt))
		refuse_statement(CreateCommandName(raw->stmt));

	tree = parse_analyze_fixedparams(raw, sql, NULL, 0, NULL);
	if (tree->commandType != CMD_SELECT || tree->rowMarks != NIL)
		refuse_statement(CreateCommandName((Node *) tree));
	if (tree->hasModifyingCTE)
		refuse_statement("a WITH clause that changes data");
	return tree;
}

Query *
analyze_argument(Argument argument, const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	Query *volatile tree = NULL;

	PG_TRY();
	{
		tree = analyze_read_only_select(sql);
	}
	PG_CATCH();
	{
		rethrow_for_argument(argument, context);
	}
	PG_END_TRY();
	return tree;
}

UserQuery
user_query_parse(Argument argument)
{
	const char *sql = sql_text_trim(argument);

	return (UserQuery){sql, analyze_argument(argument, sql)};
}

char *
qualified_relation_name(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(relid)),
									  get_rel_name(relid));
}

char *
qualified_operator(Oid operator)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator));
	Form_pg_operator form;
	char *sql;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", operator);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	sql = psprintf("OPERATOR(%s.%s)",
				   quote_identifier(get_namespace_name_or_temp(form->oprnamespace)),
				   NameStr(form->oprname));
	ReleaseSysCache(tuple);
	return sql;
}

UserSource
user_source_from_relation(Argument argument, Oid relid)
{
	/* From here on the name keeps meaning this relation. */
	LockRelationOid(relid, AccessShareLock);
	switch (get_rel_relkind(relid))
	{
		case RELKIND_RELATION:
		case RELKIND_PARTITIONED_TABLE:
		case RELKIND_VIEW:
		case RELKIND_MATVIEW:
		case RELKIND_FOREIGN_TABLE:
			return (UserSource){relid, qualified_relation_name(relid),
								quote_identifier(get_rel_name(relid))};
		default:
			ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
							errmsg_argument(argument, "is not a table or view")));
	}
}

static Oid
relation_named(Argument argument)
{
	MemoryContext context = CurrentMemoryContext;
	text *name = cstring_to_text(sql_text_trim(argument));
	volatile Oid relid = InvalidOid;

	PG_TRY();
	{
		relid = RangeVarGetRelid(makeRangeVarFromNameList(textToQualifiedNameList(name)),
								 AccessShareLock, false);
	}
	PG_CATCH();
	{
		rethrow_for_argument(argument, context);
	}
	PG_END_TRY();
	return relid;
}

UserSource
user_source_from_arg(FunctionCallInfo fcinfo, int position)
{
	Argument argument = {.name = "source"};

	if (get_fn_expr_argtype(fcinfo->flinfo, position) == REGCLASSOID)
	{
		Datum relid = arg_datum(fcinfo, position, argument.name);

		argument.value = DatumGetCString(DirectFunctionCall1(regclassout, relid));
		return user_source_from_relation(argument, DatumGetObjectId(relid));
	}

	argument = arg_text(fcinfo, position, argument.name);
	if (sql_text_is_name(argument))
		return user_source_from_relation(argument, relation_named(argument));
	return (UserSource){InvalidOid, psprintf("(%s)", user_query_parse(argument).sql), "source"};
}

static Oid
hashable_equality(Argument argument, Oid type)
{
	Oid equality;
	bool hashable;

	get_sort_group_operators(type, false, false, false, NULL, &equality, NULL, &hashable);
	if (!hashable)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FUNCTION),
						errmsg_argument(argument, psprintf("type %s has no hash function",
														   format_type_be(type))),
						errhint("Cast the key to a type that has one, such as text.")));
	return equality;
}

KeyPart *
user_key_part(Argument argument, const char *piece, UserSource source)
{
	KeyPart *part = palloc0(sizeof(KeyPart));
	Query *tree;
	Node *expr;

	part->sql = psprintf("(%s)", piece);
	tree = analyze_argument(
		argument, psprintf("SELECT %s FROM %s AS %s", part->sql, source.sql, source.alias));
	if (list_length(tree->targetList) != 1 || tree->hasAggs || tree->hasWindowFuncs ||
		tree->hasTargetSRFs)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg_argument(argument, "must give one value for each row"),
						errhint("Put aggregates, window functions and set-returning functions in "
								"a query or view, and name its column.")));

	expr = (Node *) linitial_node(TargetEntry, tree->targetList)->expr;
	if (IsA(expr, Const))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg_argument(argument, "a constant is not a key"),
						errhint("Name a column, in double quotes if it needs quotes.")));
	if (IsA(expr, Var) && ((Var *) expr)->varattno > 0)
		part->column = get_rte_attribute_name(rt_fetch(1, tree->rtable), ((Var *) expr)->varattno);
	part->expr = expr;
	part->type = exprType(expr);
	part->typmod = exprTypmod(expr);
	part->collation = exprCollation(expr);
	part->equality = hashable_equality(argument, part->type);
	return part;
}

List *
user_key_parse(Argument argument, UserSource source)
{
	List *pieces = sql_text_split(argument, argument.value, ',');
	List *parts = NIL;
	ListCell *cell;

	if (list_length(pieces) > MAX_KEY_COLUMNS)
		ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
						errmsg_argument(argument, psprintf("must not have more than %d columns",
														   MAX_KEY_COLUMNS))));
	foreach(cell, pieces)
		parts = lappend(parts, user_key_part(argument, lfirst(cell), source));
	return parts;
}
