/*
 * projection.c
 *		Compute a list of expressions over each batch of another source.
 */
#include "postgres.h"

#include "batch/expr.h"
#include "batch/source.h"

typedef struct Output
{
	BatchExpr *expr; /* NULL for a column that is passed on */
	int input_column;
} Output;

typedef struct ProjectionSource
{
	Source source;
	Source *input;
	Output *outputs;
	Batch *batch;
} ProjectionSource;

static Batch *
project(ProjectionSource *self, const Batch *input)
{
	Batch *batch = self->batch;

	if (input == NULL)
		return NULL;
	batch->nrows = input->nrows;
	batch->origin = input->origin;
	for (int i = 0; i < batch->ncolumns && input->nrows > 0; i++)
	{
		const Output *output = &self->outputs[i];

		batch->columns[i] = output->expr
								? batch_expr_eval(output->expr, input, all_rows, input->nrows)
								: input->columns[output->input_column];
	}
	return batch;
}

static Batch *
projection_next(Source *source)
{
	ProjectionSource *self = (ProjectionSource *) source;

	return project(self, self->input->next(self->input));
}

static Batch *
projection_sample(Source *source, int step, int nsteps, double *share)
{
	ProjectionSource *self = (ProjectionSource *) source;

	return project(self, self->input->sample(self->input, step, nsteps, share));
}

static void
projection_reset(Source *source)
{
	ProjectionSource *self = (ProjectionSource *) source;

	self->input->reset(self->input);
}

static void
projection_add_filter(Source *source, KeyFilter *filter, const int *columns)
{
	ProjectionSource *self = (ProjectionSource *) source;
	int *input_columns;

	for (int i = 0; i < filter->ncolumns; i++)
	{
		if (self->outputs[columns[i]].expr != NULL)
			return;
	}
	input_columns = palloc(sizeof(int) * filter->ncolumns);
	for (int i = 0; i < filter->ncolumns; i++)
		input_columns[i] = self->outputs[columns[i]].input_column;
	self->input->add_filter(self->input, filter, input_columns);
}

Source *
projection_source_create(Source *input, List *exprs, PlanState *parent)
{
	ProjectionSource *self = palloc0(sizeof(ProjectionSource));
	ListCell *cell;

	self->source.next = projection_next;
	self->source.reset = projection_reset;
	self->source.sample = input->sample ? projection_sample : NULL;
	self->source.add_filter = input->add_filter ? projection_add_filter : NULL;
	self->input = portion_source_create(input, exprs);
	self->outputs = palloc0(sizeof(Output) * list_length(exprs));
	self->batch = batch_create(list_length(exprs));
	foreach(cell, exprs)
	{
		Output *output = &self->outputs[foreach_current_index(cell)];
		Expr *expr = lfirst(cell);

		while (IsA(expr, RelabelType))
			expr = ((RelabelType *) expr)->arg;
		if (IsA(expr, Var))
			output->input_column = ((Var *) expr)->varattno - 1;
		else
			output->expr = batch_expr_compile(expr, parent);
	}
	return &self->source;
}
