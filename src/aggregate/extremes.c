/*
 * extremes.c
 *		Accumulators that keep one of their inputs: the least, greatest or first.
 *
 * Of equal extremes the last is kept, as in PostgreSQL; that decides between
 * 0 and -0, or 1.0 and 1.00.
 */
#include "postgres.h"

#include <math.h>

#include "utils/fmgrprotos.h"
#include "utils/varlena.h"

#include "aggregate/accumulator.h"
#include "batch/decimal.h"
#include "batch/selection.h"

/* NaN sorts above every other float, so these lose to any input. */
#define FLOAT4_NAN ((Datum) 0x7FC00000)
#define FLOAT4_MINUS_INFINITY ((Datum) (int64) -0x800000)
#define FLOAT8_NAN ((Datum) UINT64CONST(0x7FF8000000000000))
#define FLOAT8_MINUS_INFINITY ((Datum) UINT64CONST(0xFFF0000000000000))

/* The cells of the kinds that have no such starting value */
enum
{
	KEPT_TAG, /* 0 at first; then one of those below, or an unboxed decimal */
	KEPT_VALUE
};
#define KEPT_IN_VALUE 1
#define KEPT_NULL 2

typedef enum Order
{
	ORDER_INTEGER,
	ORDER_FLOAT4,
	ORDER_FLOAT8,
	ORDER_NUMERIC,
	ORDER_TEXT
} Order;

/* As float8_lt, but the usual answer takes one comparison. */
static pg_attribute_always_inline bool
float_precedes(float8 a, float8 b)
{
	return likely(a < b) || (isnan(b) && !isnan(a));
}

static pg_attribute_always_inline bool
word_precedes(Datum a, Datum b, Order order)
{
	if (order == ORDER_FLOAT4)
		return float_precedes(DatumGetFloat4(a), DatumGetFloat4(b));
	if (order == ORDER_FLOAT8)
		return float_precedes(DatumGetFloat8(a), DatumGetFloat8(b));
	return (int64) a < (int64) b;
}

static pg_attribute_always_inline Datum
word_best(Datum kept, Datum value, Order order, bool greatest)
{
	bool stays = greatest ? word_precedes(value, kept, order) : word_precedes(kept, value, order);

	return stays ? kept : value;
}

static pg_attribute_always_inline void
word_update(Cells cells, const Update *update, Order order, bool greatest)
{
	Datum *kept = cells.arrays[0];
	const uint32 *groups = update->groups;
	const Datum *values = update->values;
	int count = update->count;

	if (update->one_group)
	{
		Datum best = kept[groups[0]];

		for (int i = 0; i < count; i++)
			best = word_best(best, values[i], order, greatest);
		kept[groups[0]] = best;
		return;
	}
	for (int i = 0; i < count; i++)
		kept[groups[i]] = word_best(kept[groups[i]], values[i], order, greatest);
}

static pg_attribute_always_inline int
numeric_compare(Datum a, Datum b)
{
	if (likely(decimal_is_unboxed(a & b) && decimal_scale(a ^ b) == 0))
		return (decimal_value(a) > decimal_value(b)) - (decimal_value(a) < decimal_value(b));
	if (decimal_is_unboxed(a & b))
	{
		int128 left = (int128) decimal_value(a) * powers_of_ten[decimal_scale(b)];
		int128 right = (int128) decimal_value(b) * powers_of_ten[decimal_scale(a)];

		return (left > right) - (left < right);
	}
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, decimal_box(a), decimal_box(b)));
}

/* An identical string does not count, to save copying it. */
static inline bool
text_replaces(Datum value, Datum kept, Oid collation, bool greatest)
{
	text *a = DatumGetTextPP(value);
	text *b = DatumGetTextPP(kept);
	int a_length = (int) VARSIZE_ANY_EXHDR(a);
	int b_length = (int) VARSIZE_ANY_EXHDR(b);
	int order = varstr_cmp(VARDATA_ANY(a), a_length, VARDATA_ANY(b), b_length, collation);
	bool replaces = greatest ? order > 0 : order < 0;

	if (order == 0)
		replaces = a_length != b_length || memcmp(VARDATA_ANY(a), VARDATA_ANY(b), a_length) != 0;
	if (PointerGetDatum(a) != value)
		pfree(a);
	if (PointerGetDatum(b) != kept)
		pfree(b);
	return replaces;
}

static inline Datum
kept_value(Datum tag, Datum value)
{
	return tag == KEPT_IN_VALUE ? value : tag;
}

static pg_attribute_always_inline void
kept_offer(Cells cells, uint32 group, Datum value, Order order, bool greatest)
{
	Datum *tag = &cells.arrays[KEPT_TAG][group];

	if (*tag != 0)
	{
		Datum kept = kept_value(*tag, cells.arrays[KEPT_VALUE][group]);

		if (order == ORDER_TEXT &&
			!text_replaces(value, kept, cells.accumulator->collation, greatest))
			return;
		if (order == ORDER_NUMERIC &&
			(greatest ? numeric_compare(value, kept) < 0 : numeric_compare(value, kept) > 0))
			return;
	}
	if (order == ORDER_NUMERIC && decimal_is_unboxed(value))
		*tag = value;
	else
	{
		*tag = KEPT_IN_VALUE;
		cells_keep_value(cells, group, order == ORDER_NUMERIC ? decimal_box(value) : value);
	}
}

static pg_attribute_always_inline void
kept_update(Cells cells, const Update *update, Order order, bool greatest)
{
	for (int i = 0; i < update->count; i++)
		kept_offer(cells, update->groups[i], update->values[i], order, greatest);
}

static pg_attribute_always_inline void
kept_merge(Cells cells, const Merge *merge, Order order, bool greatest)
{
	const Datum *tags = merge->cells[KEPT_TAG].values;
	const Datum *values = merge->cells[KEPT_VALUE].values;

	for (int i = 0; i < merge->count; i++)
	{
		if (tags[i] != 0)
			kept_offer(cells, merge->groups[i], kept_value(tags[i], values[i]), order, greatest);
	}
}

/* A NULL is kept too, so that all of a group's first values come from one row. */
static void
keep_first_values(Cells cells, const uint32 *groups, int count, Vector column, const RowIndex *rows)
{
	ColumnType type = cells.accumulator->value_type;
	Datum *tags = cells.arrays[KEPT_TAG];
	Datum *values = cells.arrays[KEPT_VALUE];
	bool is_new[BATCH_ROWS];
	RowIndex news[BATCH_ROWS];
	int nnew;

	for (int i = 0; i < count; i++)
		is_new[i] = tags[groups[i]] == 0;
	nnew = select_flagged(is_new, true, all_rows, count, news);
	for (int i = 0; i < nnew; i++)
	{
		uint32 group = groups[news[i]];
		RowIndex row = rows[news[i]];

		if (tags[group] != 0)
			continue;
		tags[group] = vector_is_null(column, row) ? KEPT_NULL : KEPT_IN_VALUE;
		if (tags[group] == KEPT_IN_VALUE)
			values[group] = type.byval ? column.values[row]
									   : arena_copy(cells.lasting, column.values[row], type.length);
	}
}

static void
first_update(Cells cells, const Update *update)
{
	keep_first_values(cells, update->groups, update->count, update->arguments[0], update->rows);
}

static void
first_merge(Cells cells, const Merge *merge)
{
	const Datum *tags = merge->cells[KEPT_TAG].values;
	uint32 groups[BATCH_ROWS];
	RowIndex rows[BATCH_ROWS];
	bool nulls[BATCH_ROWS];
	int count = 0;

	/* A group that came only from its distinct values has nothing to offer. */
	for (int i = 0; i < merge->count; i++)
	{
		nulls[i] = tags[i] == KEPT_NULL;
		groups[count] = merge->groups[i];
		rows[count] = i;
		count += tags[i] != 0;
	}
	keep_first_values(cells, groups, count, (Vector){merge->cells[KEPT_VALUE].values, nulls}, rows);
}

NullableDatum
first_value_result(Cells cells, uint32 group)
{
	return (NullableDatum){cells.arrays[KEPT_VALUE][group],
						   cells.arrays[KEPT_TAG][group] != KEPT_IN_VALUE};
}

Datum
kept_value_result(Cells cells, uint32 group)
{
	Datum tag = cells.arrays[KEPT_TAG][group];

	return tag == KEPT_IN_VALUE ? cells.arrays[KEPT_VALUE][group] : decimal_box(tag);
}

#define SPECIALIZE(name, function, Input, order, greatest)                                         \
	static void name(Cells cells, const Input *input)                                              \
	{                                                                                              \
		function(cells, input, order, greatest);                                                   \
	}

SPECIALIZE(integer_min, word_update, Update, ORDER_INTEGER, false)
SPECIALIZE(integer_max, word_update, Update, ORDER_INTEGER, true)
SPECIALIZE(real_min, word_update, Update, ORDER_FLOAT4, false)
SPECIALIZE(real_max, word_update, Update, ORDER_FLOAT4, true)
SPECIALIZE(double_min, word_update, Update, ORDER_FLOAT8, false)
SPECIALIZE(double_max, word_update, Update, ORDER_FLOAT8, true)
SPECIALIZE(numeric_min, kept_update, Update, ORDER_NUMERIC, false)
SPECIALIZE(numeric_max, kept_update, Update, ORDER_NUMERIC, true)
SPECIALIZE(numeric_min_merge, kept_merge, Merge, ORDER_NUMERIC, false)
SPECIALIZE(numeric_max_merge, kept_merge, Merge, ORDER_NUMERIC, true)
SPECIALIZE(text_min, kept_update, Update, ORDER_TEXT, false)
SPECIALIZE(text_max, kept_update, Update, ORDER_TEXT, true)
SPECIALIZE(text_min_merge, kept_merge, Merge, ORDER_TEXT, false)
SPECIALIZE(text_max_merge, kept_merge, Merge, ORDER_TEXT, true)

#define WORD_KIND(loser, updater)                                                                  \
	{                                                                                              \
		.diet = TAKES_VALUES, .ncells = 1, .initial = (Datum) (loser), .update = (updater)         \
	}
#define KEPT_KIND(takes, updater, merger)                                                          \
	{                                                                                              \
		.diet = (takes), .ncells = 2, .has_value = true, .update = (updater), .merge = (merger)    \
	}

const AccumulatorKind integer_extreme_kinds[2] = {WORD_KIND(PG_INT64_MAX, integer_min),
												  WORD_KIND(PG_INT64_MIN, integer_max)};
const AccumulatorKind float4_extreme_kinds[2] = {WORD_KIND(FLOAT4_NAN, real_min),
												 WORD_KIND(FLOAT4_MINUS_INFINITY, real_max)};
const AccumulatorKind float8_extreme_kinds[2] = {WORD_KIND(FLOAT8_NAN, double_min),
												 WORD_KIND(FLOAT8_MINUS_INFINITY, double_max)};
const AccumulatorKind numeric_extreme_kinds[2] = {
	KEPT_KIND(TAKES_DECIMALS, numeric_min, numeric_min_merge),
	KEPT_KIND(TAKES_DECIMALS, numeric_max, numeric_max_merge)};
const AccumulatorKind text_extreme_kinds[2] = {KEPT_KIND(TAKES_VALUES, text_min, text_min_merge),
											   KEPT_KIND(TAKES_VALUES, text_max, text_max_merge)};
const AccumulatorKind first_value_kind = KEPT_KIND(TAKES_ARGUMENTS, first_update, first_merge);
