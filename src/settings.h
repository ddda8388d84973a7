/*
 * settings.h
 *		The skewjoin.* settings.
 */
#ifndef SKEWJOIN_SETTINGS_H
#define SKEWJOIN_SETTINGS_H

#define MAX_PARTITIONS 1024
#define MAX_SALT 1024

typedef enum JoinStrategy
{
	STRATEGY_AUTO,
	STRATEGY_BROADCAST,
	STRATEGY_SHUFFLE,
	STRATEGY_ISOLATE,
	STRATEGY_SALT,
	STRATEGY_ADAPTIVE
} JoinStrategy;

extern bool skewjoin_enabled;
extern bool skewjoin_force;
extern int skewjoin_strategy; /* a JoinStrategy */
extern bool skewjoin_preaggregate;
extern int skewjoin_partitions;
extern int skewjoin_salt;
extern double skewjoin_skew_factor;
extern double skewjoin_log_min_ratio;

extern void settings_define(void);
extern const char *strategy_name(JoinStrategy strategy);

/* Should the nodes be used wherever they can run, whatever the cost? */
static inline bool
settings_force_nodes(void)
{
	return skewjoin_force || skewjoin_strategy != STRATEGY_AUTO;
}

#endif /* SKEWJOIN_SETTINGS_H */
