/*
 * survey.c
 *		skewjoin.survey(): the skewed columns of a schema, from statistics alone.
 *
 * The statistics are read through pg_stats, which hides the columns that the
 * caller may not read and the tables under row security.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/namespace.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "functions/result_rows.h"
#include "functions/run_sql.h"
#include "functions/sql_text.h"

/* The ratio is an estimate of partition_ratio() with its default number of partitions. */
#define SURVEY_PARTITIONS 8

enum
{
	COLUMN_RELATION,
	COLUMN_KEY,
	COLUMN_TYPE,
	COLUMN_COMMON_VALUES,
	COLUMN_TOP_SHARE,
	COLUMN_NULL_SHARE
};

/*
 * A column is reported once: for a whole partitioned table or inheritance tree
 * if that has statistics, and else for each partition.  A likely key is in a
 * foreign key, is named like one, or has many values and is no measurement.
 */
static const char survey_sql[] =
	"WITH columns AS ("
	" SELECT DISTINCT ON (c.oid, a.attnum) c.oid AS relation, c.relispartition, a.attnum,"
	"  s.schemaname, s.tablename, s.attname, a.atttypid, s.most_common_vals, s.null_frac,"
	"  s.most_common_freqs[1] AS top_freq,"
	"  greatest(1, s.n_distinct, -s.n_distinct * c.reltuples) AS nvalues"
	" FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid"
	"  JOIN pg_attribute a ON a.attrelid = c.oid"
	"  JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname)"
	" WHERE c.relkind IN ('r', 'p', 'm', 'f') AND has_schema_privilege(n.oid, 'USAGE') AND %s"
	" ORDER BY c.oid, a.attnum, s.inherited DESC)"
	" SELECT relation, quote_ident(attname), atttypid, most_common_vals,"
	"  round(top_share::numeric, 4)::float8, round(null_frac::numeric, 4)::float8"
	" FROM columns c, coalesce(top_freq, (1 - null_frac) / nvalues) AS top_share"
	" WHERE (CASE WHEN relispartition THEN pg_partition_root(relation)::oid ELSE 0 END, attname)"
	"  NOT IN (SELECT relation, attname FROM columns)"
	" ORDER BY (relation, attnum) IN (SELECT conrelid, unnest(conkey) FROM pg_constraint"
	"   WHERE contype = 'f')"
	"  OR attname ~* '(^|_)(id|key)$'"
	"  OR nvalues > 20 AND atttypid NOT IN ('real'::regtype, 'double precision'::regtype) DESC,"
	"  greatest(top_share, null_frac) DESC, schemaname, tablename, attnum";

typedef struct Survey
{
	const char *schema_condition;
	ResultRows *result;
	bool found_statistics;
} Survey;

SQL_FUNCTION(skewjoin_survey);

static Oid
schema_named(Argument argument)
{
	MemoryContext context = CurrentMemoryContext;
	text *name = cstring_to_text(sql_text_trim(argument));
	volatile Oid schema = InvalidOid;

	PG_TRY();
	{
		schema = LookupExplicitNamespace(NameListToString(textToQualifiedNameList(name)), false);
	}
	PG_CATCH();
	{
		rethrow_for_argument(argument, context);
	}
	PG_END_TRY();
	return schema;
}

static char *
first_element_text(Datum array_datum)
{
	ArrayType *array = DatumGetArrayTypeP(array_datum);
	Datum element;
	bool isnull;
	Oid output;
	bool is_varlena;

	array_iterate(array_create_iterator(array, 0, NULL), &element, &isnull);
	getTypeOutputInfo(ARR_ELEMTYPE(array), &output, &is_varlena);
	return OidOutputFunctionCall(output, element);
}

/* The most frequent key falls in one partition, and the other rows spread evenly. */
static double
estimated_ratio(double share)
{
	return share < 1 ? rint((1 + SURVEY_PARTITIONS * share / (1 - share)) * 100) / 100
					 : get_float8_infinity();
}

static void
add_column(TupleTableSlot *row, void *arg)
{
	Survey *survey = arg;
	const Datum *values = row->tts_values;
	Oid type = DatumGetObjectId(values[COLUMN_TYPE]);
	double top_share = DatumGetFloat8(values[COLUMN_TOP_SHARE]);
	double null_share = DatumGetFloat8(values[COLUMN_NULL_SHARE]);

	survey->found_statistics = true;
	if (!OidIsValid(lookup_type_cache(type, TYPECACHE_HASH_PROC)->hash_proc))
		return;

	result_datum(survey->result, values[COLUMN_RELATION], false);
	result_datum(survey->result, values[COLUMN_KEY], false);
	result_text(survey->result, row->tts_isnull[COLUMN_COMMON_VALUES]
									? NULL
									: first_element_text(values[COLUMN_COMMON_VALUES]));
	result_float(survey->result, top_share);
	result_float(survey->result, null_share);
	result_float(survey->result, estimated_ratio(Max(top_share, null_share)));
}

static void
run_survey(void *arg)
{
	Survey *survey = arg;

	set_until_rollback("search_path", "pg_catalog, pg_temp");
	set_until_rollback("jit", "off");
	sql_for_each_row(psprintf(survey_sql, survey->schema_condition), add_column, survey);
}

Datum
skewjoin_survey(PG_FUNCTION_ARGS)
{
	Survey survey = {
		.schema_condition =
			PG_ARGISNULL(0) ? "n.nspname !~ '^(pg_|information_schema$)'"
							: psprintf("n.oid = '%u'", schema_named(arg_text(fcinfo, 0, "schema"))),
		.result = result_begin(fcinfo, 6),
	};

	run_read_only(run_survey, &survey);
	if (!survey.found_statistics)
		ereport(NOTICE, (errmsg("found no statistics that you may read"),
						 errhint("ANALYZE gathers them.")));
	return (Datum) 0;
}
