/*
 * floats.c
 *		Accumulators for the sum, mean and variance of floating-point values.
 *
 * They round and overflow as PostgreSQL's own do when given the same rows in
 * the same order.
 */
#include "postgres.h"

#include <math.h>

#include "utils/float.h"

#include "aggregate/accumulator.h"

/* Negative zero is the identity of addition: the sum of -0 alone is -0. */
#define FLOAT4_NEGATIVE_ZERO ((Datum) (int64) PG_INT32_MIN)
#define FLOAT8_NEGATIVE_ZERO ((Datum) PG_INT64_MIN)

typedef struct Moments
{
	float8 count;
	float8 sum;
	float8 squares; /* of the deviations from the mean */
} Moments;

static void
float4_sum_update(Cells cells, const Update *update)
{
	for (int i = 0; i < update->count; i++)
	{
		Datum *sum = &cells.arrays[0][update->groups[i]];

		*sum = Float4GetDatum(float4_pl(DatumGetFloat4(*sum), DatumGetFloat4(update->values[i])));
	}
}

static void
float8_sum_update(Cells cells, const Update *update)
{
	Datum *sums = cells.arrays[0];
	const uint32 *groups = update->groups;
	const Datum *values = update->values;
	int count = update->count;

	if (update->one_group)
	{
		float8 sum = DatumGetFloat8(sums[groups[0]]);

		for (int i = 0; i < count; i++)
			sum = float8_pl(sum, DatumGetFloat8(values[i]));
		sums[groups[0]] = Float8GetDatum(sum);
		return;
	}
	for (int i = 0; i < count; i++)
		sums[groups[i]] =
			Float8GetDatum(float8_pl(DatumGetFloat8(sums[groups[i]]), DatumGetFloat8(values[i])));
}

static inline float8
weighted_cell(const Merge *merge, int cell, int i)
{
	float8 value = DatumGetFloat8(merge->cells[cell].values[i]);

	return merge->weights ? float8_mul(value, (float8) merge->weights[i]) : value;
}

static void
float8_sum_merge(Cells cells, const Merge *merge)
{
	for (int i = 0; i < merge->count; i++)
	{
		Datum *sum = &cells.arrays[0][merge->groups[i]];

		*sum = Float8GetDatum(float8_pl(DatumGetFloat8(*sum), weighted_cell(merge, 0, i)));
	}
}

static inline Moments
moments_load(Cells cells, uint32 group)
{
	return (Moments){DatumGetFloat8(cells.arrays[0][group]), DatumGetFloat8(cells.arrays[1][group]),
					 DatumGetFloat8(cells.arrays[2][group])};
}

static inline void
moments_store(Cells cells, uint32 group, Moments moments)
{
	cells.arrays[0][group] = Float8GetDatum(moments.count);
	cells.arrays[1][group] = Float8GetDatum(moments.sum);
	cells.arrays[2][group] = Float8GetDatum(moments.squares);
}

/* Youngs and Cramer's update.  Infinite inputs have no variance; finite ones may overflow. */
static pg_attribute_always_inline Moments
moments_add(Moments old, float8 value)
{
	Moments next = {old.count + 1, old.sum + value, old.squares};
	float8 deviation = value * next.count - next.sum;

	if (unlikely(old.count == 0))
	{
		if (!isfinite(value))
			next.squares = get_float8_nan();
		return next;
	}
	next.squares += deviation * deviation / (next.count * old.count);
	if (unlikely(isinf(next.sum) || isinf(next.squares)))
	{
		if (!isinf(old.sum) && !isinf(value))
			float_overflow_error();
		next.squares = get_float8_nan();
	}
	return next;
}

static Moments
moments_combine(Moments a, Moments b)
{
	Moments both;
	float8 gap;

	if (a.count == 0 || b.count == 0)
		return a.count == 0 ? b : a;
	gap = a.sum / a.count - b.sum / b.count;
	both.count = a.count + b.count;
	both.sum = float8_pl(a.sum, b.sum);
	both.squares = a.squares + b.squares + a.count * b.count * gap * gap / both.count;
	if (isinf(both.squares) && !isinf(a.squares) && !isinf(b.squares))
		float_overflow_error();
	return both;
}

static pg_attribute_always_inline float8
float_value(Datum datum, bool is_float4)
{
	return is_float4 ? DatumGetFloat4(datum) : DatumGetFloat8(datum);
}

static pg_attribute_always_inline void
moments_update(Cells cells, const Update *update, bool is_float4)
{
	const uint32 *groups = update->groups;
	const Datum *values = update->values;
	int count = update->count;

	if (update->one_group)
	{
		Moments moments = moments_load(cells, groups[0]);

		for (int i = 0; i < count; i++)
			moments = moments_add(moments, float_value(values[i], is_float4));
		moments_store(cells, groups[0], moments);
		return;
	}
	for (int i = 0; i < count; i++)
		moments_store(
			cells, groups[i],
			moments_add(moments_load(cells, groups[i]), float_value(values[i], is_float4)));
}

static void
float4_moments_update(Cells cells, const Update *update)
{
	moments_update(cells, update, true);
}

static void
float8_moments_update(Cells cells, const Update *update)
{
	moments_update(cells, update, false);
}

/* Repeating a set of values leaves its mean alone, so all three moments scale. */
static void
moments_merge(Cells cells, const Merge *merge)
{
	for (int i = 0; i < merge->count; i++)
	{
		uint32 group = merge->groups[i];
		Moments other = {weighted_cell(merge, 0, i), weighted_cell(merge, 1, i),
						 weighted_cell(merge, 2, i)};

		moments_store(cells, group, moments_combine(moments_load(cells, group), other));
	}
}

/* With so few digits, a product is visibly not the repeated sum. */
const AccumulatorKind float4_sum_kind = {.diet = TAKES_VALUES,
										 .ncells = 1,
										 .initial = FLOAT4_NEGATIVE_ZERO,
										 .unweighted = true,
										 .update = float4_sum_update};

const AccumulatorKind float8_sum_kind = {.diet = TAKES_VALUES,
										 .ncells = 1,
										 .initial = FLOAT8_NEGATIVE_ZERO,
										 .update = float8_sum_update,
										 .merge = float8_sum_merge};

const AccumulatorKind float4_moments_kind = {
	.diet = TAKES_VALUES, .ncells = 3, .update = float4_moments_update, .merge = moments_merge};

const AccumulatorKind float8_moments_kind = {
	.diet = TAKES_VALUES, .ncells = 3, .update = float8_moments_update, .merge = moments_merge};
