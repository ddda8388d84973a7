/*
 * pattern.c
 *		Kernels for LIKE, ILIKE and starts_with, where the pattern is a scalar.
 *
 * A pattern is a series of literal pieces with "%" between them.  The first
 * piece must begin the string and the last must end it; taking each of the
 * others at its earliest place then finds a match if there is one.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "batch/expr/text.h"

#define MAX_PIECES 8

/* Flags in the variant */
#define NEGATED 1
#define IGNORES_CASE 2

typedef struct Pattern
{
	bool is_usable;
	int variant;
	int npieces;
	Bytes pieces[MAX_PIECES];
	Size literal_size;
	char literals[MAX_SHORT_TEXT];
} Pattern;

/* In other encodings a search might match from the middle of a character. */
static bool
prepare_like(Term *term)
{
	return term_is_scalar(term->args[1]) && has_bytewise_equality(term) &&
		   (GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1) &&
		   ((term->variant & IGNORES_CASE) == 0 || has_ascii_case(term));
}

/* False for a pattern that is long, has a "_", or is malformed. */
static bool
parse_pattern(Datum datum, Pattern *pattern)
{
	Bytes *piece = pattern->pieces;
	Bytes source;

	if (!bytes_read(datum, EQUALITY_BYTES, &source) || source.size > MAX_SHORT_TEXT ||
		((pattern->variant & IGNORES_CASE) && !bytes_are_ascii(source)))
		return false;
	pattern->literal_size = 0;
	*piece = (Bytes){pattern->literals, 0};
	for (Size i = 0; i < source.size; i++)
	{
		if (source.data[i] == '%')
		{
			if (++piece == pattern->pieces + MAX_PIECES)
				return false;
			*piece = (Bytes){pattern->literals + pattern->literal_size, 0};
			continue;
		}
		if (source.data[i] == '_' || (source.data[i] == '\\' && ++i == source.size))
			return false;
		pattern->literals[pattern->literal_size++] = source.data[i];
		piece->size++;
	}
	pattern->npieces = (int) (piece - pattern->pieces) + 1;
	if (pattern->variant & IGNORES_CASE)
		bytes_switch_case(pattern->literals, (Bytes){pattern->literals, pattern->literal_size},
						  'A');
	return true;
}

/* Where the first occurrence of the piece ends, or NULL. */
static pg_attribute_always_inline const char *
skip_past(const char *from, const char *end, Bytes piece)
{
	if (piece.size == 0)
		return from;
	for (; (Size) (end - from) >= piece.size; from++)
	{
		from = memchr(from, piece.data[0], end - from - piece.size + 1);
		if (from == NULL)
			break;
		if (bytes_begin(from, piece))
			return from + piece.size;
	}
	return NULL;
}

static pg_attribute_always_inline bool
matches(const Pattern *pattern, Bytes string)
{
	Bytes prefix = pattern->pieces[0];
	Bytes suffix = pattern->pieces[pattern->npieces - 1];
	const char *position;
	const char *end;
	bool is_framed;

	if (pattern->npieces == 1)
		return bytes_equal(string, prefix);
	if (string.size < pattern->literal_size)
		return false;
	position = string.data + prefix.size;
	end = string.data + string.size - suffix.size;
	is_framed = bytes_begin(string.data, prefix) & bytes_begin(end, suffix);
	if (pattern->npieces == 2 || !is_framed)
		return is_framed;

	for (int i = 1; i < pattern->npieces - 1 && position != NULL; i++)
		position = skip_past(position, end, pattern->pieces[i]);
	return position != NULL;
}

static pg_attribute_always_inline bool
like(const void *state, Datum a, Datum unused, Datum *result)
{
	const Pattern *pattern = state;
	char folded[MAX_SHORT_TEXT];
	Bytes string;

	if (!pattern->is_usable || !bytes_read(a, EQUALITY_BYTES, &string) || string.size > BLCKSZ)
		return false;
	if (pattern->variant & IGNORES_CASE)
	{
		if (string.size > sizeof(folded) || !bytes_are_ascii(string))
			return false;
		folded[0] = '\0'; /* never read of an empty string, but clang-tidy cannot tell */
		bytes_switch_case(folded, string, 'A');
		string.data = folded;
	}
	*result = matches(pattern, string) ^ (pattern->variant & NEGATED);
	return true;
}

static int
select_like(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	Pattern pattern;

	pattern.variant = term->variant;
	pattern.is_usable = parse_pattern(term_value(term->args[1], 0), &pattern);
	return select_rows(term, rows, nrows, passed, like, &pattern);
}

static pg_attribute_always_inline bool
starts_with(const void *unused, Datum a, Datum b, Datum *result)
{
	Bytes string;
	Bytes prefix;

	if (!bytes_read(a, EQUALITY_BYTES, &string) || !bytes_read(b, EQUALITY_BYTES, &prefix))
		return false;
	*result = string.size >= prefix.size && bytes_begin(string.data, prefix);
	return true;
}

DEFINE_SELECT(select_starts_with, select_rows, starts_with, int, 0);

/* clang-format off */
#define LIKE(function, steps, flags) \
	{function, steps, .select = select_like, .prepare = prepare_like, .variant = (flags)}
/* clang-format on */

const Kernel pattern_kernels[] = {
	LIKE(F_TEXTLIKE, 5, 0),
	LIKE(F_TEXTNLIKE, 5, NEGATED),
	LIKE(F_BPCHARLIKE, 5, 0),
	LIKE(F_BPCHARNLIKE, 5, NEGATED),
	LIKE(F_TEXTICLIKE, 12, IGNORES_CASE),
	LIKE(F_TEXTICNLIKE, 12, IGNORES_CASE | NEGATED),
	LIKE(F_BPCHARICLIKE, 12, IGNORES_CASE),
	LIKE(F_BPCHARICNLIKE, 12, IGNORES_CASE | NEGATED),
	{F_STARTS_WITH, 3, .select = select_starts_with, .prepare = has_bytewise_equality},
	{.function = InvalidOid},
};
