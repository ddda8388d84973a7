/*
 * skewjoin.c
 *		Module entry point: installs the settings, plan nodes and hooks.
 */
#include "postgres.h"

#include "compat.h"
#include "settings.h"

SKEWJOIN_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	settings_define();
}
