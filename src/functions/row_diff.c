/*
 * row_diff.c
 *		Comparing two results as multisets of rows, in bounded memory.
 *
 * Results that hold the same bytes, in any order, have the same 128-bit
 * checksum, and that settles the usual case in one pass.  Others are sorted
 * and merged.  A column is compared in one of three ways:
 *
 * - by its type's ordering, so that 1.0 equals 1.00, as in EXCEPT ALL;
 * - as text, if the type has no ordering or differs between the results;
 * - as a float, with a tolerance, because a sum depends on the order of rows.
 *
 * Rounding must not sort the two results differently.  So floats come last in
 * the sort, and all of them in a coarse form before any in full precision.
 */
#include "postgres.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "functions/row_diff.h"
#include "functions/run_sql.h"

typedef struct FloatFormat
{
	double tolerance;	  /* the relative difference that rounding can explain */
	double exact_integer; /* whole numbers up to here are added without rounding */
	int coarse_bits;	  /* of the mantissa; far coarser than the tolerance */
} FloatFormat;

static const FloatFormat float4_format = {1e-4, 0x1p24, 6};
static const FloatFormat float8_format = {1e-9, 0x1p53, 20};

typedef struct ComparedColumn
{
	bool as_text;
	const FloatFormat *format; /* NULL unless it is compared as a float */
	int coarse;				   /* a float's column in the sorted row */
} ComparedColumn;

/* A sorted row is the result's columns, followed by the coarse form of each float. */
typedef struct Comparison
{
	int ncolumns;
	ComparedColumn *columns;
	TupleDesc sorted_row;
	int nkeys;
	int nexact_keys; /* the leading ones, which are not floats */
	SortSupportData *keys;
	Oid *operators;
	MemoryContext row_context;
} Comparison;

static bool
next_stored_row(const StoredResult *result, TupleTableSlot *row)
{
	CHECK_FOR_INTERRUPTS();
	if (!tuplestore_gettupleslot(result->rows, true, false, row))
		return false;
	slot_getallattrs(row);
	return true;
}

static uint128
checksum(const StoredResult *result, MemoryContext row_context)
{
	const size_t first_byte = offsetof(HeapTupleHeaderData, t_infomask2);
	TupleTableSlot *row = MakeSingleTupleTableSlot(result->columns, &TTSOpsMinimalTuple);
	uint128 sum = 0;

	while (next_stored_row(result, row))
	{
		/* Formed again, because a row that came straight from a table has that table's flags. */
		MemoryContext context = MemoryContextSwitchTo(row_context);
		HeapTuple tuple = heap_form_tuple(result->columns, row->tts_values, row->tts_isnull);
		XXH128_hash_t hash =
			XXH3_128bits((char *) tuple->t_data + first_byte, tuple->t_len - first_byte);

		sum += (uint128) hash.high64 << 64 | hash.low64;
		MemoryContextSwitchTo(context);
		MemoryContextReset(row_context);
	}
	ExecDropSingleTupleTableSlot(row);
	tuplestore_rescan(result->rows);
	return sum;
}

static Oid
column_type(const StoredResult *result, int column)
{
	return getBaseType(TupleDescAttr(result->columns, column)->atttypid);
}

static Oid
less_than_operator(Oid type)
{
	/* Whether an anonymous record has an ordering shows only when two are compared. */
	if (type == RECORDOID || type == RECORDARRAYOID)
		return InvalidOid;
	return lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
}

/* Make a column of the sorted row the next sort key. */
static void
add_key(Comparison *comparison, int column, Oid type)
{
	SortSupport key = &comparison->keys[comparison->nkeys];
	Oid less_than = less_than_operator(type);

	TupleDescInitEntry(comparison->sorted_row, (AttrNumber) (column + 1), NULL, type, -1, 0);
	key->ssup_cxt = CurrentMemoryContext;
	key->ssup_attno = (AttrNumber) (column + 1);
	key->ssup_collation = type_is_collatable(type) ? C_COLLATION_OID : InvalidOid;
	PrepareSortSupportFromOrderingOp(less_than, key);
	comparison->operators[comparison->nkeys++] = less_than;
}

static Comparison
plan_comparison(const StoredResult results[2], MemoryContext row_context)
{
	int ncolumns = results[0].columns->natts;
	int width = ncolumns;
	ComparedColumn *columns = palloc0(ncolumns * sizeof(ComparedColumn));
	Comparison comparison = {.ncolumns = ncolumns, .columns = columns, .row_context = row_context};

	for (int i = 0; i < ncolumns; i++)
	{
		Oid type = column_type(&results[0], i);

		if (type != column_type(&results[1], i) || !OidIsValid(less_than_operator(type)))
			columns[i].as_text = true;
		else if (type == FLOAT4OID || type == FLOAT8OID)
			columns[i] = (ComparedColumn){
				.format = type == FLOAT4OID ? &float4_format : &float8_format, .coarse = width++};
	}

	comparison.sorted_row = CreateTemplateTupleDesc(width);
	comparison.keys = palloc0(width * sizeof(SortSupportData));
	comparison.operators = palloc(width * sizeof(Oid));
	for (int i = 0; i < ncolumns; i++)
		if (columns[i].format == NULL)
			add_key(&comparison, i, columns[i].as_text ? TEXTOID : column_type(&results[0], i));
	comparison.nexact_keys = comparison.nkeys;
	for (int i = 0; i < ncolumns; i++)
		if (columns[i].format != NULL)
			add_key(&comparison, columns[i].coarse, FLOAT8OID);
	for (int i = 0; i < ncolumns; i++)
		if (columns[i].format != NULL)
			add_key(&comparison, i, column_type(&results[0], i));
	return comparison;
}

static double
float_value(const FloatFormat *format, Datum value)
{
	return format == &float4_format ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

static double
coarse_value(const FloatFormat *format, double value)
{
	int exponent = 0;
	double mantissa = frexp(value, &exponent);

	return ldexp(rint(ldexp(mantissa, format->coarse_bits)), exponent - format->coarse_bits);
}

static void
fill_sorted_row(const Comparison *comparison, const TupleTableSlot *row, TupleTableSlot *sorted)
{
	ExecClearTuple(sorted);
	for (int i = 0; i < comparison->ncolumns; i++)
	{
		const ComparedColumn *column = &comparison->columns[i];
		bool isnull = row->tts_isnull[i];

		sorted->tts_isnull[i] = isnull;
		sorted->tts_values[i] =
			column->as_text && !isnull ? CStringGetTextDatum(row_text(row, i)) : row->tts_values[i];
		if (column->format == NULL)
			continue;
		sorted->tts_isnull[column->coarse] = isnull;
		sorted->tts_values[column->coarse] = Float8GetDatum(
			isnull ? 0
				   : coarse_value(column->format, float_value(column->format, row->tts_values[i])));
	}
	ExecStoreVirtualTuple(sorted);
}

static Tuplesortstate *
begin_sort(const Comparison *comparison)
{
	AttrNumber *columns = palloc(comparison->nkeys * sizeof(AttrNumber));
	Oid *collations = palloc(comparison->nkeys * sizeof(Oid));
	bool *nulls_first = palloc0(comparison->nkeys * sizeof(bool));

	for (int i = 0; i < comparison->nkeys; i++)
	{
		columns[i] = comparison->keys[i].ssup_attno;
		collations[i] = comparison->keys[i].ssup_collation;
	}
	return tuplesort_begin_heap(comparison->sorted_row, comparison->nkeys, columns,
								comparison->operators, collations, nulls_first, work_mem, NULL,
								TUPLESORT_NONE);
}

static Tuplesortstate *
sort_result(const Comparison *comparison, const StoredResult *result)
{
	Tuplesortstate *sort = begin_sort(comparison);
	TupleTableSlot *row = MakeSingleTupleTableSlot(result->columns, &TTSOpsMinimalTuple);
	TupleTableSlot *sorted = MakeSingleTupleTableSlot(comparison->sorted_row, &TTSOpsVirtual);

	while (next_stored_row(result, row))
	{
		MemoryContext context = MemoryContextSwitchTo(comparison->row_context);

		fill_sorted_row(comparison, row, sorted);
		MemoryContextSwitchTo(context);
		tuplesort_puttupleslot(sort, sorted);
		MemoryContextReset(comparison->row_context);
	}
	ExecDropSingleTupleTableSlot(sorted);
	ExecDropSingleTupleTableSlot(row);
	tuplesort_performsort(sort);
	return sort;
}

static void
next_sorted_row(Tuplesortstate *sort, TupleTableSlot *row)
{
	CHECK_FOR_INTERRUPTS();
	if (tuplesort_gettupleslot(sort, true, false, row, NULL))
		slot_getallattrs(row);
}

/* The number of leading keys on which the rows agree; "order" is that of the next key. */
static int
count_equal_keys(const Comparison *comparison, TupleTableSlot *const rows[2], int *order)
{
	MemoryContext context = MemoryContextSwitchTo(comparison->row_context);
	int nequal = 0;

	for (; nequal < comparison->nkeys; nequal++)
	{
		SortSupport key = &comparison->keys[nequal];
		int i = key->ssup_attno - 1;

		*order = ApplySortComparator(rows[0]->tts_values[i], rows[0]->tts_isnull[i],
									 rows[1]->tts_values[i], rows[1]->tts_isnull[i], key);
		if (*order != 0)
			break;
	}
	MemoryContextSwitchTo(context);
	MemoryContextReset(comparison->row_context);
	return nequal;
}

static bool
differ_by_rounding_at_most(const FloatFormat *format, double a, double b)
{
	double larger = Max(fabs(a), fabs(b));

	if (float8_eq(a, b))
		return true;
	if (!isfinite(a) || !isfinite(b))
		return false;
	if (a == rint(a) && b == rint(b) && larger <= format->exact_integer)
		return false;
	return fabs(a - b) <= format->tolerance * larger;
}

static bool
floats_are_close(const Comparison *comparison, TupleTableSlot *const rows[2])
{
	for (int i = 0; i < comparison->ncolumns; i++)
	{
		const FloatFormat *format = comparison->columns[i].format;

		if (format == NULL || (rows[0]->tts_isnull[i] && rows[1]->tts_isnull[i]))
			continue;
		if (rows[0]->tts_isnull[i] || rows[1]->tts_isnull[i] ||
			!differ_by_rounding_at_most(format, float_value(format, rows[0]->tts_values[i]),
										float_value(format, rows[1]->tts_values[i])))
			return false;
	}
	return true;
}

static char *
record_text(const Comparison *comparison, const TupleTableSlot *row)
{
	char *text = row_key_text(row, 0, comparison->ncolumns);

	return comparison->ncolumns == 1 ? psprintf("(%s)", text != NULL ? text : "") : text;
}

/* Which of the two rows has no partner, or -1 if they match.  At most one is empty. */
static int
unmatched_side(const Comparison *comparison, TupleTableSlot *const rows[2], RowDiff *diff)
{
	int order = 0;
	int nequal;

	if (TupIsNull(rows[0]) || TupIsNull(rows[1]))
		return TupIsNull(rows[0]) ? 1 : 0;

	nequal = count_equal_keys(comparison, rows, &order);
	if (nequal == comparison->nkeys)
		return -1;
	if (nequal < comparison->nexact_keys || !floats_are_close(comparison, rows))
		return order < 0 ? 0 : 1;

	for (int side = 0; side < 2; side++)
		if (diff->rounded[side] == NULL)
			diff->rounded[side] = record_text(comparison, rows[side]);
	return -1;
}

static RowDiff
sort_and_merge(const Comparison *comparison, const StoredResult results[2])
{
	RowDiff diff = {0};
	Tuplesortstate *sorts[2];
	TupleTableSlot *rows[2];

	for (int side = 0; side < 2; side++)
	{
		sorts[side] = sort_result(comparison, &results[side]);
		rows[side] = MakeSingleTupleTableSlot(comparison->sorted_row, &TTSOpsMinimalTuple);
		next_sorted_row(sorts[side], rows[side]);
	}
	while (!TupIsNull(rows[0]) || !TupIsNull(rows[1]))
	{
		int unmatched = unmatched_side(comparison, rows, &diff);

		if (unmatched >= 0 && diff.unmatched[unmatched]++ == 0)
			diff.first_unmatched[unmatched] = record_text(comparison, rows[unmatched]);
		for (int side = 0; side < 2; side++)
			if (unmatched < 0 || unmatched == side)
				next_sorted_row(sorts[side], rows[side]);
	}
	for (int side = 0; side < 2; side++)
	{
		ExecDropSingleTupleTableSlot(rows[side]);
		tuplesort_end(sorts[side]);
	}
	return diff;
}

/* Rows without columns are all alike, and give a sort no key. */
static RowDiff
compare_counts(const StoredResult results[2])
{
	RowDiff diff = {0};

	for (int side = 0; side < 2; side++)
	{
		diff.unmatched[side] = Max(0, tuplestore_tuple_count(results[side].rows) -
										  tuplestore_tuple_count(results[1 - side].rows));
		diff.first_unmatched[side] = diff.unmatched[side] > 0 ? pstrdup("()") : NULL;
	}
	return diff;
}

static bool
hold_same_bytes(const StoredResult results[2], MemoryContext row_context)
{
	for (int i = 0; i < results[0].columns->natts; i++)
		if (column_type(&results[0], i) != column_type(&results[1], i))
			return false;
	return tuplestore_tuple_count(results[0].rows) == tuplestore_tuple_count(results[1].rows) &&
		   checksum(&results[0], row_context) == checksum(&results[1], row_context);
}

RowDiff
row_diff(const StoredResult results[2])
{
	RowDiff diff = {0};
	MemoryContext row_context;

	if (results[0].columns->natts == 0)
		return compare_counts(results);

	row_context = AllocSetContextCreate(CurrentMemoryContext, "row diff", ALLOCSET_DEFAULT_SIZES);
	if (!hold_same_bytes(results, row_context))
	{
		Comparison comparison = plan_comparison(results, row_context);

		diff = sort_and_merge(&comparison, results);
	}
	MemoryContextDelete(row_context);
	return diff;
}
