/*
 * skewjoin.c
 *		Module entry point: installs the settings, plan nodes and hooks.
 */
#include "postgres.h"

#include "compat.h"
#include "executor/aggregate_node.h"
#include "executor/join_node.h"
#include "planner/hooks.h"
#include "settings.h"

SKEWJOIN_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	settings_define();
	RegisterCustomScanMethods(&join_scan_methods);
	RegisterCustomScanMethods(&aggregate_scan_methods);
	node_output_install();
	planner_hooks_install();
}
