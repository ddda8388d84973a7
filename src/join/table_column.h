/*
 * table_column.h
 *		A column of a join's table, in as few bytes a row as its values allow.
 */
#ifndef SKEWJOIN_TABLE_COLUMN_H
#define SKEWJOIN_TABLE_COLUMN_H

#include "batch/arena.h"
#include "batch/block.h"

/* A row's Datum is base + (its entry in "data" << shift). */
typedef struct TableColumn
{
	ColumnType type;
	bool is_read; /* otherwise it is not kept */

	/* Private to table_column.c */
	int width;
	int shift;
	uint64 base;
	char *data;
	bool *nulls; /* NULL if no row is */
	bool has_copies;
	const Dictionary *dictionary;
} TableColumn;

/* The space for rows 1 to nrows, apart from copies of values. */
extern Size table_column_size(const ColumnSummary *summary, Size nrows);

/* Take that space from "start" on, and return its end.  The dictionary must outlast the rows. */
extern char *table_column_place(TableColumn *column, const ColumnSummary *summary,
								const Dictionary *dictionary, Size nrows, char *start);

extern void table_column_scatter(TableColumn *column, Vector vector, const uint32 *rows, int nrows,
								 Arena *copies);
extern Vector table_column_gather(const TableColumn *column, const uint32 *rows, int nrows,
								  VectorBuffer *into);

#endif /* SKEWJOIN_TABLE_COLUMN_H */
