/*
 * report.h
 *		What a join saw and did, for EXPLAIN, the log and skewjoin.profile().
 */
#ifndef SKEWJOIN_REPORT_H
#define SKEWJOIN_REPORT_H

#include "join/spec.h"

#define MAX_HOT_KEYS 32
#define MIN_HOT_SHARE (1.0 / 128)
#define HOT_KEY_TEXT_SIZE 128
#define MAX_REPORTED_TASKS 512

typedef struct HotKeyReport
{
	uint64 hash;
	int64 rows[2]; /* by JoinSide */
	bool is_null;  /* stands for every key that has a NULL in it */
	bool is_resident;
	bool is_split;
	bool has_text;
	char text[HOT_KEY_TEXT_SIZE]; /* the value's text, or record text; cut short if need be */
} HotKeyReport;

typedef struct TaskReport
{
	float4 rows; /* probe plus output */
	float4 milliseconds;
	float4 spilled_bytes; /* read back from temporary files */
} TaskReport;

/* One participant's.  It starts zeroed, holds no pointers, and adds up over runs. */
typedef struct JoinReport
{
	uint64 filtered_rows; /* removed by the early filter */
	int64 rows[2];		  /* by JoinSide */

	/* Of the run with the most rows, where this participant knew them */
	JoinStrategy strategy; /* STRATEGY_AUTO if it did not */
	int npartitions;
	double partition_ratio;
	int64 input_rows;

	int nhot_keys;
	HotKeyReport hot_keys[MAX_HOT_KEYS + 1];

	uint64 ntasks; /* past the array's size, it keeps a sample that includes the largest */
	TaskReport tasks[MAX_REPORTED_TASKS];
} JoinReport;

/* The whole team's. */
typedef struct JoinSummary
{
	JoinStrategy strategy; /* what ran; STRATEGY_AUTO if the join never did */
	int npartitions;
	double partition_ratio;
	double task_ratio;
	uint64 filtered_rows;
	int nhot_keys;
	HotKeyReport *hot_keys; /* most rows first */
	int ntasks;
	TaskReport *tasks;
} JoinSummary;

/* "reports" lists JoinReports. */
extern JoinSummary join_summarize(List *reports);

/* One lower-case word. */
extern const char *hot_key_treatment(const HotKeyReport *key, JoinStrategy strategy);

/* For a task that has just ended. */
extern void report_add_task(JoinReport *report, uint64 rows, instr_time start, int64 spilled_bytes);

/* Finds or adds the key's entry.  Returns NULL if there is no room for it. */
extern HotKeyReport *report_find_hot_key(JoinReport *report, uint64 hash, bool is_null);

#endif /* SKEWJOIN_REPORT_H */
