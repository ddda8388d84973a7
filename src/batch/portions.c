/*
 * portions.c
 *		Hand out batches in portions, where whole ones would compute too much.
 *
 * A batch of toasted values is small, but one of "value || 'x'" can take
 * gigabytes.  A portion's values, once detoasted, stay within a limit.  Where
 * they say nothing of the results' size, a portion is just a few rows.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "batch/source.h"

#define MAX_PORTION_SIZE ((Size) 1024 * 1024)
#define UNBOUNDED_PORTION_ROWS 16

/* Padding or repeating up to this much makes nothing large. */
#define SMALL_COUNT 256

typedef struct PortionSource
{
	Source source;
	Source *input;
	Inflation inflation;
	const Batch *whole; /* NULL once it has all been handed out */
	int next_row;
	Batch *portion;
} PortionSource;

/* A numeric is a varlena too, but never a large one in practice. */
static bool
may_be_large(const Node *expr)
{
	return exprType(expr) != NUMERICOID && get_typlen(exprType(expr)) == -1;
}

static bool
is_unbounded_call(const FuncExpr *call)
{
	const Const *count;

	switch (call->funcid)
	{
		case F_REPEAT:
		case F_LPAD_TEXT_INT4:
		case F_LPAD_TEXT_INT4_TEXT:
		case F_RPAD_TEXT_INT4:
		case F_RPAD_TEXT_INT4_TEXT:
			count = lsecond(call->args);
			return !IsA(count, Const) || DatumGetInt32(count->constvalue) > SMALL_COUNT;
		case F_ARRAY_FILL_ANYELEMENT__INT4:
		case F_ARRAY_FILL_ANYELEMENT__INT4__INT4:
			return true;
		default:
			return call->funcid >= FirstNormalObjectId && may_be_large((const Node *) call);
	}
}

static bool
has_unbounded_call(Node *expr, void *context)
{
	if (expr == NULL)
		return false;
	return (IsA(expr, FuncExpr) && is_unbounded_call((FuncExpr *) expr)) ||
		   expression_tree_walker(expr, has_unbounded_call, context);
}

void
inflation_add(Inflation *inflation, List *exprs)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		Node *expr = lfirst(cell);
		ListCell *var;

		while (IsA(expr, RelabelType))
			expr = (Node *) ((RelabelType *) expr)->arg;

		if (IsA(expr, Var) || !may_be_large(expr))
			continue;
		if (IsA(expr, CoalesceExpr))
		{
			inflation_add(inflation, ((CoalesceExpr *) expr)->args);
			continue;
		}
		inflation->is_unbounded |= has_unbounded_call(expr, NULL);
		foreach(var, pull_var_clause(expr, 0))
		{
			if (may_be_large(lfirst(var)))
				inflation->columns =
					bms_add_member(inflation->columns, lfirst_node(Var, var)->varattno - 1);
		}
	}
}

int
portion_end(const Inflation *inflation, const Batch *batch, int first_row)
{
	int end = batch->nrows;
	int column = -1;

	if (inflation->is_unbounded)
		end = Min(end, first_row + UNBOUNDED_PORTION_ROWS);
	while ((column = bms_next_member(inflation->columns, column)) >= 0)
	{
		Vector vector = batch->columns[column];
		Size size = 0;

		for (int row = first_row; row < end; row++)
		{
			const char *value = DatumGetPointer(vector.values[row]);

			if (vector_is_null(vector, row) ||
				likely(VARATT_IS_1B(value) && !VARATT_IS_1B_E(value)))
				continue;
			size += toast_raw_datum_size(vector.values[row]);
			if (size > MAX_PORTION_SIZE)
				end = row + 1;
		}
	}
	return end;
}

static Batch *
cut_portion(PortionSource *self, const Batch *whole, int first_row)
{
	if (self->portion == NULL)
		self->portion = MemoryContextAlloc(GetMemoryChunkContext(self),
										   sizeof(Batch) + sizeof(Vector) * whole->ncolumns);
	*self->portion = (Batch){portion_end(&self->inflation, whole, first_row) - first_row,
							 whole->ncolumns, (Vector *) (self->portion + 1)};
	for (int i = 0; i < whole->ncolumns; i++)
	{
		Vector vector = whole->columns[i];

		self->portion->columns[i] = (Vector){vector.values ? vector.values + first_row : NULL,
											 vector.nulls ? vector.nulls + first_row : NULL};
	}
	return self->portion;
}

static Batch *
portion_next(Source *source)
{
	PortionSource *self = (PortionSource *) source;
	Batch *portion;

	if (self->whole == NULL)
	{
		self->whole = self->input->next(self->input);
		self->next_row = 0;
		if (self->whole == NULL)
			return NULL;
	}
	portion = cut_portion(self, self->whole, self->next_row);
	self->next_row += portion->nrows;
	if (self->next_row == self->whole->nrows)
		self->whole = NULL;
	return portion;
}

/* A smaller sample will do. */
static Batch *
portion_sample(Source *source, int step, int nsteps, double *share)
{
	PortionSource *self = (PortionSource *) source;
	double whole_share = 0;
	Batch *whole;
	Batch *portion;

	/* Sampling the input would overwrite the rows that are still to be handed out. */
	if (self->whole != NULL)
	{
		self->portion->nrows = 0;
		return self->portion;
	}
	whole = self->input->sample(self->input, step, nsteps, &whole_share);
	portion = whole == NULL || whole->nrows == 0 ? whole : cut_portion(self, whole, 0);
	*share += portion == whole ? whole_share : whole_share * portion->nrows / whole->nrows;
	return portion;
}

static void
portion_reset(Source *source)
{
	PortionSource *self = (PortionSource *) source;

	self->whole = NULL;
	self->input->reset(self->input);
}

static void
portion_add_filter(Source *source, KeyFilter *filter, const int *columns)
{
	Source *input = ((PortionSource *) source)->input;

	input->add_filter(input, filter, columns);
}

Source *
portion_source_create(Source *input, List *exprs)
{
	Inflation inflation = {0};
	PortionSource *self;

	inflation_add(&inflation, exprs);
	if (inflation.columns == NULL && !inflation.is_unbounded)
		return input;
	self = palloc(sizeof(PortionSource));
	*self = (PortionSource){.source = {.next = portion_next,
									   .reset = portion_reset,
									   .sample = input->sample ? portion_sample : NULL,
									   .add_filter = input->add_filter ? portion_add_filter : NULL},
							.input = input,
							.inflation = inflation};
	return &self->source;
}
