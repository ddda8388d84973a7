/*
 * join_call.c
 *		The checked arguments of salted_join, isolated_join or broadcast_join.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "functions/join_call.h"
#include "functions/sql_text.h"

enum
{
	ARG_LEFT,
	ARG_RIGHT,
	ARG_KEY,
	ARG_KIND,
	ARG_SALT_OR_HOT_KEYS
};

/* In the order of JoinKind. */
static const char *const kind_names[] = {"inner", "left", "right", "full", "semi", "anti", NULL};

static UserSource
relation_of_row_type(FunctionCallInfo fcinfo, int position, const char *name)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, position);
	Argument argument = {name, format_type_be(type)};
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(
			ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg_argument(argument, "is not the row type of a table or view"),
			 errhint("Write NULL::my_table, with its schema if a built-in type has that name.")));
	return user_source_from_relation(argument, relid);
}

static void
add_key_parts(JoinOperand *operand, Argument key, const char *pieces)
{
	ListCell *cell;

	foreach(cell, sql_text_split(key, pieces, ','))
	{
		KeyPart *part = user_key_part(key, lfirst(cell), operand->source);

		if (contain_volatile_functions(part->expr))
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg_argument(key, "must not call a volatile function")));
		operand->key = lappend(operand->key, part);
		if (list_length(operand->key) > MAX_KEY_COLUMNS)
			ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
							errmsg_argument(key, psprintf("must not have more than %d columns",
														  MAX_KEY_COLUMNS))));
	}
}

/* An item is "a" for both sides, "a = b", or "(a, b) = (c, d)". */
static void
add_key_item(JoinCall *call, const char *item, bool must_be_pair)
{
	List *sides = sql_text_split(call->key, item, '=');

	if (list_length(sides) > 2 || (must_be_pair && list_length(sides) < 2))
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg_argument(call->key, "a pair must have exactly one \"=\""),
						errhint("Write pairs as 'a = b, c = d', and other conditions in WHERE.")));
	add_key_parts(&call->left, call->key, linitial(sides));
	add_key_parts(&call->right, call->key, llast(sides));
	if (list_length(call->left.key) != list_length(call->right.key))
		ereport(ERROR,
				(errcode(ERRCODE_SYNTAX_ERROR),
				 errmsg_argument(call->key, "the two sides have different numbers of columns")));
}

/* Commas separate the items.  Between pairs AND does too, as in an ON clause. */
static void
parse_key(JoinCall *call)
{
	ListCell *cell;

	foreach(cell, sql_text_split(call->key, call->key.value, ','))
	{
		List *items = sql_text_conjuncts(call->key, lfirst(cell));
		ListCell *item;

		foreach(item, items)
			add_key_item(call, lfirst(item), list_length(items) > 1);
	}
}

/* NULL keys match nothing and are never hashed, so they need no isolating. */
static List *
non_null_strings(ArrayType *array)
{
	Datum *elements;
	bool *nulls;
	int count;
	List *strings = NIL;

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &elements, &nulls, &count);
	if (count > MAX_LISTED_HOT_KEYS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("invalid hot_keys: must not list more than %d keys, but has %d",
							   MAX_LISTED_HOT_KEYS, count)));
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			strings = lappend(strings, TextDatumGetCString(elements[i]));
	return strings;
}

JoinCall
join_call_parse(FunctionCallInfo fcinfo, JoinStrategy strategy)
{
	JoinCall call = {.pin.strategy = strategy};

	call.left.source = relation_of_row_type(fcinfo, ARG_LEFT, "left_table");
	call.right.source = relation_of_row_type(fcinfo, ARG_RIGHT, "right_table");
	call.key = arg_text(fcinfo, ARG_KEY, "key");
	parse_key(&call);
	call.kind = arg_choice(fcinfo, ARG_KIND, "kind", kind_names);
	if (strategy == STRATEGY_SALT)
		call.pin.salt = arg_int(fcinfo, ARG_SALT_OR_HOT_KEYS, "salt", 0, MAX_SALT);
	if (strategy == STRATEGY_ISOLATE && !PG_ARGISNULL(ARG_SALT_OR_HOT_KEYS))
		call.hot_keys = non_null_strings(PG_GETARG_ARRAYTYPE_P(ARG_SALT_OR_HOT_KEYS));
	return call;
}

static TupleDesc
describe_left_operands(const List *comparisons)
{
	List *operands = NIL;
	ListCell *cell;

	foreach(cell, comparisons)
		operands = lappend(operands, get_leftop(lfirst(cell)));
	return BlessTupleDesc(ExecTypeFromExprList(operands));
}

/* A key is a value's plain text, or record text if it has several columns. */
static void
read_key_values(char *text, TupleDesc columns, Datum *values, bool *nulls)
{
	if (columns->natts == 1)
	{
		Oid input;
		Oid io_param;

		getTypeInputInfo(TupleDescAttr(columns, 0)->atttypid, &input, &io_param);
		values[0] = OidInputFunctionCall(input, text, io_param, -1);
		nulls[0] = false;
	}
	else
	{
		HeapTupleHeader record = DatumGetHeapTupleHeader(
			OidInputFunctionCall(F_RECORD_IN, text, RECORDOID, columns->tdtypmod));

		for (int i = 0; i < columns->natts; i++)
			values[i] = GetAttributeByNum(record, (AttrNumber) (i + 1), &nulls[i]);
	}
}

/* The key's Consts; NIL if any is NULL. */
static List *
read_hot_key(char *text, TupleDesc columns)
{
	MemoryContext context = CurrentMemoryContext;
	Datum values[MAX_KEY_COLUMNS];
	bool nulls[MAX_KEY_COLUMNS];
	List *volatile constants = NIL;

	PG_TRY();
	{
		read_key_values(text, columns, values, nulls);
	}
	PG_CATCH();
	{
		rethrow_for_argument((Argument){"hot_keys", text}, context);
	}
	PG_END_TRY();

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (nulls[i])
			return NIL;
		if (column->attlen == -1)
			values[i] = PointerGetDatum(PG_DETOAST_DATUM(values[i]));
		constants =
			lappend(constants, makeConst(column->atttypid, -1, column->attcollation, column->attlen,
										 values[i], false, column->attbyval));
	}
	return constants;
}

List *
join_call_hot_keys(const JoinCall *call, const List *comparisons)
{
	TupleDesc columns = describe_left_operands(comparisons);
	List *hot_keys = NIL;
	ListCell *cell;

	foreach(cell, call->hot_keys)
	{
		List *constants = read_hot_key(lfirst(cell), columns);

		if (constants != NIL)
			hot_keys = lappend(hot_keys, constants);
	}
	return hot_keys;
}
