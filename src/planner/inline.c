/*
 * inline.c
 *		Replacing a call of a C function in FROM by the query that it stands for.
 *
 * PostgreSQL does this for functions written in SQL, just after it has
 * simplified the call and just before it pulls up subqueries.  Simplifying
 * consults the function's support function, and we inline from there.  Unlike
 * a planner hook, that loads the library in time for a connection's first
 * call, sees the parameters of a custom plan as constants, reaches every query
 * level, and costs other queries nothing.
 *
 * The planner is looking at the call's range table entry meanwhile, so that is
 * left as it is, and a new entry takes its place in the range table.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "utils/acl.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "planner/citus.h"
#include "planner/inline.h"

/* How a query uses the result of one call. */
typedef struct ResultUses
{
	int relation;	  /* the call's place in the range table */
	Index depth;	  /* of the subquery being searched */
	List *selections; /* the FieldSelects on its columns */
} ResultUses;

/* The only function of the entry, if it is this one and nothing needs it to really be called. */
static FuncExpr *
inlinable_call(const RangeTblEntry *entry, Oid function)
{
	FuncExpr *call;

	if (entry->rtekind != RTE_FUNCTION || entry->funcordinality ||
		list_length(entry->functions) != 1)
		return NULL;
	call = (FuncExpr *) linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	if (!IsA(call, FuncExpr) || call->funcid != function || FmgrHookIsNeeded(function) ||
		function_aclcheck(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK)
		return NULL;
	return call;
}

/* The arguments as the function would receive them; NULL unless all are constants. */
static FunctionCallInfo
constant_arguments(PlannerInfo *root, const FuncExpr *written)
{
	HeapTuple definition = SearchSysCache1(PROCOID, ObjectIdGetDatum(written->funcid));
	FuncExpr *call = copyObjectImpl(written);
	FunctionCallInfo arguments;
	ListCell *cell;

	if (!HeapTupleIsValid(definition))
		elog(ERROR, "cache lookup failed for function %u", call->funcid);
	call->args = expand_function_arguments(call->args, false, call->funcresulttype, definition);
	ReleaseSysCache(definition);
	call->args = (List *) eval_const_expressions(root, (Node *) call->args);

	arguments = palloc0(SizeForFunctionCallInfo(list_length(call->args)));
	foreach(cell, call->args)
	{
		const Const *argument = lfirst(cell);

		if (!IsA(argument, Const))
			return NULL;
		arguments->args[arguments->nargs++] =
			(NullableDatum){argument->constvalue, argument->constisnull};
	}
	arguments->flinfo = palloc(sizeof(FmgrInfo));
	fmgr_info(call->funcid, arguments->flinfo);
	fmgr_info_set_expr((Node *) call, arguments->flinfo);
	return arguments;
}

static bool
is_result_var(const Node *node, const ResultUses *uses)
{
	const Var *var = (const Var *) node;

	return IsA(node, Var) && var->varno == uses->relation && var->varlevelsup == uses->depth;
}

/* A prepared statement is not analysed again when a row type that it uses is altered. */
static bool
field_is_unchanged(const FieldSelect *selection)
{
	TupleDesc row = lookup_rowtype_tupdesc(exprType((Node *) selection->arg), -1);
	Form_pg_attribute field =
		selection->fieldnum <= row->natts ? TupleDescAttr(row, selection->fieldnum - 1) : NULL;
	bool unchanged = field != NULL && field->atttypid == selection->resulttype &&
					 field->atttypmod == selection->resulttypmod &&
					 field->attcollation == selection->resultcollid;

	ReleaseTupleDesc(row);
	return unchanged;
}

/* Stops at a reference to the call's whole row, where any added column would show. */
static bool
find_selections(Node *node, void *context)
{
	ResultUses *uses = context;
	bool stopped;

	if (node == NULL)
		return false;
	if (is_result_var(node, uses))
		return ((Var *) node)->varattno == InvalidAttrNumber;
	if (IsA(node, FieldSelect))
	{
		FieldSelect *selection = (FieldSelect *) node;

		if (is_result_var((Node *) selection->arg, uses) &&
			((Var *) selection->arg)->varattno != InvalidAttrNumber &&
			field_is_unchanged(selection))
			uses->selections = list_append_unique_ptr(uses->selections, selection);
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, find_selections, uses);

	uses->depth++;
	stopped = query_tree_walker((Query *) node, find_selections, uses, 0);
	uses->depth--;
	return stopped;
}

/* The index of the field in the list, to which it is added if need be. */
static int
field_index(List **fields, RowField wanted)
{
	RowField *added;
	ListCell *cell;

	foreach(cell, *fields)
	{
		const RowField *field = lfirst(cell);

		if (field->column == wanted.column && field->field == wanted.field)
			return foreach_current_index(cell);
	}
	added = palloc(sizeof(RowField));
	*added = wanted;
	*fields = lappend(*fields, added);
	return list_length(*fields) - 1;
}

/* Turn "(r).name" into "(ROW(column)).f1", which can be done in place and folds to the column. */
static void
select_column_instead(FieldSelect *selection, int column)
{
	Var *var = copyObjectImpl(selection->arg);
	RowExpr *row = makeNode(RowExpr);

	var->varattno = var->varattnosyn = (AttrNumber) column;
	var->varnosyn = var->varno;
	var->vartype = selection->resulttype;
	var->vartypmod = selection->resulttypmod;
	var->varcollid = selection->resultcollid;

	row->args = list_make1(var);
	row->colnames = list_make1(makeString("f1"));
	row->row_typeid = RECORDOID;
	row->location = -1;
	selection->arg = (Expr *) row;
	selection->fieldnum = 1;
}

/*
 * The planner folds "(r).name" to a column of a table, but for a view that is
 * null-extended or not pulled up it builds every whole row.  So make the query
 * read its fields from additional columns, and return those RowFields.
 */
static List *
redirect_fields(Query *query, int relation, int ncolumns)
{
	ResultUses uses = {.relation = relation};
	List *fields = NIL;
	ListCell *cell;

	/* A grouping set that leaves a row out must make its fields NULL too. */
	if (query->groupingSets != NIL || query_tree_walker(query, find_selections, &uses, 0))
		return NIL;

	foreach(cell, uses.selections)
	{
		FieldSelect *selection = lfirst(cell);
		RowField field = {((Var *) selection->arg)->varattno, selection->fieldnum};

		select_column_instead(selection, ncolumns + 1 + field_index(&fields, field));
	}
	return fields;
}

static RangeTblEntry *
subquery_entry(const RangeTblEntry *call_entry, Query *subquery)
{
	RangeTblEntry *entry = copyObjectImpl(call_entry);
	ListCell *cell;

	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = subquery;
	entry->functions = NIL;
	for_each_from(cell, subquery->targetList, list_length(call_entry->eref->colnames))
		entry->eref->colnames =
			lappend(entry->eref->colnames, makeString(lfirst_node(TargetEntry, cell)->resname));
	return entry;
}

/* Make up for what the planner decided before it could see the subquery. */
static void
account_for_subquery(PlannerInfo *root, Query *subquery, Oid function)
{
	record_plan_function_dependency(root, function);

	/* Both the right to call the function and the policies of row security depend on it. */
	root->glob->dependsOnRole = true;

	if (max_parallel_hazard(subquery) == PROPARALLEL_UNSAFE)
	{
		root->glob->maxParallelHazard = PROPARALLEL_UNSAFE;
		root->glob->parallelModeOK = false;
		root->glob->parallelModeNeeded = false;
	}
}

void
inline_calls(const SupportRequestSimplify *request, CallExpander expand)
{
	PlannerInfo *root = request->root;
	ListCell *cell;

	/*
	 * Pulling up can make a lateral call's arguments constant, but too late.
	 * That step is also what sets hasLateralRTEs.
	 */
	if (root == NULL || root->parse == NULL || root->hasLateralRTEs)
		return;

	/* Citus has already looked for distributed tables, and would leave ours unread. */
	if (citus_is_installed())
		return;

	/* A view can be redefined to join itself. */
	check_stack_depth();

	foreach(cell, root->parse->rtable)
	{
		RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);
		FuncExpr *call = inlinable_call(entry, request->fcall->funcid);
		FunctionCallInfo arguments = call != NULL ? constant_arguments(root, call) : NULL;
		Query *subquery;

		if (arguments == NULL)
			continue;
		subquery = expand(arguments, redirect_fields(root->parse, foreach_current_index(cell) + 1,
													 list_length(entry->eref->colnames)));
		account_for_subquery(root, subquery, call->funcid);
		lfirst(cell) = subquery_entry(entry, subquery);
	}
}
