/*
 * bucket_sql.c
 *		skewjoin.bucket_sql(): the statements that make a hash-partitioned copy.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "functions/inputs.h"
#include "functions/result_rows.h"
#include "functions/sql_text.h"
#include "settings.h"

typedef struct Script
{
	ResultRows *result;
	int nsteps;
} Script;

SQL_FUNCTION(skewjoin_bucket_sql);

static void
add_step(Script *script, const char *statement)
{
	result_int(script->result, ++script->nsteps);
	result_text(script->result, psprintf("%s;", statement));
}

/* LIKE would be shorter, but cannot take a query. */
static char *
column_definitions(UserSource source, const char *select)
{
	MemoryContext context = CurrentMemoryContext;
	Argument argument = {"source", source.sql};
	TupleDesc columns = ExecCleanTypeFromTL(analyze_argument(argument, select)->targetList);
	List *volatile definitions = NIL;

	PG_TRY();
	{
		CheckAttributeNamesTypes(columns, RELKIND_PARTITIONED_TABLE, 0);
	}
	PG_CATCH();
	{
		rethrow_for_argument(argument, context);
	}
	PG_END_TRY();

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		char *definition = psprintf("%s %s", quote_identifier(NameStr(column->attname)),
									format_type_with_typemod(column->atttypid, column->atttypmod));

		if (column->attcollation != get_typcollation(column->atttypid))
			definition = psprintf("%s COLLATE %s", definition,
								  generate_collation_name(column->attcollation));
		definitions = lappend(definitions, definition);
	}
	return sql_text_join(definitions, ", ");
}

/* Does it read a system column or the whole row, or make an anonymous record? */
static bool
is_unfit_for_partitioning(const KeyPart *part)
{
	Bitmapset *columns = NULL;

	pull_varattnos(part->expr, 1, &columns);
	return bms_next_member(columns, -1) + FirstLowInvalidHeapAttributeNumber <= 0 ||
		   get_typtype(part->type) == TYPTYPE_PSEUDO;
}

static const char *
partition_key_part(Argument key, const KeyPart *part, UserSource source)
{
	if (part->column != NULL)
		return quote_identifier(part->column);
	if (contain_mutable_functions(part->expr) || checkExprHasSubLink(part->expr))
		ereport(ERROR, (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
						errmsg_argument(key, "a partition key must be immutable"),
						errhint("Compute it in a query or view, and name that column.")));
	if (is_unfit_for_partitioning(part))
		ereport(ERROR, (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
						errmsg_argument(key, "a partition key must be made of ordinary columns")));
	if (!OidIsValid(source.relid))
		return part->sql;

	/* As typed, its columns may be qualified by the name of the original. */
	return psprintf(
		"(%s)",
		deparse_expression(part->expr, deparse_context_for("copy", source.relid), false, false));
}

static char *
partition_key(Argument key, UserSource source)
{
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, user_key_parse(key, source))
		parts = lappend(parts, pstrdup(partition_key_part(key, lfirst(cell), source)));
	return sql_text_join(parts, ", ");
}

static char *
qualified_name(Oid schema, const char *name)
{
	return quote_qualified_identifier(get_namespace_name_or_temp(schema), name);
}

Datum
skewjoin_bucket_sql(PG_FUNCTION_ARGS)
{
	Script script = {.result = result_begin(fcinfo, 2)};
	UserSource source = user_source_from_arg(fcinfo, 0);
	char *key = partition_key(arg_text(fcinfo, 1, "key"), source);
	int buckets = arg_int(fcinfo, 2, "buckets", 1, MAX_PARTITIONS);
	bool is_query = !OidIsValid(source.relid);
	char *select = psprintf("SELECT * FROM %s%s", source.sql, is_query ? " AS source" : "");

	/* The new names are free, and short enough to stay distinct. */
	Oid schema = is_query ? RangeVarGetCreationNamespace(makeRangeVar(NULL, "query", -1))
						  : get_rel_namespace(source.relid);
	char *name = ChooseRelationName(is_query ? "query" : get_rel_name(source.relid), NULL,
									"bucketed", schema, false);
	char *copy = qualified_name(schema, name);

	add_step(&script, psprintf("CREATE TABLE %s (%s) PARTITION BY HASH (%s)", copy,
							   column_definitions(source, select), key));
	for (int i = 0; i < buckets; i++)
	{
		char *bucket =
			ChooseRelationName(name, NULL, psprintf("%d_of_%d", i, buckets), schema, false);

		add_step(
			&script,
			psprintf("CREATE TABLE %s PARTITION OF %s FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
					 qualified_name(schema, bucket), copy, buckets, i));
	}
	add_step(&script, psprintf("INSERT INTO %s %s", copy, select));
	add_step(&script, psprintf("ANALYZE %s", copy));
	return (Datum) 0;
}
