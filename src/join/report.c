/*
 * report.c
 *		What a join saw and did, for EXPLAIN, the log and skewjoin.profile().
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "join/report.h"

void
report_add_task(JoinReport *report, uint64 rows, instr_time start, int64 spilled_bytes)
{
	uint64 place = report->ntasks++;
	instr_time elapsed;
	TaskReport task;

	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);
	task = (TaskReport){(float4) rows, (float4) INSTR_TIME_GET_MILLISEC(elapsed),
						(float4) spilled_bytes};

	/* The first place is for the largest; the rest are a reservoir sample. */
	if (place > 0 && task.rows > report->tasks[0].rows)
	{
		TaskReport displaced = report->tasks[0];

		report->tasks[0] = task;
		task = displaced;
	}
	if (place >= MAX_REPORTED_TASKS)
		place = 1 + murmurhash32((uint32) place) % place;
	if (place < MAX_REPORTED_TASKS)
		report->tasks[place] = task;
}

static HotKeyReport *
find_key(HotKeyReport *keys, int *nkeys, int capacity, uint64 hash, bool is_null)
{
	for (int i = 0; i < *nkeys; i++)
	{
		if (keys[i].hash == hash && keys[i].is_null == is_null)
			return &keys[i];
	}
	if (*nkeys == capacity)
		return NULL;
	keys[*nkeys] = (HotKeyReport){.hash = hash, .is_null = is_null};
	return &keys[(*nkeys)++];
}

HotKeyReport *
report_find_hot_key(JoinReport *report, uint64 hash, bool is_null)
{
	return find_key(report->hot_keys, &report->nhot_keys, lengthof(report->hot_keys), hash,
					is_null);
}

const char *
hot_key_treatment(const HotKeyReport *key, JoinStrategy strategy)
{
	if (key->is_null)
		return "bypassed";
	if (strategy == STRATEGY_BROADCAST)
		return "broadcast";
	if (key->is_resident)
		return "isolated";
	if (key->is_split)
		return strategy == STRATEGY_ADAPTIVE ? "split" : "salted";
	return "shuffled";
}

static int
compare_hot_keys(const void *a, const void *b)
{
	const int64 *a_rows = ((const HotKeyReport *) a)->rows;
	const int64 *b_rows = ((const HotKeyReport *) b)->rows;
	int64 difference = (b_rows[PROBE] + b_rows[BUILD]) - (a_rows[PROBE] + a_rows[BUILD]);

	return (difference > 0) - (difference < 0);
}

static int
compare_tasks(const void *a, const void *b)
{
	float4 a_rows = ((const TaskReport *) a)->rows;
	float4 b_rows = ((const TaskReport *) b)->rows;

	return (a_rows > b_rows) - (a_rows < b_rows);
}

static void
add_hot_key(JoinSummary *summary, const HotKeyReport *key)
{
	HotKeyReport *total =
		find_key(summary->hot_keys, &summary->nhot_keys, PG_INT32_MAX, key->hash, key->is_null);

	total->rows[PROBE] += key->rows[PROBE];
	total->rows[BUILD] += key->rows[BUILD];
	total->is_resident |= key->is_resident;
	total->is_split |= key->is_split;
	if (key->has_text)
		strlcpy(total->text, key->text, sizeof(total->text));
	total->has_text |= key->has_text;
}

/* NULLs are always counted, and a sampled key may have been filtered out. */
static void
drop_cold_keys(JoinSummary *summary, const int64 rows[2])
{
	int kept = 0;

	for (int i = 0; i < summary->nhot_keys; i++)
	{
		const HotKeyReport *key = &summary->hot_keys[i];
		double share = key->is_null ? MIN_HOT_SHARE : 0;

		if ((double) key->rows[PROBE] > share * (double) rows[PROBE] + key->is_null ||
			(double) key->rows[BUILD] > share * (double) rows[BUILD] + key->is_null)
			summary->hot_keys[kept++] = *key;
	}
	summary->nhot_keys = kept;
}

JoinSummary
join_summarize(List *reports)
{
	JoinSummary summary = {
		.partition_ratio = 1,
		.task_ratio = 1,
		.hot_keys = palloc(sizeof(HotKeyReport) * (MAX_HOT_KEYS + 1) * list_length(reports)),
		.tasks = palloc(sizeof(TaskReport) * MAX_REPORTED_TASKS * list_length(reports))};
	int64 input_rows = -1;
	int64 rows[2] = {0};
	ListCell *cell;

	foreach(cell, reports)
	{
		const JoinReport *report = lfirst(cell);
		int ntasks = (int) Min(report->ntasks, MAX_REPORTED_TASKS);

		if (report->strategy != STRATEGY_AUTO && report->input_rows > input_rows)
		{
			input_rows = report->input_rows;
			summary.strategy = report->strategy;
			summary.npartitions = report->npartitions;
			summary.partition_ratio = report->partition_ratio;
		}
		summary.filtered_rows += report->filtered_rows;
		rows[PROBE] += report->rows[PROBE];
		rows[BUILD] += report->rows[BUILD];
		for (int i = 0; i < report->nhot_keys; i++)
			add_hot_key(&summary, &report->hot_keys[i]);
		memcpy(summary.tasks + summary.ntasks, report->tasks, sizeof(TaskReport) * ntasks);
		summary.ntasks += ntasks;
	}
	drop_cold_keys(&summary, rows);
	qsort(summary.hot_keys, summary.nhot_keys, sizeof(HotKeyReport), compare_hot_keys);
	qsort(summary.tasks, summary.ntasks, sizeof(TaskReport), compare_tasks);
	if (summary.ntasks > 0)
		summary.task_ratio =
			summary.tasks[summary.ntasks - 1].rows / Max(summary.tasks[summary.ntasks / 2].rows, 1);
	return summary;
}
