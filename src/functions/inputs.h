/*
 * inputs.h
 *		The "query", "source" and "key" arguments, parsed and checked.
 *
 * Each comes out as SQL text that is safe to embed in a larger statement.
 * Names that the user typed resolve through the user's search_path, as in any
 * query.  Privileges are checked when a statement runs, not here.
 */
#ifndef SKEWJOIN_INPUTS_H
#define SKEWJOIN_INPUTS_H

#include "nodes/parsenodes.h"

#include "functions/args.h"

#define MAX_KEY_COLUMNS 32

/* One read-only SELECT. */
typedef struct UserQuery
{
	const char *sql; /* can stand inside parentheses */
	Query *tree;	 /* analysed, not rewritten */
} UserQuery;

typedef struct UserSource
{
	Oid relid;		   /* InvalidOid for a query */
	const char *sql;   /* the qualified, quoted name, or the query in parentheses */
	const char *alias; /* quoted; the name by which a key may qualify its columns */
} UserSource;

/* One column of a key, which is a List of these. */
typedef struct KeyPart
{
	const char *sql;	/* in parentheses; its columns are those of "FROM sql AS alias" */
	const char *column; /* its unquoted name if it is a plain column, else NULL */
	Node *expr;			/* analysed; the source is relation 1 */
	Oid type;
	int32 typmod;
	Oid collation;
	Oid equality; /* the type's hashable equality operator */
} KeyPart;

/* Analyse a read-only SELECT that is, or contains, the argument. */
extern Query *analyze_argument(Argument argument, const char *sql);

extern UserQuery user_query_parse(Argument argument);

/* The argument named "source", of type text or regclass. */
extern UserSource user_source_from_arg(FunctionCallInfo fcinfo, int position);

/* A table, view, materialized view or foreign table; "argument" is for errors. */
extern UserSource user_source_from_relation(Argument argument, Oid relid);

/* The KeyParts of a whole key. */
extern List *user_key_parse(Argument argument, UserSource source);

/* One column or expression: a piece of the argument from sql_text_split. */
extern KeyPart *user_key_part(Argument argument, const char *piece, UserSource source);

/* The quoted, qualified name of a relation. */
extern char *qualified_relation_name(Oid relid);

/* OPERATOR(schema.name), which means the same under any search_path. */
extern char *qualified_operator(Oid operator);

#endif /* SKEWJOIN_INPUTS_H */
