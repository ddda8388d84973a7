/*
 * compat.h
 *		Every difference between PostgreSQL 15, 16, 17 and 18.
 *
 * The rest of the source is written against the newest version.
 */
#ifndef SKEWJOIN_COMPAT_H
#define SKEWJOIN_COMPAT_H

#include "commands/explain.h"
#include "fmgr.h"

#if PG_VERSION_NUM < 150000
#error "skewjoin needs PostgreSQL 15 or later"
#endif
#if SIZEOF_VOID_P != 8 || !defined(HAVE_INT128) || defined(WORDS_BIGENDIAN)
#error "skewjoin needs a 64-bit little-endian platform with 128-bit integers"
#endif

/* Headers and module set-up */

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define SKEWJOIN_MODULE_MAGIC PG_MODULE_MAGIC_EXT(.name = "skewjoin", .version = SKEWJOIN_VERSION)
#else
#define SKEWJOIN_MODULE_MAGIC PG_MODULE_MAGIC
#endif

/* Heap pages and temporary files */

/* Expressions */

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                                    \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define function_aclcheck pg_proc_aclcheck
#endif

/* Aggregates */

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                                    \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define function_aclcheck pg_proc_aclcheck
#endif

/* From 16 the planner drops keys that it knows to be redundant. */
#if PG_VERSION_NUM >= 160000
#define planned_group_clause(root) ((root)->processed_groupClause)
#define planned_distinct_clause(root) ((root)->processed_distinctClause)
#else
#define planned_group_clause(root) ((root)->parse->groupClause)
#define planned_distinct_clause(root) ((root)->parse->distinctClause)
#endif

/* Planner */

#if PG_VERSION_NUM >= 160000
#define adjust_attrs_from_top_parent(root, node, rel)                                              \
	adjust_appendrel_attrs_multilevel(root, node, rel, (rel)->top_parent)
#else
#define adjust_attrs_from_top_parent(root, node, rel)                                              \
	adjust_appendrel_attrs_multilevel(root, node, (rel)->relids, (rel)->top_parent_relids)
#endif

/* SQL functions */

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                                    \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define function_aclcheck pg_proc_aclcheck
#endif

#if PG_VERSION_NUM >= 160000
#define setting_named(name) find_option(name, false, false, ERROR)
#else
#include "utils/guc_tables.h"

static inline struct config_generic *
setting_named(const char *name)
{
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
}
#endif

#if PG_VERSION_NUM >= 180000
#define executor_run_to_end(run) ExecutorRun(run, ForwardScanDirection, 0)
#else
#define executor_run_to_end(run) ExecutorRun(run, ForwardScanDirection, 0, true)
#endif

#endif /* SKEWJOIN_COMPAT_H */
