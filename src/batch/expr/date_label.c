/*
 * date_label.c
 *		A kernel for to_char, where the format is a constant that shows only the date.
 *
 * PostgreSQL formats the first value of each day, and that text serves for the rest.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "batch/expr/clock.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define FILL_MODE "FM"
#define KNOWN_LABELS 2048

/* Never replaced, since results point to it. */
typedef struct KnownLabel
{
	int32 julian; /* no ordinary day is 0 */
	char text[28];
} KnownLabel;

static bool
is_date_pattern(const char *word, Size length)
{
	static const char *const patterns[] = {"YYYY",	"YY",  "IYYY", "Q",	  "MM",		"MON",
										   "MONTH", "W",   "WW",   "IW",  "D",		"ID",
										   "DD",	"DDD", "DY",   "DAY", "YYYYMM", "YYYYMMDD"};

	for (Size i = 0; i < lengthof(patterns); i++)
	{
		if (strlen(patterns[i]) == length && pg_strncasecmp(word, patterns[i], length) == 0)
			return true;
	}
	return false;
}

static bool
prepare_format(Term *term)
{
	const char *format;
	bool has_pattern = false;

	if (!term_is_constant(term->args[1]) || term_is_null(term->args[1], 0))
		return false;
	format = TextDatumGetCString(term_value(term->args[1], 0));
	while (*(format += strcspn(format, LETTERS)) != '\0')
	{
		Size length;

		if (pg_strncasecmp(format, FILL_MODE, strlen(FILL_MODE)) == 0)
			format += strlen(FILL_MODE);
		length = strspn(format, LETTERS);
		if (!is_date_pattern(format, length))
			return false;
		has_pattern = true;
		format += length;
	}
	return has_pattern && clock_prepare(term);
}

static pg_noinline Datum
learn_label(Term *term, int row, int julian, KnownLabel *known)
{
	Datum label = call_row(term, row);
	const text *made = (const text *) DatumGetPointer(label);

	if (term_halted(term) || known->julian != 0 || VARSIZE_ANY(made) > sizeof(known->text))
		return label;
	known->julian = julian;
	SET_VARSIZE_1B(known->text, VARHDRSZ_SHORT + VARSIZE_ANY_EXHDR(made));
	memcpy(VARDATA_1B(known->text), VARDATA_ANY(made), VARSIZE_ANY_EXHDR(made));
	return PointerGetDatum(known->text);
}

static void
map_labels(Term *term, const RowIndex *rows, int nrows)
{
	Clock clock = clock_for(term);
	KnownLabel *labels = clock_memo(term, sizeof(KnownLabel) * KNOWN_LABELS);

	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		Timestamp local;

		if (likely(clock_read(&clock, clock.first_type, term_value(term->args[0], row), &local)))
		{
			int julian = julian_day(local);
			KnownLabel *known = &labels[(uint32) julian % KNOWN_LABELS];

			term->values[row] = likely(known->julian == julian)
									? PointerGetDatum(known->text)
									: learn_label(term, row, julian, known);
		}
		else
			term->values[row] = call_row(term, row);
	}
}

const Kernel date_label_kernels[] = {
	{F_TO_CHAR_TIMESTAMP_TEXT, 10, .map = map_labels, .prepare = prepare_format},
	{F_TO_CHAR_TIMESTAMPTZ_TEXT, 10, .map = map_labels, .prepare = prepare_format},
	{.function = InvalidOid},
};
