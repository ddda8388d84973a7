/*
 * write_buffer.h
 *		A store's rows of all partitions, waiting to be packed into blocks.
 */
#ifndef SKEWJOIN_WRITE_BUFFER_H
#define SKEWJOIN_WRITE_BUFFER_H

#include "batch/block.h"

typedef struct WriteBuffer
{
	int nrows;
	BlockColumn *columns;
	char *copies;
	uint32 *counts; /* of rows, by partition */

	/* Private to write_buffer.c */
	Team *team;
	MemoryContext context;
	int ncolumns;
	int npartitions;
	Dictionary *const *dictionaries;
	Size size;
	int capacity;	   /* 0 until there are rows to go by */
	BlockColumn spare; /* what a column is sorted into */
	uint32 *places;	   /* by row; sorting turns them into positions */
	Size copies_used;
	Size copies_size;
	Size copies_limit;
} WriteBuffer;

/* It takes "size" bytes, or a quarter more if rows outgrow the first.  Dictionaries are optional.
 */
extern WriteBuffer *write_buffer_create(Team *team, const ColumnType *types, int ncolumns,
										Dictionary *const *dictionaries, int npartitions,
										Size size);
extern void write_buffer_free(WriteBuffer *buffer);

/* Takes the first of the selected rows and returns how many: none if it must be emptied. */
extern int write_buffer_add(WriteBuffer *buffer, const Vector *columns, const RowIndex *rows,
							int nrows, const uint16 *partitions);

/* Put the rows in order of partition. */
extern void write_buffer_sort(WriteBuffer *buffer);
extern void write_buffer_clear(WriteBuffer *buffer);

#endif /* SKEWJOIN_WRITE_BUFFER_H */
