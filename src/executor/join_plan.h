/*
 * join_plan.h
 *		What the planner tells a SkewJoin, and how a CustomScan carries it.
 *
 * The first child plan is the probe side.  The scan row is the target lists of
 * the two children, end to end.
 */
#ifndef SKEWJOIN_JOIN_PLAN_H
#define SKEWJOIN_JOIN_PLAN_H

#include "executor/node.h"
#include "join/spec.h"

typedef struct JoinPlan
{
	/* Over the scan row */
	List *keys; /* OpExprs: probe = build */
	List *condition;
	List *filter;
	List *bounds; /* a List per RangeBound, of its two expressions */

	List *bound_is_upper;
	int outputs;
	JoinStrategy strategy;
	int salt;
	List *hot_keys;
	double rows[2];
	double build_rows_per_key;

	/* The table and number of each column behind the keys; NIL if keys must never be shown. */
	List *key_tables;
	List *key_attributes;
} JoinPlan;

extern void join_plan_store(const JoinPlan *join, CustomScan *plan);
extern JoinPlan join_plan_load(const SkewNode *node);

/* An operand of a key, without casts that change no bit. */
extern Expr *key_operand(const OpExpr *key, int position);

#endif /* SKEWJOIN_JOIN_PLAN_H */
