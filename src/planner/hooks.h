/*
 * hooks.h
 *		Where skewjoin joins in the planning of a query.
 */
#ifndef SKEWJOIN_HOOKS_H
#define SKEWJOIN_HOOKS_H

extern void planner_hooks_install(void);

#endif /* SKEWJOIN_HOOKS_H */
