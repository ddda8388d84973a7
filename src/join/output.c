/*
 * output.c
 *		Turns lists of probe and build rows into batches of joined rows.
 *
 * A column is fetched only for the rows that reach the step that reads it.
 */
#include "postgres.h"

#include "executor/instrument.h"

#include "join/output.h"

struct Output
{
	const JoinProgram *program;
	Batch *batch;
	VectorBuffer **buffers; /* by column; NULL if nothing reads it */
	Vector all_null;
	RowList emitted;
	RowIndex batch_rows[BATCH_ROWS];
	uint32 table_rows[BATCH_ROWS];
};

static JoinedQual
compile_qual(List *clauses, PlanState *parent)
{
	if (clauses == NIL)
		return (JoinedQual){0};
	return (JoinedQual){batch_qual_compile(clauses, parent), batch_expr_columns((Node *) clauses)};
}

JoinProgram *
join_compile(const JoinSpec *spec)
{
	JoinProgram *program = palloc0(sizeof(JoinProgram));

	program->spec = spec;
	program->condition = compile_qual(spec->condition, spec->parent);
	program->filter = compile_qual(spec->filter, spec->parent);
	for (int i = 0; i < spec->nbounds; i++)
	{
		Expr *const *exprs = spec->bounds[i].exprs;

		program->bounds[i][PROBE] = batch_expr_compile(exprs[PROBE], spec->parent);
		program->bounds[i][BUILD] = batch_expr_compile(exprs[BUILD], spec->parent);
		program->bound_columns =
			bms_join(program->bound_columns, batch_expr_columns((Node *) exprs[BUILD]));
	}
	program->columns = bms_add_members(
		bms_union(program->condition.columns, program->filter.columns), spec->output_columns);
	return program;
}

Output *
output_create(const JoinProgram *program)
{
	const JoinSpec *spec = program->spec;
	int ncolumns = joined_column(spec, spec->inputs[BUILD].ncolumns);
	Output *output = palloc(sizeof(Output));

	output->program = program;
	output->batch = batch_create(ncolumns);
	output->batch->origin = &output->emitted;
	output->buffers = palloc(sizeof(VectorBuffer *) * ncolumns);
	for (int i = 0; i < ncolumns; i++)
		output->buffers[i] =
			bms_is_member(i, program->columns) ? palloc(sizeof(VectorBuffer)) : NULL;
	output->all_null = (Vector){0};
	if (spec->outputs != OUTPUT_PAIRS)
	{
		VectorBuffer *buffer = palloc0(sizeof(VectorBuffer));

		memset(buffer->nulls, true, sizeof(buffer->nulls));
		output->all_null = (Vector){buffer->values, buffer->nulls};
	}
	return output;
}

Batch *
output_fetch(Output *output, const RowList *rows, const Bitmapset *columns)
{
	int first_build_column = joined_column(output->program->spec, 0);
	int column = -1;

	output->batch->nrows = rows->nrows;
	while ((column = bms_next_member(columns, column)) >= 0)
	{
		JoinSide side = column < first_build_column ? PROBE : BUILD;
		int input_column = side == PROBE ? column : column - first_build_column;
		const Batch *batch = rows->batches[side];
		VectorBuffer *buffer = output->buffers[column];
		Vector *to = &output->batch->columns[column];

		if (batch != NULL && rows->batch_rows == all_rows)
			*to = batch->columns[input_column];
		else if (batch != NULL)
			*to =
				vector_gather(batch->columns[input_column], rows->batch_rows, rows->nrows, buffer);
		else if (side == BUILD && rows->table != NULL)
			*to = table_gather(rows->table, input_column, rows->table_rows, rows->nrows, buffer);
		else
			*to = output->all_null;
	}
	return output->batch;
}

void
output_restrict(Output *output, RowList *rows, const JoinedQual *qual)
{
	RowIndex passed[BATCH_ROWS];
	int npassed;

	if (rows->nrows == 0)
		return;
	npassed = batch_qual_select(qual->expr, output_fetch(output, rows, qual->columns), all_rows,
								rows->nrows, passed);
	if (npassed == rows->nrows)
		return;
	rows->nrows = npassed;
	if (rows->batch_rows != NULL)
	{
		for (int i = 0; i < npassed; i++)
			output->batch_rows[i] = rows->batch_rows[passed[i]];
		rows->batch_rows = output->batch_rows;
	}
	if (rows->table_rows != NULL)
	{
		for (int i = 0; i < npassed; i++)
			output->table_rows[i] = rows->table_rows[passed[i]];
		rows->table_rows = output->table_rows;
	}
}

Batch *
output_emit(Output *output, RowList rows)
{
	const JoinProgram *program = output->program;

	if (program->filter.expr != NULL)
	{
		int offered = rows.nrows;

		output_restrict(output, &rows, &program->filter);
		InstrCountFiltered1(program->spec->parent, offered - rows.nrows);
	}
	output->emitted = rows;
	return rows.nrows > 0 ? output_fetch(output, &rows, program->spec->output_columns) : NULL;
}
