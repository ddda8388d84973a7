/*
 * block.h
 *		A few rows, packed column by column, as they are kept in memory or on disk.
 */
#ifndef SKEWJOIN_BLOCK_H
#define SKEWJOIN_BLOCK_H

#include "batch/dictionary.h"

/* No block is larger, unless one row is. */
#define BLOCK_SIZE_LIMIT ((Size) 64 * 1024)

/* A copy this short is moved in one fixed step, which may read and write past its end. */
#define COPY_STEP 32

typedef struct BlockLink
{
	TeamRef ref; /* 0 ends a chain */
	uint32 size;
} BlockLink;

typedef struct BlockHeader
{
	BlockLink next;
	uint32 nrows;
	uint32 value_bytes; /* that copies of its values would take, apart from a dictionary's */
} BlockHeader;

/* What a column's Datums are on their way into a block.  The last three get less compact. */
typedef enum ColumnForm
{
	FORM_BY_VALUE,
	FORM_CODES,	 /* of a dictionary */
	FORM_INLINE, /* the bytes of a short varlena, or 0 for a NULL */
	FORM_COPIES	 /* made by copy_locator, or 0 for a NULL */
} ColumnForm;

/* What is true of a column in all the blocks that were written. */
typedef struct ColumnSummary
{
	bool has_nulls;
	bool has_copies; /* is any by-reference value outside the dictionary? */

	/* Of the values or codes, if min <= max */
	int64 min;
	int64 max;
} ColumnSummary;

/* Rows on their way into blocks.  Writing a block overwrites its rows' values. */
typedef struct BlockColumn
{
	ColumnType type;
	ColumnForm form;
	Datum *values;
	bool *nulls;
	bool has_nulls; /* otherwise "nulls" means nothing */
	ColumnSummary summary;

	/* Private to block.c */
	uint64 base;
	int width;
	bool block_has_nulls;
} BlockColumn;

static inline Datum
copy_locator(Size offset, Size size, bool must_align)
{
	return offset << 32 | size << 1 | must_align;
}

/* An upper bound on the space that copies of the selected values take. */
extern Size values_size(Vector vector, ColumnType type, const RowIndex *rows, int nrows);

/*
 * Write rows from "first" on, as many as fit, in a block that becomes the head
 * of the chain.  Locators are offsets into "copies".  Returns the block's header.
 */
extern BlockHeader block_write(Team *team, BlockColumn *columns, int ncolumns, const char *copies,
							   int first, int nrows, BlockLink *chain);

/* Unpack rows of a column.  Returns false, leaving "nulls" alone, if the block has no NULL. */
extern bool block_read(const BlockHeader *block, int column, const Dictionary *dictionary,
					   int first, int nrows, Datum *values, bool *nulls);

#endif /* SKEWJOIN_BLOCK_H */
