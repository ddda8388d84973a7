/*
 * args.c
 *		Checked access to the arguments of the SQL functions.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/float.h"

#include "functions/args.h"

/* A message quotes this much of a value. */
#define MAX_QUOTED_BYTES 200

static char *
describe_problem(Argument argument, const char *problem)
{
	int length = (int) strlen(argument.value);
	int quoted = pg_mbcliplen(argument.value, length, MAX_QUOTED_BYTES);

	return psprintf("invalid %s \"%s%s\": %s", argument.name, pnstrdup(argument.value, quoted),
					quoted < length ? "..." : "", problem);
}

int
errmsg_argument(Argument argument, const char *problem)
{
	return errmsg("%s", describe_problem(argument, problem));
}

/* Could the text of a statement cause this error, as opposed to a cancel or a deadlock? */
static bool
is_input_error(int sqlerrcode)
{
	switch (ERRCODE_TO_CATEGORY(sqlerrcode))
	{
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
			return true;
		default:
			return false;
	}
}

void
rethrow_for_argument(Argument argument, MemoryContext context)
{
	ErrorData *error;

	MemoryContextSwitchTo(context);
	error = CopyErrorData();
	FlushErrorState();
	if (is_input_error(error->sqlerrcode))
		error->message = describe_problem(argument, error->message);

	/* The client would apply the position to the statement that it sent. */
	error->cursorpos = 0;
	ReThrowError(error);
}

Datum
arg_datum(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("invalid %s: must not be NULL", name)));
	return PG_GETARG_DATUM(position);
}

Argument
arg_text(FunctionCallInfo fcinfo, int position, const char *name)
{
	Argument argument = {name, TextDatumGetCString(arg_datum(fcinfo, position, name))};

	if (strlen(argument.value) > MAX_ARGUMENT_BYTES)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg_argument(argument, psprintf("must not be longer than %d bytes",
														   MAX_ARGUMENT_BYTES))));
	return argument;
}

int
arg_int(FunctionCallInfo fcinfo, int position, const char *name, int min, int max)
{
	int value = DatumGetInt32(arg_datum(fcinfo, position, name));

	if (value < min || value > max)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg_argument((Argument){name, psprintf("%d", value)},
										psprintf("must be between %d and %d", min, max))));
	return value;
}

double
arg_fraction(FunctionCallInfo fcinfo, int position, const char *name)
{
	double value = DatumGetFloat8(arg_datum(fcinfo, position, name));

	if (isnan(value) || value <= 0 || value > 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg_argument((Argument){name, float8out_internal(value)},
										"must be above 0 and at most 1"),
						errhint("Write a fraction, such as 0.1 for a tenth.")));
	return value;
}

int
arg_choice(FunctionCallInfo fcinfo, int position, const char *name, const char *const *choices)
{
	Argument argument = arg_text(fcinfo, position, name);
	const char *word = argument.value;
	size_t length;
	StringInfoData problem;

	while (scanner_isspace(*word))
		word++;
	length = strlen(word);
	while (length > 0 && scanner_isspace(word[length - 1]))
		length--;

	initStringInfo(&problem);
	for (int i = 0; choices[i] != NULL; i++)
	{
		if (strlen(choices[i]) == length && pg_strncasecmp(choices[i], word, length) == 0)
			return i;
		appendStringInfo(&problem, "%s%s", i == 0 ? "must be one of " : ", ", choices[i]);
	}
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_argument(argument, problem.data)));
}
