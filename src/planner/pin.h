/*
 * pin.h
 *		The strategy that a join function asks of the join it stands for.
 */
#ifndef SKEWJOIN_PIN_H
#define SKEWJOIN_PIN_H

#include "nodes/pathnodes.h"

#include "settings.h"

typedef struct JoinPin
{
	JoinStrategy strategy;
	int salt;		/* 0 derives it */
	List *hot_keys; /* NIL finds them; else a List of non-null Consts per key, in key order */
	List *key_vars; /* the expressions, all from one side, that those Consts are values of */
} JoinPin;

/*
 * Pin the join that will evaluate these key comparisons, which are OpExprs in
 * a query not yet planned.  Hot keys are values of their left operands, and
 * key_vars is ignored.  The pin lasts as long as the current memory context.
 */
extern void join_pin_attach(const JoinPin *pin, List *comparisons);

/* Is this the join that unites the two sides of a join function?  Cheap when there is none. */
extern bool join_pin_find(PlannerInfo *root, RelOptInfo *outerrel, RelOptInfo *innerrel,
						  JoinPin *pin);

#endif /* SKEWJOIN_PIN_H */
