/*
 * join_call.h
 *		The checked arguments of salted_join, isolated_join or broadcast_join.
 */
#ifndef SKEWJOIN_JOIN_CALL_H
#define SKEWJOIN_JOIN_CALL_H

#include "functions/inputs.h"
#include "planner/pin.h"

#define MAX_LISTED_HOT_KEYS 1000

typedef enum JoinKind
{
	KIND_INNER,
	KIND_LEFT,
	KIND_RIGHT,
	KIND_FULL,
	KIND_SEMI,
	KIND_ANTI
} JoinKind;

typedef struct JoinOperand
{
	UserSource source;
	List *key; /* KeyParts, as many as the other operand has */
} JoinOperand;

typedef struct JoinCall
{
	JoinOperand left;
	JoinOperand right;
	Argument key;
	JoinKind kind;
	JoinPin pin;	/* without hot keys */
	List *hot_keys; /* C strings, as typed */
} JoinCall;

/* The strategy says which of the functions was called. */
extern JoinCall join_call_parse(FunctionCallInfo fcinfo, JoinStrategy strategy);

/* The hot keys in JoinPin's form, as values of the left operands of these OpExprs. */
extern List *join_call_hot_keys(const JoinCall *call, const List *comparisons);

#endif /* SKEWJOIN_JOIN_CALL_H */
