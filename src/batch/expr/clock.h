/*
 * clock.h
 *		Between dates, timestamps, and what a time zone's clocks show.
 *
 * Kernels work on "local" times: microseconds since 2000 on the wall clock,
 * which is what a timestamp without time zone holds.  They decline infinities
 * and anything near the limits of the types.
 */
#ifndef SKEWJOIN_EXPR_CLOCK_H
#define SKEWJOIN_EXPR_CLOCK_H

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "pgtime.h"
#include "utils/datetime.h"

#include "batch/expr/kernel.h"

/* From about 4000 BC to the year 250,000, in days since 2000 */
#define FIRST_ORDINARY_DAY INT64CONST(-2200000)
#define LAST_ORDINARY_DAY INT64CONST(90000000)

#define PERIOD_SHIFT 41 /* about 25 days */
#define CACHED_PERIODS 256

typedef struct CalendarDate
{
	int year; /* 1 BC is 0 */
	int month;
	int day;
} CalendarDate;

/* A stretch of time, and the one change of offset in it or just after it. */
typedef struct Period
{
	int64 number;	/* time >> PERIOD_SHIFT */
	bool is_simple; /* if not, PostgreSQL is asked about each value */
	TimestampTz change;
	int64 offset_before;
	int64 offset_after;
} Period;

/* The state of a term that deals in times. */
typedef struct Zone
{
	Oid first_type;
	Oid last_type;
	pg_tz *rules;
	bool is_named; /* by the query; otherwise this follows the session's zone */
	Period *periods;
	void *memo;
} Zone;

/* How a kernel reads and writes times. */
typedef struct Clock
{
	Oid first_type;
	Oid last_type;
	Oid result_type;
	int variant;
	int64 offset; /* east of UTC, if it never changes */
	Zone *zone;	  /* NULL if it never changes */
} Clock;

/* "prepare" steps: for the session's zone, and for one that the first argument names. */
extern bool clock_prepare(Term *term);
extern bool clock_prepare_named_zone(Term *term);

extern Clock clock_for(Term *term);

/* Room for a kernel to remember days in.  It starts zeroed, and lasts as long as the term. */
extern void *clock_memo(Term *term, Size size);

extern void zone_load_period(Zone *zone, Period *period, int64 number);
extern Timestamp zone_look_up_local(const Zone *zone, TimestampTz instant);
extern TimestampTz zone_look_up_instant(const Zone *zone, Timestamp local);

static inline bool
is_ordinary_day(int64 day)
{
	return day >= FIRST_ORDINARY_DAY && day <= LAST_ORDINARY_DAY;
}

static inline bool
is_ordinary_time(int64 time)
{
	return time >= FIRST_ORDINARY_DAY * USECS_PER_DAY && time <= LAST_ORDINARY_DAY * USECS_PER_DAY;
}

/* Ordinary times, give or take a zone's offset, are positive when counted from Julian day 0. */
static inline uint64
julian_time(Timestamp local)
{
	return (uint64) (local + POSTGRES_EPOCH_JDATE * USECS_PER_DAY);
}

static inline int
julian_day(Timestamp local)
{
	return (int) (julian_time(local) / USECS_PER_DAY);
}

static inline Timestamp
julian_midnight(int day)
{
	return (int64) (day - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

static inline CalendarDate
calendar_date(int julian)
{
	CalendarDate date;

	j2date(julian, &date.year, &date.month, &date.day);
	return date;
}

static pg_attribute_always_inline const Period *
zone_period(Zone *zone, int64 time)
{
	int64 number = time >> PERIOD_SHIFT;
	Period *period = &zone->periods[number & (CACHED_PERIODS - 1)];

	if (unlikely(period->number != number))
		zone_load_period(zone, period, number);
	return period;
}

static pg_attribute_always_inline Timestamp
clock_local(const Clock *clock, TimestampTz instant)
{
	const Period *period;

	if (clock->zone == NULL)
		return instant + clock->offset;
	period = zone_period(clock->zone, instant);
	if (unlikely(!period->is_simple))
		return zone_look_up_local(clock->zone, instant);
	return instant + (instant < period->change ? period->offset_before : period->offset_after);
}

/* A local time that a change skips or repeats is taken for the later of its two readings. */
static pg_attribute_always_inline TimestampTz
clock_instant(const Clock *clock, Timestamp local)
{
	const Period *period;
	TimestampTz before;
	TimestampTz after;

	if (clock->zone == NULL)
		return local - clock->offset;
	period = zone_period(clock->zone, local - USECS_PER_DAY);
	if (unlikely(!period->is_simple))
		return zone_look_up_instant(clock->zone, local);
	before = local - period->offset_before;
	after = local - period->offset_after;
	return after >= period->change ? after : before;
}

/* The local time of a date, timestamp or timestamptz; false if it is not ordinary. */
static pg_attribute_always_inline bool
clock_read(const Clock *clock, Oid type, Datum value, Timestamp *local)
{
	if (type == DATEOID ? !is_ordinary_day((int64) value) : !is_ordinary_time((int64) value))
		return false;
	if (type == TIMESTAMPTZOID)
		*local = clock_local(clock, (int64) value);
	else
		*local = type == DATEOID ? (int64) value * USECS_PER_DAY : (int64) value;
	return true;
}

static pg_attribute_always_inline Datum
clock_write(const Clock *clock, Timestamp local)
{
	if (clock->result_type == DATEOID)
		return (int64) julian_day(local) - POSTGRES_EPOCH_JDATE;
	return clock->result_type == TIMESTAMPTZOID ? clock_instant(clock, local) : local;
}

#endif /* SKEWJOIN_EXPR_CLOCK_H */
