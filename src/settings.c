/*
 * settings.c
 *		The skewjoin.* settings.
 */
#include "postgres.h"

#include <float.h>

#include "utils/guc.h"

#include "settings.h"

bool skewjoin_enabled = true;
bool skewjoin_force = false;
int skewjoin_strategy = STRATEGY_AUTO;
bool skewjoin_preaggregate = true;
int skewjoin_partitions = 0;
int skewjoin_salt = 0;
double skewjoin_skew_factor = 2;
double skewjoin_log_min_ratio = -1;

/* In the order of JoinStrategy. */
static const struct config_enum_entry strategies[] = {
	{"auto", STRATEGY_AUTO, false},
	{"broadcast", STRATEGY_BROADCAST, false},
	{"shuffle", STRATEGY_SHUFFLE, false},
	{"isolate", STRATEGY_ISOLATE, false},
	{"salt", STRATEGY_SALT, false},
	{"adaptive", STRATEGY_ADAPTIVE, false},
	{NULL, 0, false},
};

const char *
strategy_name(JoinStrategy strategy)
{
	return strategies[strategy].name;
}

void
settings_define(void)
{
	DefineCustomBoolVariable("skewjoin.enabled", "Lets the planner use skewjoin's plan nodes.",
							 "Off gives exactly the stock plans.", &skewjoin_enabled, true,
							 PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomBoolVariable("skewjoin.force", "Takes every join that skewjoin can run.",
							 "The estimated cost is ignored.", &skewjoin_force, false, PGC_USERSET,
							 GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomEnumVariable("skewjoin.strategy", "Sets how a join treats its hot keys.",
							 "Anything but auto implies skewjoin.force.", &skewjoin_strategy,
							 STRATEGY_AUTO, strategies, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomBoolVariable("skewjoin.preaggregate", "Aggregates below or inside a join.", NULL,
							 &skewjoin_preaggregate, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL,
							 NULL);
	DefineCustomIntVariable("skewjoin.partitions", "Sets the number of partitions of a shuffle.",
							"0 derives it from the data.", &skewjoin_partitions, 0, 0,
							MAX_PARTITIONS, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable("skewjoin.salt", "Sets the number of tasks that share a hot key.",
							"0 derives it from the data.", &skewjoin_salt, 0, 0, MAX_SALT,
							PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomRealVariable(
		"skewjoin.skew_factor",
		"Sets the multiple of the median at which a partition or key is split.", NULL,
		&skewjoin_skew_factor, 2, 1, DBL_MAX, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomRealVariable(
		"skewjoin.log_min_ratio", "Logs each join whose partition ratio is at least this.",
		"-1 logs nothing. Key values are never logged.", &skewjoin_log_min_ratio, -1, -1, DBL_MAX,
		PGC_USERSET, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("skewjoin");
}
