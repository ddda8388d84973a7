/*
 * sums.c
 *		Accumulators that count rows and add integers and numerics exactly.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/fmgrprotos.h"

#include "aggregate/accumulator.h"
#include "batch/decimal.h"

/*
 * A 128-bit sum is carries x 2^64 + low, with "low" signed, so that adding an
 * int64 touches the second cell only when the first overflows.
 */
enum
{
	SUM_LOW,
	SUM_CARRIES,
	SUM_REMAINDER
};

/*
 * A numeric sum is such an integer, with its scale in the low bits of the
 * carries, plus a numeric remainder for whatever does not fit.
 */
#define SCALE_BITS 8
#define SCALE_MASK ((1 << SCALE_BITS) - 1)

static void
bigint_out_of_range(void)
{
	ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range")));
}

static inline int64
weight_of(const Merge *merge, int i)
{
	return merge->weights ? (int64) merge->weights[i] : 1;
}

static inline int128
wide_join(Datum low, int64 carries)
{
	return (int128) ((uint128) carries << 64) + (int64) low;
}

static inline int64
wide_carries(int128 value)
{
	return (int64) ((value - (int64) value) >> 64);
}

/* Adds the halves apart, which cannot overflow within a batch and which compilers vectorise. */
static int128
wide_total(const Datum *values, int count)
{
	uint64 low = 0;
	int64 high = 0;

	for (int i = 0; i < count; i++)
	{
		low += (uint32) values[i];
		high += (int32) (values[i] >> 32);
	}
	return (int128) high * (INT64CONST(1) << 32) + low;
}

static void
count_update(Cells cells, const Update *update)
{
	Datum *counts = cells.arrays[0];
	const uint32 *groups = update->groups;
	int count = update->count;

	if (update->one_group)
		counts[groups[0]] += count;
	else
	{
		for (int i = 0; i < count; i++)
			counts[groups[i]]++;
	}
}

static void
int64_sum_update(Cells cells, const Update *update)
{
	int64 *sums = (int64 *) cells.arrays[0];
	const uint32 *groups = update->groups;
	const Datum *values = update->values;
	int count = update->count;
	bool overflow = false;

	if (update->one_group)
		overflow = pg_add_s64_overflow(sums[groups[0]], (int64) wide_total(values, count),
									   &sums[groups[0]]);
	else
	{
		for (int i = 0; i < count; i++)
			overflow |= pg_add_s64_overflow(sums[groups[i]], (int64) values[i], &sums[groups[i]]);
	}
	if (overflow)
		bigint_out_of_range();
}

static void
int64_sum_merge(Cells cells, const Merge *merge)
{
	int64 *sums = (int64 *) cells.arrays[0];

	for (int i = 0; i < merge->count; i++)
	{
		int64 *sum = &sums[merge->groups[i]];
		int64 term;

		if (pg_mul_s64_overflow((int64) merge->cells[0].values[i], weight_of(merge, i), &term) ||
			pg_add_s64_overflow(*sum, term, sum))
			bigint_out_of_range();
	}
}

/* It cannot overflow before the count of its rows does, which is merged first. */
static inline void
int128_sum_add(Cells cells, uint32 group, int128 term)
{
	Datum *low = &cells.arrays[SUM_LOW][group];
	Datum *carries = &cells.arrays[SUM_CARRIES][group];
	int128 sum = wide_join(*low, (int64) *carries) + term;

	*low = (Datum) sum;
	*carries = (Datum) wide_carries(sum);
}

static void
int128_sum_update(Cells cells, const Update *update)
{
	int64 *lows = (int64 *) cells.arrays[SUM_LOW];
	const uint32 *groups = update->groups;
	const Datum *values = update->values;
	int count = update->count;

	if (update->one_group)
	{
		int128_sum_add(cells, groups[0], wide_total(values, count));
		return;
	}
	for (int i = 0; i < count; i++)
	{
		int64 sum;

		if (unlikely(pg_add_s64_overflow(lows[groups[i]], (int64) values[i], &sum)))
			int128_sum_add(cells, groups[i], (int64) values[i]);
		else
			lows[groups[i]] = sum;
	}
}

static void
int128_sum_merge(Cells cells, const Merge *merge)
{
	const Datum *lows = merge->cells[SUM_LOW].values;
	const Datum *carries = merge->cells[SUM_CARRIES].values;

	for (int i = 0; i < merge->count; i++)
		int128_sum_add(cells, merge->groups[i],
					   wide_join(lows[i], (int64) carries[i]) * weight_of(merge, i));
}

Datum
int128_sum_result(Cells cells, uint32 group)
{
	int128 sum = wide_join(cells.arrays[SUM_LOW][group], (int64) cells.arrays[SUM_CARRIES][group]);

	return NumericGetDatum(decimal_to_numeric(sum, 0));
}

static inline Scaled
scaled_from_cells(Datum low, Datum carries)
{
	return (Scaled){wide_join(low, (int64) carries >> SCALE_BITS), (int) (carries & SCALE_MASK)};
}

static inline Datum
scaled_to_numeric(Scaled scaled)
{
	return NumericGetDatum(decimal_to_numeric(scaled.value, scaled.scale));
}

static pg_attribute_always_inline bool
scaled_multiply(int128 *value, int128 factor)
{
	return factor == 1 || wide_multiply_below(value, factor, SCALED_LIMIT);
}

static pg_attribute_always_inline bool
scaled_shift(int128 *value, int places)
{
	return places == 0 || scaled_multiply(value, wide_power_of_ten(places));
}

static void
remainder_add(Cells cells, uint32 group, Datum term, int64 weight)
{
	Datum remainder = cells.arrays[SUM_REMAINDER][group];

	if (weight != 1)
		term = DirectFunctionCall2(numeric_mul, term, NumericGetDatum(int64_to_numeric(weight)));
	if (remainder != 0)
		term = DirectFunctionCall2(numeric_add, remainder, term);
	cells_keep_value(cells, group, term);
}

/* The usual case, in 64 bits.  Returns false, having changed nothing, if it does not apply. */
static pg_attribute_always_inline bool
scaled_add_narrow(int64 *low, Datum *carries, int64 value, int scale)
{
	int gap = (int) (*carries & SCALE_MASK) - scale;
	int64 sum;

	if (unlikely(gap < 0 || gap > DECIMAL_MAX_SCALE))
	{
		if (gap > 0 || *low != 0 || *carries > SCALE_MASK)
			return false;
		*low = value;
		*carries = scale;
		return true;
	}
	if (unlikely(pg_mul_s64_overflow(value, powers_of_ten[gap], &value) ||
				 pg_add_s64_overflow(*low, value, &sum)))
		return false;
	*low = sum;
	return true;
}

static pg_attribute_always_inline void
scaled_add(Cells cells, uint32 group, Scaled term, int64 weight)
{
	Datum *low = &cells.arrays[SUM_LOW][group];
	Datum *carries = &cells.arrays[SUM_CARRIES][group];
	Scaled sum = scaled_from_cells(*low, *carries);
	int scale = Max(sum.scale, term.scale);
	int128 addend = term.value;

	if (!scaled_multiply(&addend, weight) || !scaled_shift(&addend, scale - term.scale))
	{
		remainder_add(cells, group, scaled_to_numeric(term), weight);
		return;
	}
	if (!scaled_shift(&sum.value, scale - sum.scale) || sum.value >= SCALED_LIMIT ||
		sum.value <= -SCALED_LIMIT)
	{
		remainder_add(cells, group, scaled_to_numeric(scaled_from_cells(*low, *carries)), 1);
		sum.value = 0;
	}
	sum.value += addend;
	*low = (Datum) sum.value;
	*carries = (Datum) wide_carries(sum.value) << SCALE_BITS | scale;
}

static pg_noinline void
numeric_sum_add(Cells cells, uint32 group, Datum numeric)
{
	Scaled term;

	if (decimal_read(numeric, &term))
		scaled_add(cells, group, term, 1);
	else
		remainder_add(cells, group, numeric, 1);
}

static pg_attribute_always_inline bool
numeric_add_narrow(int64 *low, Datum *carries, Datum numeric)
{
	return decimal_is_unboxed(numeric) &&
		   scaled_add_narrow(low, carries, decimal_value(numeric), decimal_scale(numeric));
}

static void
numeric_sum_update(Cells cells, const Update *update)
{
	int64 *lows = (int64 *) cells.arrays[SUM_LOW];
	Datum *carries = cells.arrays[SUM_CARRIES];
	const uint32 *groups = update->groups;
	const Datum *values = update->values;
	int count = update->count;
	int done = 0;

	if (update->one_group)
	{
		int64 low = lows[groups[0]];
		Datum carry = carries[groups[0]];

		while (done < count && numeric_add_narrow(&low, &carry, values[done]))
			done++;
		lows[groups[0]] = low;
		carries[groups[0]] = carry;
	}
	for (int i = done; i < count; i++)
	{
		if (unlikely(!numeric_add_narrow(&lows[groups[i]], &carries[groups[i]], values[i])))
			numeric_sum_add(cells, groups[i], values[i]);
	}
}

static void
numeric_sum_merge(Cells cells, const Merge *merge)
{
	const Datum *lows = merge->cells[SUM_LOW].values;
	const Datum *carries = merge->cells[SUM_CARRIES].values;
	Vector remainders = merge->cells[SUM_REMAINDER];

	for (int i = 0; i < merge->count; i++)
	{
		uint32 group = merge->groups[i];
		int64 weight = weight_of(merge, i);
		int64 term;

		if (unlikely(carries[i] > SCALE_MASK ||
					 pg_mul_s64_overflow((int64) lows[i], weight, &term) ||
					 !scaled_add_narrow((int64 *) &cells.arrays[SUM_LOW][group],
										&cells.arrays[SUM_CARRIES][group], term, (int) carries[i])))
			scaled_add(cells, group, scaled_from_cells(lows[i], carries[i]), weight);
		if (!vector_is_null(remainders, i))
			remainder_add(cells, group, remainders.values[i], weight);
	}
}

Datum
numeric_sum_result(Cells cells, uint32 group)
{
	Datum remainder = cells.arrays[SUM_REMAINDER][group];
	Datum sum = scaled_to_numeric(
		scaled_from_cells(cells.arrays[SUM_LOW][group], cells.arrays[SUM_CARRIES][group]));

	return remainder == 0 ? sum : DirectFunctionCall2(numeric_add, sum, remainder);
}

const AccumulatorKind row_count_kind = {
	.diet = TAKES_ROWS, .ncells = 1, .update = count_update, .merge = int64_sum_merge};

/* count(x) is rows less NULLs, so a column without NULLs costs nothing to count. */
const AccumulatorKind null_count_kind = {
	.diet = TAKES_NULLS, .ncells = 1, .update = count_update, .merge = int64_sum_merge};

const AccumulatorKind int64_sum_kind = {
	.diet = TAKES_VALUES, .ncells = 1, .update = int64_sum_update, .merge = int64_sum_merge};

const AccumulatorKind int128_sum_kind = {
	.diet = TAKES_VALUES, .ncells = 2, .update = int128_sum_update, .merge = int128_sum_merge};

const AccumulatorKind numeric_sum_kind = {.diet = TAKES_DECIMALS,
										  .ncells = 3,
										  .has_value = true,
										  .update = numeric_sum_update,
										  .merge = numeric_sum_merge};
