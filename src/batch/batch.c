/*
 * batch.c
 *		Column batches: the unit in which rows move through the engine.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "batch/batch.h"

#define ROWS_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define ROWS_16(n) ROWS_4(n), ROWS_4((n) + 4), ROWS_4((n) + 8), ROWS_4((n) + 12)
#define ROWS_64(n) ROWS_16(n), ROWS_16((n) + 16), ROWS_16((n) + 32), ROWS_16((n) + 48)
#define ROWS_256(n) ROWS_64(n), ROWS_64((n) + 64), ROWS_64((n) + 128), ROWS_64((n) + 192)

StaticAssertDecl(BATCH_ROWS == 1024, "all_rows must list every row");
const RowIndex all_rows[BATCH_ROWS] = {ROWS_256(0), ROWS_256(256), ROWS_256(512), ROWS_256(768)};

Batch *
batch_create(int ncolumns)
{
	Batch *batch = palloc0(sizeof(Batch));

	batch->ncolumns = ncolumns;
	batch->columns = palloc0(sizeof(Vector) * ncolumns);
	return batch;
}

ColumnType
column_type(Oid type)
{
	ColumnType column;

	get_typlenbyval(type, &column.length, &column.byval);
	return column;
}

ColumnType *
column_types(List *exprs)
{
	ColumnType *types = palloc(sizeof(ColumnType) * list_length(exprs));
	ListCell *cell;

	foreach(cell, exprs)
		types[foreach_current_index(cell)] = column_type(exprType(lfirst(cell)));
	return types;
}

Vector
vector_gather(Vector from, const RowIndex *rows, int nrows, VectorBuffer *into)
{
	bool any_null = false;

	for (int i = 0; i < nrows; i++)
		into->values[i] = from.values[rows[i]];
	if (from.nulls != NULL)
	{
		for (int i = 0; i < nrows; i++)
		{
			into->nulls[i] = from.nulls[rows[i]];
			any_null |= into->nulls[i];
		}
	}
	return (Vector){into->values, any_null ? into->nulls : NULL};
}

void
zero_interruptibly(void *start, Size size)
{
	const Size step = (Size) 16 * 1024 * 1024;

	for (Size done = 0; done < size; done += step)
	{
		CHECK_FOR_INTERRUPTS();
		memset((char *) start + done, 0, Min(size - done, step));
	}
}
