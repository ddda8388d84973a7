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

static pg_attribute_always_inline int
first_day_of_months(int julian, int nmonths)
{
	CalendarDate date = calendar_date(julian);

	if (nmonths == 1)
		return julian - date.day + 1;
	return date2j(date.year, date.month - (date.month - 1) % nmonths, 1);
}

/* Units below a day keep the value's own offset; the others look the new one up. */
static pg_attribute_always_inline bool
truncate_time(const void *state, Datum unit, Datum value, Datum *result)
{
	const Clock *clock = state;
	Timestamp local;
	int day;

	if (!clock_read(clock, clock->last_type, value, &local))
		return false;
	day = julian_day(local);
	switch (clock->variant)
	{
		case DTK_SECOND:
			*result = value - julian_time(local) % USECS_PER_SEC;
			return true;
		case DTK_MINUTE:
			*result = value - julian_time(local) % USECS_PER_MINUTE;
			return true;
		case DTK_HOUR:
			*result = value - julian_time(local) % USECS_PER_HOUR;
			return true;
		case DTK_DAY:
			break;
		case DTK_WEEK:
			day -= day % DAYS_IN_WEEK;
			break;
		case DTK_MONTH:
			day = first_day_of_months(day, 1);
			break;
		case DTK_QUARTER:
			day = first_day_of_months(day, MONTHS_PER_QUARTER);
			break;
		case DTK_YEAR:
			day = first_day_of_months(day, MONTHS_PER_YEAR);
			break;
		default:
			return false;
	}
	*result = clock_write(clock, julian_midnight(day));
	return true;
}

/* Declines the years BC, which are numbered without a year 0. */
static pg_attribute_always_inline bool
date_field(int unit, int julian, int64 *field)
{
	CalendarDate date;

	if (unit == DTK_DOW || unit == DTK_ISODOW)
	{
		*field = unit == DTK_DOW ? (julian + 1) % DAYS_IN_WEEK : julian % DAYS_IN_WEEK + 1;
		return true;
	}
	date = calendar_date(julian);
	if (unit == DTK_YEAR)
		*field = date.year;
	else if (unit == DTK_MONTH)
		*field = date.month;
	else if (unit == DTK_DAY)
		*field = date.day;
	else if (unit == DTK_QUARTER)
		*field = (date.month - 1) / MONTHS_PER_QUARTER + 1;
	else if (unit == DTK_DOY)
		*field = julian - date2j(date.year, 1, 1) + 1;
	else if (unit == DTK_WEEK)
		*field = date2isoweek(date.year, date.month, date.day);
	else
		return false;
	return date.year > 0;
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
	const Clock *clock = state;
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
	else if (!date_field(clock->variant, julian_day(local), &field))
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

DEFINE_MAP(map_truncate, map_rows, truncate_time, Clock, clock_for(term));
DEFINE_MAP(map_extract, map_rows, extract_field, Clock, clock_for(term));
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
