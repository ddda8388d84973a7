/*
 * tally.c
 *		Whether a key is hot, judged against the other keys.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "utils/json.h"

#include "functions/measure/tally.h"

#define CHANCE_DEVIATIONS 4
#define MIN_HOT_SHARE 0.02
#define MIN_HOT_ROWS 32
#define MAX_PROSE_KEY_BYTES 40

bool
tally_stands_out(Tally tally, double rows, double factor)
{
	double others = (tally.rows - rows) / Max(tally.keys - 1, 1);

	return rows > 1 && rows >= factor * others + CHANCE_DEVIATIONS * sqrt(others);
}

bool
tally_is_hot(Tally tally, double rows, double factor)
{
	return rows >= Max(MIN_HOT_ROWS, tally.rows * MIN_HOT_SHARE) &&
		   tally_stands_out(tally, rows, factor);
}

char *
tally_share_text(Tally tally, double rows)
{
	double percent = 100 * rows / Max(tally.rows, 1);

	return psprintf(percent < 1 ? "%.1g%%" : "%.0f%%", percent);
}

char *
key_in_prose(const char *key)
{
	StringInfoData quoted;
	int length;

	if (key == NULL)
		return "NULL";
	length = pg_mbcliplen(key, (int) strlen(key), MAX_PROSE_KEY_BYTES);
	initStringInfo(&quoted);
	escape_json(&quoted, psprintf("%s%s", pnstrdup(key, length), key[length] == '\0' ? "" : "..."));
	return quoted.data;
}
