/*
 * calendar.c
 *		Kernels for date_trunc, extract and date_part, where the unit is a constant.
 *
 * The term's variant is the unit, as one of PostgreSQL's DTK codes.
 */
#include "postgres.h"

#include "common/int.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "batch/decimal.h"
#include "batch/expr/clock.h"

#define MICROSECOND_SCALE 6
#define MONTHS_PER_QUARTER 3
#define DAYS_IN_WEEK 7 /* Julian day 0 was a Monday */

/* Rows outnumber days, so what the calendar says of a day is remembered. */
#define KNOWN_DAYS 2048
#define DECLINED (-1)

typedef struct KnownDay
{
	int32 julian; /* no ordinary day is 0 */
	int32 answer;
} KnownDay;

typedef struct Calendar
{
	Clock clock;
	KnownDay *known_days;
} Calendar;

static bool
prepare_unit(Term *term)
{
	char *name;
	int kind;

	if (!term_is_constant(term->args[0]) || term_is_null(term->args[0], 0))
		return false;
	name = TextDatumGetCString(term_value(term->args[0], 0));
	name = downcase_truncate_identifier(name, (int) strlen(name), false);
	kind = DecodeUnits(0, name, &term->variant);

	/* Only extract and date_part know the units that PostgreSQL lists as special words. */
	if (kind == UNKNOWN_FIELD && (term->type_id == NUMERICOID || term->type_id == FLOAT8OID))
		kind = DecodeSpecial(0, name, &term->variant);
	return (kind == UNITS || (kind == RESERV && term->variant == DTK_EPOCH)) && clock_prepare(term);
}

static Calendar
calendar_for(Term *term)
{
	return (Calendar){clock_for(term), clock_memo(term, sizeof(KnownDay) * KNOWN_DAYS)};
}

static pg_attribute_always_inline int
ask_of_day(const Calendar *calendar, int julian, int (*question)(int unit, int julian))
{
	KnownDay *day = &calendar->known_days[(uint32) julian % KNOWN_DAYS];

	if (unlikely(day->julian != julian))
		*day = (KnownDay){julian, question(calendar->clock.variant, julian)};
	return day->answer;
}

static pg_noinline int
first_day(int unit, int julian)
{
	CalendarDate date = calendar_date(julian);

	switch (unit)
	{
		case DTK_DAY:
			return julian;
		case DTK_WEEK:
			return julian - julian % DAYS_IN_WEEK;
		case DTK_MONTH:
			return julian - date.day + 1;
		case DTK_QUARTER:
			return date2j(date.year, date.month - (date.month - 1) % MONTHS_PER_QUARTER, 1);
		case DTK_YEAR:
			return date2j(date.year, 1, 1);
		default:
			return DECLINED;
	}
}

/* Units below a day keep the value's own offset; the others look the new one up. */
static pg_attribute_always_inline bool
truncate_time(const void *state, Datum unit, Datum value, Datum *result)
{
	const Clock *clock = &((const Calendar *) state)->clock;
	Timestamp local;
	int day;

	if (!clock_read(clock, clock->last_type, value, &local))
		return false;
	if (clock->variant == DTK_HOUR)
		*result = value - julian_time(local) % USECS_PER_HOUR;
	else if (clock->variant == DTK_MINUTE)
		*result = value - julian_time(local) % USECS_PER_MINUTE;
	else if (clock->variant == DTK_SECOND)
		*result = value - julian_time(local) % USECS_PER_SEC;
	else if ((day = ask_of_day(state, julian_day(local), first_day)) != DECLINED)
		*result = clock_write(clock, julian_midnight(day));
	else
		return false;
	return true;
}

/* Declines the years BC, which are numbered without a year 0. */
static pg_noinline int
date_field(int unit, int julian)
{
	CalendarDate date = calendar_date(julian);

	if (date.year <= 0)
		return DECLINED;
	switch (unit)
	{
		case DTK_DOW:
			return (julian + 1) % DAYS_IN_WEEK;
		case DTK_ISODOW:
			return julian % DAYS_IN_WEEK + 1;
		case DTK_YEAR:
			return date.year;
		case DTK_QUARTER:
			return (date.month - 1) / MONTHS_PER_QUARTER + 1;
		case DTK_MONTH:
			return date.month;
		case DTK_WEEK:
			return date2isoweek(date.year, date.month, date.day);
		case DTK_DAY:
			return date.day;
		case DTK_DOY:
			return julian - date2j(date.year, 1, 1) + 1;
		default:
			return DECLINED;
	}
}

static pg_attribute_always_inline bool
field_result(const Clock *clock, int64 field, int scale, Datum *result)
{
	if (clock->result_type == NUMERICOID)
	{
		*result = decimal_pack(field, scale);
		return decimal_fits(field, scale);
	}
	*result = Float8GetDatum(scale == 0 ? (double) field : (double) field / USECS_PER_SEC);
	return true;
}

static pg_attribute_always_inline bool
extract_field(const void *state, Datum unit, Datum value, Datum *result)
{
	const Clock *clock = &((const Calendar *) state)->clock;
	bool is_date = clock->last_type == DATEOID;
	Timestamp local;
	int64 field;

	if (!clock_read(clock, clock->last_type, value, &local))
		return false;
	if (clock->variant == DTK_EPOCH)
	{
		field = (is_date ? local : (int64) value) - julian_midnight(UNIX_EPOCH_JDATE);
		return is_date ? field_result(clock, field / USECS_PER_SEC, 0, result)
					   : field_result(clock, field, MICROSECOND_SCALE, result);
	}
	if (clock->variant == DTK_HOUR && !is_date)
		field = (int64) (julian_time(local) / USECS_PER_HOUR % HOURS_PER_DAY);
	else if (clock->variant == DTK_MINUTE && !is_date)
		field = (int64) (julian_time(local) / USECS_PER_MINUTE % MINS_PER_HOUR);
	else if ((field = ask_of_day(state, julian_day(local), date_field)) == DECLINED)
		return false;
	return field_result(clock, field, 0, result);
}

/* The units that are asked of the difference between two timestamps, which has no months. */
static pg_attribute_always_inline bool
extract_from_interval(const void *state, Datum unit, Datum value, Datum *result)
{
	const Clock *clock = state;
	const Interval *interval = DatumGetIntervalP(value);

	if (interval->month != 0 || !is_ordinary_day(interval->day) ||
		!is_ordinary_time(interval->time))
		return false;
	if (clock->variant == DTK_DAY)
		return field_result(clock, interval->day, 0, result);
	if (clock->variant != DTK_EPOCH)
		return false;
	if (clock->result_type == NUMERICOID)
		return !pg_add_s64_overflow(interval->day * USECS_PER_DAY, interval->time,
									(int64 *) result) &&
			   field_result(clock, (int64) *result, MICROSECOND_SCALE, result);
	*result = Float8GetDatum((double) interval->time / USECS_PER_SEC +
							 (double) interval->day * SECS_PER_DAY);
	return true;
}

DEFINE_MAP(map_truncate, map_rows, truncate_time, Calendar, calendar_for(term));
DEFINE_MAP(map_extract, map_rows, extract_field, Calendar, calendar_for(term));
DEFINE_MAP(map_extract_from_interval, map_rows, extract_from_interval, Clock, clock_for(term));

const Kernel calendar_kernels[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, 5, .map = map_truncate, .prepare = prepare_unit},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 5, .map = map_truncate, .prepare = prepare_unit},
	{F_EXTRACT_TEXT_DATE, 5, .map = map_extract, .prepare = prepare_unit},
	{F_EXTRACT_TEXT_TIMESTAMP, 5, .map = map_extract, .prepare = prepare_unit},
	{F_EXTRACT_TEXT_TIMESTAMPTZ, 5, .map = map_extract, .prepare = prepare_unit},
	{F_DATE_PART_TEXT_TIMESTAMP, 5, .map = map_extract, .prepare = prepare_unit},
	{F_DATE_PART_TEXT_TIMESTAMPTZ, 5, .map = map_extract, .prepare = prepare_unit},
	{F_EXTRACT_TEXT_INTERVAL, 2, .map = map_extract_from_interval, .prepare = prepare_unit},
	{F_DATE_PART_TEXT_INTERVAL, 2, .map = map_extract_from_interval, .prepare = prepare_unit},
	{.function = InvalidOid},
};
