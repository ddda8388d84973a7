/*
 * citus.c
 *		What planning must allow for in a database that has Citus.
 */
#include "postgres.h"

#include "commands/extension.h"

#include "planner/citus.h"

bool
citus_is_installed(void)
{
	return OidIsValid(get_extension_oid("citus", true));
}

/* Citus searches the finished plan for its scan, but not below another custom scan. */
bool
citus_may_own(const RelOptInfo *rel)
{
	return rel->reloptkind == RELOPT_BASEREL && rel->rtekind == RTE_FUNCTION &&
		   citus_is_installed();
}
