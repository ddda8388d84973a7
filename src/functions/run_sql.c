/*
 * run_sql.c
 *		Running generated SQL: in parallel, in bounded memory, changing nothing.
 *
 * A cursor would run the statement without workers, and SPI's tuple table
 * would hold every row, so rows go to a DestReceiver.  SPI's read-only mode
 * does not reach into the functions that a statement calls; a read-only
 * subtransaction does.  That still allows writes to temporary tables and
 * changes of settings, so it is always rolled back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "functions/run_sql.h"

typedef struct CallbackReceiver
{
	DestReceiver dest;
	const char *sql;
	RowCallback callback;
	void *arg;
	MemoryContext row_context;
	ResourceOwner owner;
} CallbackReceiver;

typedef struct FetchedRows
{
	MemoryContext context;
	TupleDesc descriptor;
	List *rows;
} FetchedRows;

void
run_read_only(void (*body)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		set_until_rollback("transaction_read_only", "on");
		body(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	if (error != NULL)
		ReThrowError(error);
}

void
set_until_rollback(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
							 false);
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	CallbackReceiver *receiver = (CallbackReceiver *) self;
	MemoryContext context = MemoryContextSwitchTo(receiver->row_context);
	ResourceOwner owner = CurrentResourceOwner;

	slot_getallattrs(row);
	CurrentResourceOwner = receiver->owner;
	receiver->callback(row, receiver->arg);
	CurrentResourceOwner = owner;
	MemoryContextSwitchTo(context);
	MemoryContextReset(receiver->row_context);
	return true;
}

static void
start_receiving(DestReceiver *self, int operation, TupleDesc descriptor)
{
}

static void
stop_receiving(DestReceiver *self)
{
}

static void
execute_statement(void *arg)
{
	CallbackReceiver *receiver = arg;
	SPIExecuteOptions options = {.read_only = true, .dest = &receiver->dest};
	int status;

	SPI_connect();
	status = SPI_execute_extended(receiver->sql, &options);
	if (status < 0)
		elog(ERROR, "could not run a generated statement: %s", SPI_result_code_string(status));
	SPI_finish();
}

void
sql_for_each_row(const char *sql, RowCallback callback, void *arg)
{
	CallbackReceiver receiver = {
		.dest = {receive_row, start_receiving, stop_receiving, stop_receiving, DestTuplestore},
		.sql = sql,
		.callback = callback,
		.arg = arg,
		.owner = CurrentResourceOwner,
	};

	receiver.row_context =
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin row", ALLOCSET_DEFAULT_SIZES);
	run_read_only(execute_statement, &receiver);
	MemoryContextDelete(receiver.row_context);
}

static void
keep_row(TupleTableSlot *row, void *arg)
{
	FetchedRows *fetched = arg;
	MemoryContext context = MemoryContextSwitchTo(fetched->context);
	TupleTableSlot *copy;

	if (fetched->descriptor == NULL)
		fetched->descriptor = CreateTupleDescCopy(row->tts_tupleDescriptor);
	copy = MakeSingleTupleTableSlot(fetched->descriptor, &TTSOpsVirtual);
	fetched->rows = lappend(fetched->rows, ExecCopySlot(copy, row));
	MemoryContextSwitchTo(context);
}

List *
sql_fetch_rows(const char *sql)
{
	FetchedRows fetched = {.context = CurrentMemoryContext};

	sql_for_each_row(sql, keep_row, &fetched);
	return fetched.rows;
}

char *
row_text(const TupleTableSlot *row, int column)
{
	Oid output;
	bool is_varlena;

	if (row->tts_isnull[column])
		return NULL;
	getTypeOutputInfo(TupleDescAttr(row->tts_tupleDescriptor, column)->atttypid, &output,
					  &is_varlena);
	return OidOutputFunctionCall(output, row->tts_values[column]);
}

char *
row_key_text(const TupleTableSlot *row, int first_column, int ncolumns)
{
	TupleDesc descriptor;
	HeapTuple record;

	if (ncolumns == 1)
		return row_text(row, first_column);

	descriptor = CreateTemplateTupleDesc(ncolumns);
	for (int i = 0; i < ncolumns; i++)
		TupleDescCopyEntry(descriptor, (AttrNumber) (i + 1), row->tts_tupleDescriptor,
						   (AttrNumber) (first_column + i + 1));
	record = heap_form_tuple(BlessTupleDesc(descriptor), row->tts_values + first_column,
							 row->tts_isnull + first_column);
	return OidOutputFunctionCall(F_RECORD_OUT, HeapTupleGetDatum(record));
}
