/*
 * run_sql.h
 *		Running generated SQL: in parallel, in bounded memory, changing nothing.
 *
 * Every statement sees the snapshot of the query that called our function, and
 * has the caller's privileges.  A function that uses this module must be
 * PARALLEL UNSAFE, because it starts subtransactions.
 */
#ifndef SKEWJOIN_RUN_SQL_H
#define SKEWJOIN_RUN_SQL_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"

/*
 * Receives a row whose tts_values and tts_isnull are filled in.  It runs in a
 * memory context that is reset after each row, and with the resource owner of
 * whoever called sql_for_each_row, so it may add to a tuplestore or tuplesort.
 */
typedef void (*RowCallback)(TupleTableSlot *row, void *arg);

extern void sql_for_each_row(const char *sql, RowCallback callback, void *arg);

/* All rows of a small result, as filled-in TupleTableSlots in the current memory context. */
extern List *sql_fetch_rows(const char *sql);

/*
 * Call "body" in a read-only subtransaction that is then rolled back.  Memory
 * that it allocates stays.  The two functions above do this by themselves.
 */
extern void run_read_only(void (*body)(void *arg), void *arg);

/* Change a setting until the enclosing run_read_only returns. */
extern void set_until_rollback(const char *name, const char *value);

/* A value's plain text; NULL if it is NULL. */
extern char *row_text(const TupleTableSlot *row, int column);

/* The text of a key held in adjacent columns: row_text for one, record text for several. */
extern char *row_key_text(const TupleTableSlot *row, int first_column, int ncolumns);

#endif /* SKEWJOIN_RUN_SQL_H */
