/*
 * status.c
 *		skewjoin.status(): will a new connection load the library?
 *
 * The answer is for this role and database.  ALTER DATABASE and ALTER ROLE do
 * not touch the running session, so their settings are read from the catalog.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "functions/result_rows.h"
#include "functions/run_sql.h"
#include "functions/sql_text.h"

#define LIBRARY_NAME "skewjoin"

/* A list of libraries, as a new connection will find it. */
typedef struct Preload
{
	List *libraries;
	bool is_set_for_role; /* which overrides a setting for the database */
	bool is_in_catalog;	  /* where anyone can read it */
} Preload;

SQL_FUNCTION(skewjoin_status);

static List *
split_libraries(const char *value)
{
	List *libraries = NIL;

	return SplitDirectoriesString(pstrdup(value), ',', &libraries) ? libraries : NIL;
}

/* The rows of pg_db_role_setting that set it for us, the one that prevails first. */
static List *
catalog_settings(const char *name)
{
	return sql_fetch_rows(
		psprintf("SELECT pg_catalog.substr(setting, %d), setrole"
				 " FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) AS setting"
				 " WHERE setdatabase OPERATOR(pg_catalog.=) ANY ('{0,%u}')"
				 " AND setrole OPERATOR(pg_catalog.=) ANY ('{0,%u}')"
				 " AND pg_catalog.starts_with(setting, '%s=')"
				 " ORDER BY setrole DESC, setdatabase DESC",
				 (int) strlen(name) + 2, MyDatabaseId, GetAuthenticatedUserId(), name));
}

static Preload
preload_setting(const char *name)
{
	const struct config_string *setting = (struct config_string *) setting_named(name);
	GucSource source = setting->gen.reset_source;
	List *rows = catalog_settings(name);

	if (rows != NIL && source != PGC_S_CLIENT)
	{
		const TupleTableSlot *row = linitial(rows);

		return (Preload){split_libraries(row_text(row, 0)),
						 OidIsValid(DatumGetObjectId(row->tts_values[1])), true};
	}

	/* This session may have started with a setting that has since been removed. */
	if (source >= PGC_S_GLOBAL && source <= PGC_S_DATABASE_USER)
		return (Preload){.libraries = NIL};
	return (Preload){.libraries = split_libraries(setting->reset_val)};
}

static bool
lists_our_library(Preload preload)
{
	ListCell *cell;

	foreach(cell, preload.libraries)
	{
		const char *separator = last_dir_separator(lfirst(cell));
		const char *file = separator != NULL ? separator + 1 : lfirst(cell);

		if (strcmp(file, LIBRARY_NAME) == 0 || strcmp(file, LIBRARY_NAME DLSUFFIX) == 0)
			return true;
	}
	return false;
}

/* The command keeps the libraries that are already listed. */
static const char *
preload_command(Preload session)
{
	const char *database = quote_identifier(get_database_name(MyDatabaseId));
	const char *role = quote_identifier(GetUserNameFromId(GetAuthenticatedUserId(), false));
	List *literals = NIL;
	ListCell *cell;

	if (session.libraries != NIL && !session.is_in_catalog &&
		!has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_SETTINGS))
		return "Ask a superuser to call skewjoin.status() for the command.";

	foreach(cell, session.libraries)
		literals = lappend(literals, quote_literal_cstr(lfirst(cell)));
	literals = lappend(literals, quote_literal_cstr(LIBRARY_NAME));
	return psprintf("ALTER %sDATABASE %s SET session_preload_libraries = %s;",
					session.is_set_for_role ? psprintf("ROLE %s IN ", role) : "", database,
					sql_text_join(literals, ", "));
}

Datum
skewjoin_status(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 3);
	Preload session = preload_setting("session_preload_libraries");
	bool preloaded = lists_our_library(session) ||
					 lists_our_library(preload_setting("shared_preload_libraries")) ||
					 lists_our_library(preload_setting("local_preload_libraries"));

	result_text(result, SKEWJOIN_VERSION);
	result_bool(result, preloaded);
	result_text(result, preloaded ? NULL : preload_command(session));
	return (Datum) 0;
}
