/*
 * result_rows.c
 *		Building the rows that a set-returning function returns.
 */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "functions/result_rows.h"

static const char full_bar[] = "####################";

struct ResultRows
{
	ReturnSetInfo *set;
	int nfilled;
	Datum *values;
	bool *nulls;
};

ResultRows *
result_begin(FunctionCallInfo fcinfo, int ncolumns)
{
	ResultRows *result = palloc0(sizeof(ResultRows));

	InitMaterializedSRF(fcinfo, 0);
	result->set = (ReturnSetInfo *) fcinfo->resultinfo;
	if (result->set->setDesc->natts != ncolumns)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("the skewjoin functions do not match the installed library"),
						errhint("Run ALTER EXTENSION skewjoin UPDATE.")));
	result->values = palloc(ncolumns * sizeof(Datum));
	result->nulls = palloc(ncolumns * sizeof(bool));
	return result;
}

void
result_datum(ResultRows *result, Datum value, bool isnull)
{
	result->values[result->nfilled] = value;
	result->nulls[result->nfilled] = isnull;
	if (++result->nfilled < result->set->setDesc->natts)
		return;
	tuplestore_putvalues(result->set->setResult, result->set->setDesc, result->values,
						 result->nulls);
	result->nfilled = 0;
}

void
result_bool(ResultRows *result, bool value)
{
	result_datum(result, BoolGetDatum(value), false);
}

void
result_int(ResultRows *result, int64 value)
{
	result_datum(result, Int64GetDatum(value), false);
}

void
result_float(ResultRows *result, double value)
{
	result_datum(result, Float8GetDatum(value), false);
}

void
result_text(ResultRows *result, const char *value)
{
	result_datum(result, value == NULL ? (Datum) 0 : CStringGetTextDatum(value), value == NULL);
}

void
result_bar(ResultRows *result, double value, double largest)
{
	double width = value > 0 ? Max(1, rint(Min(1, value / largest) * strlen(full_bar))) : 0;

	result_datum(result, PointerGetDatum(cstring_to_text_with_len(full_bar, (int) width)), false);
}
