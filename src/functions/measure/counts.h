/*
 * counts.h
 *		Statements that count rows by key.
 *
 * Such a statement gives one row per key: the key's columns, then its counts.
 * Counts are float8, which is exact up to 2^53 and cannot overflow when the
 * counts of a chain of joins are multiplied.
 */
#ifndef SKEWJOIN_COUNTS_H
#define SKEWJOIN_COUNTS_H

#include "functions/run_sql.h"

#define MAX_EXACT_COUNT 9007199254740992.0

#define COUNT_ROWS_SQL "pg_catalog.count(*)::pg_catalog.float8"

/*
 * "SELECT columns, aggregates FROM from", grouped by the columns, which are C
 * strings and may be none.  Even then, an empty input gives no row.
 */
extern char *grouped_sql(const List *columns, const char *aggregates, const char *from);

/*
 * The planner guesses 200 keys for counts of counts, and may then pass our nodes
 * over.  Force them, unless the statement holds joins of the user's own.
 */
extern void counts_for_each_key(const char *sql, bool force_nodes, RowCallback callback, void *arg);

/* A count; 0 if it is NULL. */
static inline double
row_count(const TupleTableSlot *row, int column)
{
	return row->tts_isnull[column] ? 0 : DatumGetFloat8(row->tts_values[column]);
}

/* The nearest bigint. */
extern int64 count_to_int64(double count);

#endif /* SKEWJOIN_COUNTS_H */
