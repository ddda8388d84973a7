/*
 * block.h
 *		A few rows, packed column by column, as they are kept in memory or on disk.
 */
#ifndef SKEWJOIN_BLOCK_H
#define SKEWJOIN_BLOCK_H

#include "batch/batch.h"
#include "batch/team.h"

/* No block is larger, unless one row is. */
#define BLOCK_SIZE_LIMIT ((Size) 64 * 1024)

typedef struct BlockLink
{
	TeamRef ref; /* 0 ends a chain */
	uint32 size;
} BlockLink;

typedef struct BlockHeader
{
	BlockLink next;
	uint32 nrows;
	uint32 value_bytes; /* that copies of its by-reference values would take */
} BlockHeader;

/* Rows on their way into blocks.  Writing a block overwrites its rows' values. */
typedef struct BlockColumn
{
	ColumnType type;
	Datum *values;
	bool *nulls;
	bool has_nulls; /* otherwise "nulls" means nothing */
	bool is_inline; /* each Datum holds the bytes of a short varlena, or 0 for a NULL */

	/* Private to block.c */
	uint64 base;
	int width;
	bool block_has_nulls;
} BlockColumn;

/* An upper bound on the space that copies of the selected values take. */
extern Size values_size(Vector vector, ColumnType type, const RowIndex *rows, int nrows);

/*
 * Write rows from "first" on, as many as fit, in a block that becomes the head
 * of the chain.  Returns its header.
 */
extern BlockHeader block_write(Team *team, BlockColumn *columns, int ncolumns, int first, int nrows,
							   BlockLink *chain);

/* Unpack rows of a column.  Returns false, leaving "nulls" alone, if the block has no NULL. */
extern bool block_read(const BlockHeader *block, int column, ColumnType type, int first, int nrows,
					   Datum *values, bool *nulls);

#endif /* SKEWJOIN_BLOCK_H */
