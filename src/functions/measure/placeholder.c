/*
 * placeholder.c
 *		Values that people store when they have none.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"

#include "functions/measure/placeholder.h"
#include "functions/run_sql.h"

/* A date outside these years stands for "always" or "never". */
#define FIRST_REAL_YEAR 1901
#define LAST_REAL_YEAR 2998

static const char *const sentinels[] = {
	"",
	"-",
	"?",
	"n/a",
	"na",
	"nan",
	"nil",
	"none",
	"null",
	"(null)",
	"\\n",
	"tbd",
	"undefined",
	"unknown",
	"2147483647",
	"-2147483648",
	"9223372036854775807",
	"-9223372036854775808",
	"00000000-0000-0000-0000-000000000000",
	"ffffffff-ffff-ffff-ffff-ffffffffffff",
};

static KeyLook
day_look(int64 days_from_2000)
{
	int64 day = days_from_2000 + POSTGRES_EPOCH_JDATE;

	/* Midnight of 1970 falls on a neighbouring day in another time zone. */
	if (day < date2j(FIRST_REAL_YEAR, 1, 1) || day >= date2j(LAST_REAL_YEAR + 1, 1, 1) ||
		(day >= UNIX_EPOCH_JDATE - 1 && day <= UNIX_EPOCH_JDATE + 1))
		return LOOKS_SENTINEL;
	return LOOKS_ORDINARY;
}

/* Such as -99 or 9999 */
static bool
is_all_nines(const char *text)
{
	const char *digits = text + (text[0] == '-');

	return strlen(text) >= 3 && strspn(digits, "9") == strlen(digits);
}

static KeyLook
text_look(char *text)
{
	size_t length;
	char *end;
	double number;

	text += strspn(text, " ");
	for (length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
		text[length - 1] = '\0';
	for (size_t i = 0; i < lengthof(sentinels); i++)
	{
		if (pg_strcasecmp(text, sentinels[i]) == 0)
			return LOOKS_SENTINEL;
	}

	number = strtod(text, &end);
	if (*end != '\0')
		return LOOKS_ORDINARY;
	if (number == -1 || is_all_nines(text))
		return LOOKS_SENTINEL;
	return number == 0 ? LOOKS_ZERO : LOOKS_ORDINARY;
}

static KeyLook
column_look(const TupleTableSlot *row, int column)
{
	if (row->tts_isnull[column])
		return LOOKS_NULL;
	switch (getBaseType(TupleDescAttr(row->tts_tupleDescriptor, column)->atttypid))
	{
		case DATEOID:
			return day_look(DatumGetDateADT(row->tts_values[column]));
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return day_look(DatumGetTimestamp(row->tts_values[column]) / USECS_PER_DAY);
		default:
			return text_look(row_text(row, column));
	}
}

KeyLook
key_look(const TupleTableSlot *row, int nkeys)
{
	KeyLook most = LOOKS_ORDINARY;

	for (int i = 0; i < nkeys; i++)
	{
		KeyLook look = column_look(row, i);

		most = Max(most, look);
	}
	return most;
}
