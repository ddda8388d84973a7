/*
 * clock.c
 *		A cache of a time zone's offsets, filled from PostgreSQL's zone rules.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "batch/expr/clock.h"

#define UNIX_EPOCH_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

static pg_time_t
unix_time(TimestampTz instant)
{
	return instant / USECS_PER_SEC - (instant % USECS_PER_SEC < 0) + UNIX_EPOCH_SECONDS;
}

Timestamp
zone_look_up_local(const Zone *zone, TimestampTz instant)
{
	pg_time_t time = unix_time(instant);

	return instant + pg_localtime(&time, zone->rules)->tm_gmtoff * USECS_PER_SEC;
}

TimestampTz
zone_look_up_instant(const Zone *zone, Timestamp local)
{
	struct pg_tm fields;
	fsec_t fraction;

	timestamp2tm(local, NULL, &fields, &fraction, NULL, NULL);
	return local + DetermineTimeZoneOffset(&fields, zone->rules) * USECS_PER_SEC;
}

/* Find the offset at "from", and the first change after it if that comes by "until". */
static bool
find_change(const Zone *zone, TimestampTz from, TimestampTz until, Period *period)
{
	pg_time_t time = unix_time(from);
	pg_time_t change;
	long before;
	long after;
	int is_summer;
	int found =
		pg_next_dst_boundary(&time, &before, &is_summer, &change, &after, &is_summer, zone->rules);

	if (found < 0 || labs(before) >= SECS_PER_DAY)
		return false;
	period->offset_before = period->offset_after = before * USECS_PER_SEC;
	period->change = PG_INT64_MAX;
	if (found > 0 && change <= unix_time(until))
	{
		period->offset_after = after * USECS_PER_SEC;
		period->change = (change - UNIX_EPOCH_SECONDS) * USECS_PER_SEC;
	}
	return zone_look_up_local(zone, from) == from + period->offset_before;
}

/* A local time is looked up a day early, and may stand for an instant up to a day later. */
void
zone_load_period(Zone *zone, Period *period, int64 number)
{
	TimestampTz start = number * (INT64CONST(1) << PERIOD_SHIFT);
	TimestampTz end = start + (INT64CONST(1) << PERIOD_SHIFT) + 2 * USECS_PER_DAY;
	Period next;

	period->number = number;
	period->is_simple =
		find_change(zone, start, end, period) &&
		(period->change == PG_INT64_MAX ||
		 (find_change(zone, period->change, end, &next) && next.change == PG_INT64_MAX));
}

/* The types are the function's, since an argument may be of a domain. */
bool
clock_prepare(Term *term)
{
	Zone *zone = palloc0(sizeof(Zone));
	Oid *types;
	int ntypes;

	get_func_signature(term->call->flinfo->fn_oid, &types, &ntypes);
	zone->first_type = types[0];
	zone->last_type = types[ntypes - 1];
	term->state = zone;
	return true;
}

/* Only names that cannot be mistaken for an abbreviation with another meaning. */
bool
clock_prepare_named_zone(Term *term)
{
	Zone *zone;
	char *name;

	if (!term_is_constant(term->args[0]) || term_is_null(term->args[0], 0))
		return false;
	clock_prepare(term);
	zone = term->state;
	name = TextDatumGetCString(term_value(term->args[0], 0));
	if (strchr(name, '/') != NULL || pg_strcasecmp(name, "UTC") == 0)
		zone->rules = pg_tzset(name);
	zone->is_named = true;
	return zone->rules != NULL && pg_tz_acceptable(zone->rules);
}

/* The session's zone can change between two fetches from a cursor. */
static void
use_zone(Term *term, Clock *clock)
{
	Zone *zone = term->state;
	pg_tz *rules = zone->is_named ? zone->rules : session_timezone;
	long offset;

	if (pg_get_timezone_offset(rules, &offset))
	{
		clock->offset = offset * USECS_PER_SEC;
		return;
	}
	clock->zone = zone;
	if (zone->periods == NULL)
		zone->periods = MemoryContextAlloc(term->owner->context, sizeof(Period) * CACHED_PERIODS);
	else if (zone->rules == rules)
		return;
	zone->rules = rules;
	for (int i = 0; i < CACHED_PERIODS; i++)
		zone->periods[i].number = PG_INT64_MIN;
}

Clock
clock_for(Term *term)
{
	const Zone *zone = term->state;
	Clock clock = {.first_type = zone->first_type,
				   .last_type = zone->last_type,
				   .result_type = term->type_id,
				   .variant = term->variant};

	if (clock.first_type == TIMESTAMPTZOID || clock.last_type == TIMESTAMPTZOID ||
		clock.result_type == TIMESTAMPTZOID)
		use_zone(term, &clock);
	return clock;
}

void *
clock_memo(Term *term, Size size)
{
	Zone *zone = term->state;

	if (zone->memo == NULL)
		zone->memo = MemoryContextAllocZero(term->owner->context, size);
	return zone->memo;
}
