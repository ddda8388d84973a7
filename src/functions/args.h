/*
 * args.h
 *		Checked access to the arguments of the SQL functions.
 *
 * Every error's primary message names the argument and quotes its value:
 * invalid salt "0": must be between 1 and 1024.  The functions are not STRICT,
 * so that a NULL argument is an error too, and not an empty result.
 */
#ifndef SKEWJOIN_ARGS_H
#define SKEWJOIN_ARGS_H

#include "fmgr.h"

/* Declare a function that SQL calls.  PostgreSQL 15's macro alone would leave it hidden. */
#define SQL_FUNCTION(name)                                                                         \
	extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                               \
	PG_FUNCTION_INFO_V1(name)

/* The longest text that an argument may hold. */
#define MAX_ARGUMENT_BYTES (1024 * 1024)

typedef struct Argument
{
	const char *name;
	const char *value; /* as the user typed it */
} Argument;

extern Argument arg_text(FunctionCallInfo fcinfo, int position, const char *name);
extern Datum arg_datum(FunctionCallInfo fcinfo, int position, const char *name);
extern int arg_int(FunctionCallInfo fcinfo, int position, const char *name, int min, int max);

/* A float8 above 0 and at most 1. */
extern double arg_fraction(FunctionCallInfo fcinfo, int position, const char *name);

/* The index of a word in a NULL-terminated array, ignoring case and surrounding spaces. */
extern int arg_choice(FunctionCallInfo fcinfo, int position, const char *name,
					  const char *const *choices);

/* For use in ereport, in place of errmsg.  The problem is a lower-case phrase. */
extern int errmsg_argument(Argument argument, const char *problem);

/*
 * For use in PG_CATCH around code that parses an argument: throw the error
 * again as one about that argument.  "context" is the memory context of PG_TRY.
 */
extern void rethrow_for_argument(Argument argument, MemoryContext context)
	__attribute__((noreturn));

#endif /* SKEWJOIN_ARGS_H */
