/*
 * call.c
 *		Functions and operators: by a kernel if there is one, else row by row.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "batch/decimal.h"
#include "batch/expr/kernel.h"

const Kernel *
kernel_find(Oid function)
{
	static const Kernel *const tables[] = {integer_kernels, string_kernels,	   numeric_kernels,
										   float_kernels,	datetime_kernels,  calendar_kernels,
										   pattern_kernels, date_label_kernels};

	for (Size i = 0; i < lengthof(tables); i++)
	{
		for (const Kernel *kernel = tables[i]; OidIsValid(kernel->function); kernel++)
		{
			if (kernel->function == function)
				return kernel;
		}
	}
	return NULL;
}

bool
kernel_suits_set(const Kernel *kernel, bool is_any)
{
	return kernel != NULL && kernel->equality != EQUALITY_OTHER &&
		   kernel->variant == (is_any ? IF_EQUAL : IF_UNEQUAL);
}

/* A leakproof function raises no error for any value, but may for want of a collation. */
static bool
is_harmless(const Term *term)
{
	Oid function = term->call->flinfo->fn_oid;

	if (function == F_NOW || function == F_TRANSACTION_TIMESTAMP)
		return true;
	return function < FirstGenbkiObjectId && term->nargs > 0 && get_func_leakproof(function) &&
		   (OidIsValid(term->call->fncollation) || !type_is_collatable(term->args[0]->type_id));
}

static bool
may_call(Term *term)
{
	if (unlikely(term->owner->is_trying) && !term_halted(term) && !is_harmless(term))
		term->owner->halt = HALT_UNSAFE;
	return !term_halted(term);
}

static pg_attribute_always_inline Datum
invoke(Term *term, int row)
{
	FunctionCallInfo call = term->call;
	MemoryContext outer = term_enter_row(term);
	PgStat_FunctionCallUsage usage;
	Datum result;

	for (int i = 0; i < term->nargs; i++)
	{
		const Term *arg = term->args[i];
		bool is_null = term_is_null(arg, row);
		Datum value = is_null ? 0 : term_value(arg, row);

		call->args[i].value = arg->may_be_unboxed ? decimal_box(value) : value;
		call->args[i].isnull = is_null;
	}
	call->isnull = false;
	if (likely(pgstat_track_functions <= call->flinfo->fn_stats))
		result = FunctionCallInvoke(call);
	else
	{
		pgstat_init_function_usage(call, &usage);
		result = FunctionCallInvoke(call);
		pgstat_end_function_usage(&usage, true);
	}
	return term_leave_row(term, outer, row, result, call->isnull);
}

Datum
call_row(Term *term, int row)
{
	Datum result;

	if (term->kernel->retry != NULL &&
		term->kernel->retry(term, term_value(term->args[0], row),
							term_value(term->args[term->nargs - 1], row), &result))
		return result;
	return may_call(term) ? invoke(term, row) : 0;
}

static void
call_rows(Term *term, const RowIndex *rows, int nrows)
{
	if (!may_call(term))
		return;
	for (int i = 0; i < nrows && !term_halted(term); i++)
		term->values[rows[i]] = invoke(term, rows[i]);
}

static int
skip_null_args(const Term *term, const RowIndex **rows, int nrows, RowIndex *room)
{
	for (int i = 0; i < term->nargs; i++)
		nrows = term_skip_nulls(term->args[i], rows, nrows, room);
	return nrows;
}

static void
flag_null_args(Term *term, const RowIndex *rows, int nrows)
{
	bool *nulls = term_result_nulls(term);
	int end = rows[nrows - 1] + 1;

	for (int i = 0; i < term->nargs; i++)
	{
		const bool *arg_nulls = term->args[i]->result.nulls;

		if (arg_nulls == NULL)
			continue;
		if (term_is_scalar(term->args[i]))
		{
			if (arg_nulls[0])
				memset(nulls, true, end);
		}
		else if (rows_are_dense(rows, nrows))
		{
			for (int row = 0; row < nrows; row++)
				nulls[row] |= arg_nulls[row];
		}
		else
		{
			for (int j = 0; j < nrows; j++)
				nulls[rows[j]] |= arg_nulls[rows[j]];
		}
	}
}

static void
evaluate_call(Term *term, const RowIndex *rows, int nrows)
{
	RowIndex room[BATCH_ROWS];
	const RowIndex *live = rows;
	int nlive = nrows;

	if (!term_evaluate_args(term, rows, nrows))
		return;
	term_begin_result(term);
	if (term->call->flinfo->fn_strict)
		nlive = skip_null_args(term, &live, nrows, room);
	if (nlive < nrows)
		flag_null_args(term, rows, nrows);
	if (nlive == 0)
		return;

	if (term->kernel == NULL)
		compute_without_repeats(term, live, nlive, call_rows);
	else if (term->kernel->map != NULL)
		term->kernel->map(term, live, nlive);
	else
	{
		term_fill(term, false, rows, nrows);
		term_fill(term, true, room, term->kernel->select(term, live, nlive, room));
	}
}

static int
select_by_kernel(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	if (!term_evaluate_args(term, rows, nrows))
		return 0;
	nrows = skip_null_args(term, &rows, nrows, passed);
	return nrows > 0 ? term->kernel->select(term, rows, nrows, passed) : 0;
}

static void
check_execute_permission(Oid function)
{
	AclResult result = function_aclcheck(function, GetUserId(), ACL_EXECUTE);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FUNCTION, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

/* "source" is the node that the query calls the function from, or NULL if the call is our own. */
Term *
call_term(BatchExpr *owner, Expr *source, Oid function, Oid collation, Oid type, List *args)
{
	const Kernel *kernel = kernel_find(function);
	Term *term;
	FmgrInfo *info;

	if (source != NULL)
		check_execute_permission(function);
	if (kernel != NULL && kernel->steps == 0)
		return linitial(args);

	term = term_create(owner, type, args, evaluate_call);
	info = palloc(sizeof(FmgrInfo));
	fmgr_info(function, info);
	fmgr_info_set_expr((Node *) source, info);
	term->call = palloc0(SizeForFunctionCallInfo(term->nargs));
	InitFunctionCallInfoData(*term->call, info, term->nargs, collation, NULL, NULL);

	term->may_be_unboxed = type == NUMERICOID;
	term->variant = kernel != NULL ? kernel->variant : 0;
	if (kernel != NULL && (kernel->prepare == NULL || kernel->prepare(term)))
	{
		term->kernel = kernel;
		term->select = kernel->select != NULL ? select_by_kernel : NULL;
	}
	else
	{
		for (int i = 0; i < term->nargs; i++)
			term->args[i] = term_as_stored(term->args[i]);
	}
	return term;
}
