/*
 * distribution.c
 *		skewjoin.key_distribution(), partition_distribution() and partition_ratio().
 *
 * The workers count the rows of each key, and the counts stream past in one
 * pass, so memory here does not grow with the number of keys.
 */
#include "postgres.h"

#include "utils/float.h"

#include "functions/measure/counts.h"
#include "functions/measure/partitioner.h"
#include "functions/measure/source_counts.h"
#include "functions/measure/top_keys.h"
#include "functions/result_rows.h"
#include "settings.h"
#include "sorting.h"

/* A key is salted if it fills at least one part in this many of an even partition. */
#define HOT_KEYS_PER_PARTITION 4

#define SEVERE_RATIO 10

/* In the order of PartitionHash. */
static const char *const hash_names[] = {"xxhash", "postgres", "spark", NULL};

typedef struct Distribution
{
	int nkeys;
	double total;
	TopKeys *top;			  /* or NULL */
	Partitioner *partitioner; /* or NULL */
	int npartitions;
	int64 *partitions;
} Distribution;

SQL_FUNCTION(skewjoin_key_distribution);
SQL_FUNCTION(skewjoin_partition_distribution);
SQL_FUNCTION(skewjoin_partition_ratio);

static void
add_key(TupleTableSlot *row, void *arg)
{
	Distribution *distribution = arg;
	double rows = row_count(row, distribution->nkeys);

	distribution->total += rows;
	if (distribution->top != NULL)
		top_keys_offer(distribution->top, row, rows, 0);
	if (distribution->partitioner != NULL)
		distribution->partitions[partition_of(distribution->partitioner, row)] += (int64) rows;
}

Datum
skewjoin_key_distribution(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 6);
	SourceCounts counts = source_counts_from_args(fcinfo, 3);
	int nkeys = list_length(counts.key);
	Distribution distribution = {
		.nkeys = nkeys, .top = top_keys_create(arg_int(fcinfo, 2, "top", 1, MAX_TOP), nkeys)};
	double cumulative = 0;
	List *top;
	ListCell *cell;

	counts_for_each_key(counts.sql, false, add_key, &distribution);
	top = top_keys_finish(distribution.top);
	foreach(cell, top)
	{
		double rows = row_count(lfirst(cell), nkeys);

		cumulative += rows;
		result_int(result, foreach_current_index(cell) + 1);
		result_text(result, row_key_text(lfirst(cell), 0, nkeys));
		result_int(result, count_to_int64(rows * counts.scale));
		result_float(result, rows / distribution.total);
		result_float(result, cumulative / distribution.total);
		result_bar(result, rows, row_count(linitial(top), nkeys));
	}
	return (Datum) 0;
}

/* Deal each hot key's rows out to "salt" partitions in a row, starting with its own. */
static void
spread_hot_keys(Distribution *distribution, int salt)
{
	int npartitions = distribution->npartitions;
	ListCell *cell;

	foreach(cell, top_keys_finish(distribution->top))
	{
		int64 rows = (int64) row_count(lfirst(cell), distribution->nkeys);
		int home = partition_of(distribution->partitioner, lfirst(cell));

		if ((double) rows * npartitions * HOT_KEYS_PER_PARTITION < distribution->total)
			break;
		distribution->partitions[home] -= rows;
		for (int i = 0; i < salt; i++)
			distribution->partitions[(home + i) % npartitions] += rows / salt + (i < rows % salt);
	}
}

static Distribution
measure_partitions(FunctionCallInfo fcinfo)
{
	SourceCounts counts = source_counts_from_args(fcinfo, 5);
	int npartitions = arg_int(fcinfo, 2, "partitions", 1, MAX_PARTITIONS);
	int salt = arg_int(fcinfo, 3, "salt", 1, MAX_SALT);
	PartitionHash hash = arg_choice(fcinfo, 4, "hash", hash_names);
	Distribution distribution = {
		.nkeys = list_length(counts.key),
		.partitioner = partitioner_create(hash, npartitions, counts.argument, counts.key),
		.npartitions = npartitions,
		.partitions = palloc0(npartitions * sizeof(int64)),
	};

	if (salt > 1)
		distribution.top =
			top_keys_create(npartitions * HOT_KEYS_PER_PARTITION, distribution.nkeys);
	counts_for_each_key(counts.sql, false, add_key, &distribution);
	if (salt > 1)
		spread_hot_keys(&distribution, salt);
	for (int i = 0; i < npartitions; i++)
		distribution.partitions[i] =
			count_to_int64((double) distribution.partitions[i] * counts.scale);
	return distribution;
}

Datum
skewjoin_partition_distribution(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 3);
	Distribution distribution = measure_partitions(fcinfo);
	int64 largest = 0;

	for (int i = 0; i < distribution.npartitions; i++)
		largest = Max(largest, distribution.partitions[i]);
	for (int i = 0; i < distribution.npartitions; i++)
	{
		result_int(result, i);
		result_int(result, distribution.partitions[i]);
		result_bar(result, (double) distribution.partitions[i], (double) largest);
	}
	return (Datum) 0;
}

static const char *
ratio_verdict(double ratio)
{
	if (ratio < skewjoin_skew_factor)
		return "balanced";
	return ratio < SEVERE_RATIO ? "skewed" : "severely skewed";
}

Datum
skewjoin_partition_ratio(PG_FUNCTION_ARGS)
{
	ResultRows *result = result_begin(fcinfo, 5);
	Distribution distribution = measure_partitions(fcinfo);
	int64 largest;
	int64 median;
	double ratio;

	qsort(distribution.partitions, distribution.npartitions, sizeof(int64), compare_int64s);
	largest = distribution.partitions[distribution.npartitions - 1];
	median = distribution.partitions[distribution.npartitions / 2];
	ratio = median > 0 ? (double) largest / (double) median : get_float8_infinity();

	result_int(result, distribution.npartitions);
	result_int(result, largest);
	result_int(result, median);
	result_datum(result, Float8GetDatum(ratio), largest == 0);
	result_text(result, largest == 0 ? NULL : ratio_verdict(ratio));
	return (Datum) 0;
}
