/*
 * datetime.c
 *		Kernels for arithmetic, casts and mixed comparisons of dates, timestamps
 *		and intervals.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "batch/expr/clock.h"

/* Intervals with more than this are declined, infinite ones among them. */
#define MAX_MONTHS (10000 * MONTHS_PER_YEAR)
#define MAX_DAYS 4000000

/* Fewer days than this cannot carry an ordinary time out of range on the way to the result. */
#define MAX_FIXED_DAYS 200000

/* "sign" is 1 to add and -1 to subtract. */
static pg_attribute_always_inline bool
add_days(const void *sign, Datum date, Datum days, Datum *result)
{
	*result = date + days * *(const int *) sign;
	return is_ordinary_day((int64) date) && is_ordinary_day((int64) *result);
}

static pg_attribute_always_inline bool
subtract_dates(const void *unused, Datum a, Datum b, Datum *result)
{
	*result = a - b;
	return is_ordinary_day((int64) a) && is_ordinary_day((int64) b);
}

static pg_attribute_always_inline bool
subtract_timestamps(const void *state, Datum a, Datum b, Datum *result)
{
	int64 difference = (int64) (a - b);
	Interval *interval;

	if (!is_ordinary_time((int64) a) || !is_ordinary_time((int64) b))
		return false;
	interval = term_alloc_value(*(Term *const *) state, sizeof(Interval));
	*interval =
		(Interval){.time = difference % USECS_PER_DAY, .day = (int32) (difference / USECS_PER_DAY)};
	*result = IntervalPGetDatum(interval);
	return true;
}

/* A day that the new month lacks becomes its last. */
static bool
add_months(Timestamp *local, int months)
{
	int old_day = julian_day(*local);
	CalendarDate date = calendar_date(old_day);
	int year;
	int month;
	int day;

	months += (date.year - JULIAN_MINYEAR) * MONTHS_PER_YEAR + date.month - 1;
	if (months < MONTHS_PER_YEAR)
		return false;
	year = months / MONTHS_PER_YEAR + JULIAN_MINYEAR;
	month = months % MONTHS_PER_YEAR;
	day = Min(date.day, day_tab[isleap(year)][month]);
	*local += (date2j(year, month + 1, day) - old_day) * USECS_PER_DAY;
	return true;
}

/* Months and days each move the wall clock, in that order; the rest is elapsed time. */
static pg_attribute_always_inline bool
add_interval(const void *state, Datum start, Datum span, Datum *result)
{
	const Clock *clock = state;
	const Interval *interval = DatumGetIntervalP(span);
	int sign = clock->variant;
	int64 time = (int64) start;

	if ((clock->first_type == DATEOID && !clock_read(clock, DATEOID, start, &time)) ||
		!is_ordinary_time(time) || interval->month < -MAX_MONTHS || interval->month > MAX_MONTHS ||
		interval->day < -MAX_DAYS || interval->day > MAX_DAYS ||
		interval->time < -MAX_DAYS * USECS_PER_DAY || interval->time > MAX_DAYS * USECS_PER_DAY)
		return false;
	if (interval->month != 0)
	{
		Timestamp local = clock_local(clock, time);

		if (!add_months(&local, sign * interval->month) || !is_ordinary_time(local))
			return false;
		time = clock_instant(clock, local);
	}
	if (interval->day != 0)
	{
		time = clock_local(clock, time) + (int64) sign * interval->day * USECS_PER_DAY;
		if (!is_ordinary_time(time))
			return false;
		time = clock_instant(clock, time);
	}
	*result = time + sign * interval->time;
	return is_ordinary_time((int64) *result);
}

static pg_attribute_always_inline bool
add_duration(const void *duration, Datum start, Datum unused, Datum *result)
{
	*result = start + *(const int64 *) duration;
	return is_ordinary_time((int64) start) && is_ordinary_time((int64) *result);
}

/* A scalar interval is usually a fixed number of microseconds. */
PER_PROCESSOR static void
map_add_interval(Term *term, const RowIndex *rows, int nrows)
{
	Clock clock = clock_for(term);
	const Interval *interval = DatumGetIntervalP(term_value(term->args[1], rows[0]));
	Datum duration;

	if (term_is_scalar(term->args[1]) && clock.first_type != DATEOID && interval->month == 0 &&
		(interval->day == 0 || clock.zone == NULL) && abs(interval->day / 2) < MAX_FIXED_DAYS / 2 &&
		add_interval(&clock, 0, IntervalPGetDatum(interval), &duration))
		map_rows_tightly(term, rows, nrows, add_duration, &duration);
	else
		map_rows(term, rows, nrows, add_interval, &clock);
}

static pg_attribute_always_inline bool
convert(const void *state, Datum unused, Datum value, Datum *result)
{
	const Clock *clock = state;
	Timestamp local;

	if (!clock_read(clock, clock->last_type, value, &local))
		return false;
	*result = clock_write(clock, local);
	return true;
}

/* Without a timestamptz in the call, the clock's offset is zero and instants are local times. */
static pg_attribute_always_inline bool
read_instant(const Clock *clock, Oid type, Datum value, TimestampTz *instant)
{
	*instant = (int64) value;
	if (type == TIMESTAMPTZOID)
		return true;
	if (!clock_read(clock, type, value, instant))
		return false;
	*instant = clock_instant(clock, *instant);
	return true;
}

static pg_attribute_always_inline bool
compare_mixed(const void *state, Datum a, Datum b, Datum *result)
{
	const Clock *clock = state;
	TimestampTz x;
	TimestampTz y;

	if (!read_instant(clock, clock->first_type, a, &x) ||
		!read_instant(clock, clock->last_type, b, &y))
		return false;
	*result = outcome_passes(clock->variant, (x < y), (x > y));
	return true;
}

static inline int128
nominal_duration(const Interval *interval)
{
	return (int128) ((int64) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   interval->time;
}

static pg_attribute_always_inline bool
compare_intervals(const void *variant, Datum a, Datum b, Datum *result)
{
	int128 x = nominal_duration(DatumGetIntervalP(a));
	int128 y = nominal_duration(DatumGetIntervalP(b));

	*result = outcome_passes(*(const int *) variant, (x < y), (x > y));
	return true;
}

DEFINE_TIGHT_MAP(map_add_days, add_days, int, term->variant);
DEFINE_TIGHT_MAP(map_subtract_dates, subtract_dates, int, 0);
DEFINE_MAP(map_subtract_timestamps, map_rows, subtract_timestamps, Term *, term);
DEFINE_MAP(map_convert, map_rows, convert, Clock, clock_for(term));
DEFINE_SELECT(select_mixed, select_rows, compare_mixed, Clock, clock_for(term));
DEFINE_SELECT(select_intervals, select_rows, compare_intervals, int, term->variant);

/* clang-format off */
#define INTERVAL_ARITHMETIC(type) \
	{F_##type##_PL_INTERVAL, 2, .map = map_add_interval, .prepare = clock_prepare, .variant = 1}, \
	{F_##type##_MI_INTERVAL, 2, .map = map_add_interval, .prepare = clock_prepare, .variant = -1}
#define MIXED(from, to) \
	{F_##to##_##from, 2, .map = map_convert, .prepare = clock_prepare}, \
	COMPARISON_KERNELS(F_##from##_, _##to, 2, .select = select_mixed, .prepare = clock_prepare)
/* clang-format on */

const Kernel datetime_kernels[] = {
	INTERVAL_ARITHMETIC(TIMESTAMPTZ),
	INTERVAL_ARITHMETIC(TIMESTAMP),
	INTERVAL_ARITHMETIC(DATE),
	{F_DATE_PLI, 1, .map = map_add_days, .variant = 1},
	{F_DATE_MII, 1, .map = map_add_days, .variant = -1},
	{F_DATE_MI, 1, .map = map_subtract_dates},
	{F_TIMESTAMP_MI, 3, .map = map_subtract_timestamps},
	{F_TIMESTAMPTZ_MI, 3, .map = map_subtract_timestamps},
	MIXED(DATE, TIMESTAMP),
	MIXED(DATE, TIMESTAMPTZ),
	MIXED(TIMESTAMP, DATE),
	MIXED(TIMESTAMP, TIMESTAMPTZ),
	MIXED(TIMESTAMPTZ, DATE),
	MIXED(TIMESTAMPTZ, TIMESTAMP),
	{F_TIMEZONE_TEXT_TIMESTAMP, 3, .map = map_convert, .prepare = clock_prepare_named_zone},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, 3, .map = map_convert, .prepare = clock_prepare_named_zone},
	COMPARISON_KERNELS(F_INTERVAL_, , 2, .select = select_intervals),
	{.function = InvalidOid},
};
