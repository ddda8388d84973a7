/*
 * node.h
 *		What SkewJoin and SkewAggregate have in common as plan nodes.
 *
 * A node produces batches of "scan rows".  node_output.c turns those into slots
 * for a stock parent, and node_input.c hands them to one of ours.  node.c looks
 * after the children, the team, rescans and the reports that EXPLAIN reads.
 */
#ifndef SKEWJOIN_NODE_H
#define SKEWJOIN_NODE_H

#include "nodes/extensible.h"

#include "batch/source.h"
#include "batch/team.h"

typedef struct SkewNode SkewNode;

/* Each participant keeps a report, which starts with this and adds up over rescans. */
typedef struct NodeReport
{
	bool took_part;
	uint64 rows;
	uint64 outranked_rows; /* of those, the ones that top_rows.c dropped */
	uint64 peak_memory;
	uint64 disk_bytes;
} NodeReport;

typedef struct SkewNodeMethods
{
	const char *name;
	Size state_size;  /* of the struct that starts with SkewNode */
	Size report_size; /* of the struct that starts with NodeReport */

	/* Once, before any run.  Not called under EXPLAIN without ANALYZE. */
	void (*prepare)(SkewNode *node);

	/*
	 * Begin a run: the team, report and inputs are ready.  This and "next" are
	 * called in node->run_context, which is reset after the run.
	 */
	void (*start)(SkewNode *node);

	/* The next non-empty batch, or NULL.  Not called again after NULL. */
	Batch *(*next)(SkewNode *node);

	/* Optional.  Close what resetting run_context and the node's team would not. */
	void (*stop)(SkewNode *node);

	/* Optional; see Source.  The columns are the batch's.  Called after "start". */
	void (*add_filter)(SkewNode *node, struct KeyFilter *filter, const int *columns);

	/* Optional.  In the leader, when the node is done and the reports are complete. */
	void (*finish)(SkewNode *node);

	void (*explain)(SkewNode *node, List *ancestors, ExplainState *es);
} SkewNodeMethods;

struct SkewNode
{
	CustomScanState css;
	const SkewNodeMethods *methods;

	/*
	 * By column of custom_scan_tlist: the batch column that holds it, or -1 if
	 * the target list and plan.qual do not read it.  The identity unless
	 * "prepare" changes it.
	 */
	int *scan_columns;

	/* By child plan.  Between them, the participants read each row once. */
	Source *inputs[2];

	MemoryContext run_context;
	Team *team;
	NodeReport *report;

	/* Private to node.c, node_input.c and node_output.c */
	struct NodeShared *shared; /* NULL when this process runs the node alone */
	dsa_area *area;
	dsm_segment *segment; /* in the leader, until the workers' reports are collected */
	MemoryContextCallback on_free;
	char *reports;
	int nreports;
	bool exhausted;
	SkewNode *batch_children[2];
	struct RowOutput *output;
	SortState *sort; /* the parent, if it is known to be one */
};

extern void node_output_install(void);

/* For CreateCustomScanState. */
extern Node *node_create_state(const SkewNodeMethods *methods);

/*
 * The kind's part of custom_private: all but the first element, an integer
 * list that says, for each child plan, whether it is partial.
 */
extern List *node_private(const SkewNode *node);

/* One of our nodes, of the given kind or (if that is NULL) of either; else NULL. */
extern SkewNode *node_from_planstate(PlanState *planstate, const SkewNodeMethods *methods);

/* The child, if it is one of our nodes and its batches come straight to this one; else NULL. */
extern SkewNode *node_batch_child(const SkewNode *node, int child);

/* The node's target list as expressions over its batches. */
extern List *node_output_exprs(const SkewNode *node);

/* A copy of an expression in which a Var that read column i reads columns[i]. */
extern Node *renumber_columns(Node *expr, const int *columns);

/* Note the memory now in use, if it is the most so far.  Call when it may be. */
extern void node_measure_memory(SkewNode *node);

/* Reports by participant, the leader first; some did not take part. */
extern int node_report_count(const SkewNode *node);
extern const NodeReport *node_report(const SkewNode *node, int participant);

/* For EXPLAIN: a list of expressions over the scan row, and the figures of NodeReport. */
extern void node_explain_exprs(SkewNode *node, const char *label, List *exprs, bool as_condition,
							   List *ancestors, ExplainState *es);
extern void node_explain_resources(const SkewNode *node, ExplainState *es);

#endif /* SKEWJOIN_NODE_H */
