/*
 * string.c
 *		Kernels for text, varchar, char(n), bytea and uuid.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "batch/expr/needles.h"
#include "batch/expr/text.h"

#define ASCII_CHARACTERS 127

bool
has_bytewise_equality(Term *term)
{
	Oid collation = term->call->fncollation;

	return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

static bool
switches_case_like_ascii(PGFunction function, Oid collation, char first_letter)
{
	char all[ASCII_CHARACTERS];
	char expected[ASCII_CHARACTERS];
	Datum actual;
	Bytes bytes;

	for (int i = 0; i < ASCII_CHARACTERS; i++)
		all[i] = (char) (i + 1);
	bytes_switch_case(expected, (Bytes){all, sizeof(all)}, first_letter);
	actual = DirectFunctionCall1Coll(function, collation,
									 PointerGetDatum(cstring_to_text_with_len(all, sizeof(all))));
	return bytes_read(actual, EQUALITY_BYTES, &bytes) &&
		   bytes_equal(bytes, (Bytes){expected, sizeof(expected)});
}

/* Turkish does not, for one.  Asking the collation itself covers every provider. */
bool
has_ascii_case(Term *term)
{
	return has_bytewise_equality(term) &&
		   switches_case_like_ascii(lower, term->call->fncollation, 'A') &&
		   switches_case_like_ascii(upper, term->call->fncollation, 'a');
}

/* Comparisons */

typedef struct Comparison
{
	EqualityForm form;
	int variant;
} Comparison;

static pg_attribute_always_inline bool
equals(const void *state, Datum a, Datum b, Datum *result)
{
	const Comparison *comparison = state;
	Bytes x;
	Bytes y;

	if (!bytes_read(a, comparison->form, &x) || !bytes_read(b, comparison->form, &y))
		return false;
	*result = bytes_equal(x, y) == (comparison->variant == IF_EQUAL);
	return true;
}

static int
select_equal_strings(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	Needles needles = {.are_padded = term->kernel->equality == EQUALITY_PADDED};
	Comparison comparison = {needles.are_padded ? EQUALITY_PADDED : EQUALITY_BYTES, term->variant};
	Bytes scalar;
	int npassed = -1;

	if (term_is_scalar(term->args[1]) &&
		string_read(term_value(term->args[1], 0), needles.are_padded, &scalar))
	{
		needles_add(&needles, scalar);
		npassed = needles_select(&needles, term->args[0]->result.values, term->variant == IF_EQUAL,
								 rows, nrows, passed);
	}
	return npassed >= 0 ? npassed : select_rows(term, rows, nrows, passed, equals, &comparison);
}

DEFINE_SELECT(select_equal_uuids, select_rows, equals, Comparison,
			  ((Comparison){EQUALITY_UUID, term->variant}));

static bool
sorts_bytewise(Term *term)
{
	return OidIsValid(term->call->fncollation) && collation_sorts_bytewise(term->call->fncollation);
}

static pg_attribute_always_inline bool
compare(const void *state, Datum a, Datum b, Datum *result)
{
	const Comparison *comparison = state;
	Bytes x;
	Bytes y;
	int64 order;

	if (!bytes_read(a, comparison->form, &x) || !bytes_read(b, comparison->form, &y))
		return false;
	order = memcmp(x.data, y.data, Min(x.size, y.size));
	order = order != 0 ? order : (int64) x.size - (int64) y.size;
	*result = outcome_passes(comparison->variant, (order < 0), (order > 0));
	return true;
}

DEFINE_SELECT(select_text_order, select_rows, compare, Comparison,
			  ((Comparison){EQUALITY_BYTES, term->variant}));
DEFINE_SELECT(select_uuid_order, select_rows, compare, Comparison,
			  ((Comparison){EQUALITY_UUID, term->variant}));

/* Lengths */

static pg_attribute_always_inline bool
count_bytes(const void *unused, Datum a, Datum b, Datum *result)
{
	Bytes bytes;

	if (!bytes_read(a, EQUALITY_BYTES, &bytes))
		return false;
	*result = bytes.size;
	return true;
}

/* Every server encoding has ASCII as its one-byte characters. */
static pg_attribute_always_inline bool
count_characters(const void *form, Datum a, Datum unused, Datum *result)
{
	Bytes bytes;

	if (!bytes_read(a, *(const EqualityForm *) form, &bytes))
		return false;
	*result = bytes.size;
	return bytes_are_ascii(bytes);
}

DEFINE_MAP(map_count_bytes, map_rows, count_bytes, int, 0);
DEFINE_MAP(map_count_characters, map_rows, count_characters, EqualityForm, term->variant);

/* Functions that make text.  Their state is the term. */

static pg_attribute_always_inline char *
make_text(const void *state, Size size, Datum *result)
{
	char *value = term_alloc_value(*(Term *const *) state, VARHDRSZ + size);

	/* A short header where a table would have one, since that is what readers are quickest at. */
	if (VARHDRSZ_SHORT + size <= VARATT_SHORT_MAX)
		SET_VARSIZE_1B(value, VARHDRSZ_SHORT + size);
	else
		SET_VARSIZE(value, VARHDRSZ + size);
	*result = PointerGetDatum(value);
	return VARDATA_ANY(value);
}

/* Long values are left to the calls, which stop as soon as too much memory is in use. */
static pg_attribute_always_inline bool
read_short(Datum datum, EqualityForm form, Bytes *bytes)
{
	return bytes_read(datum, form, bytes) && bytes->size <= MAX_SHORT_TEXT;
}

static pg_attribute_always_inline bool
switch_case(const void *state, Datum a, Datum unused, Datum *result)
{
	char first_letter = (char) (*(Term *const *) state)->variant;
	Bytes bytes;

	if (!read_short(a, EQUALITY_BYTES, &bytes) || !bytes_are_ascii(bytes))
		return false;
	bytes_switch_case(make_text(state, bytes.size, result), bytes, first_letter);
	return true;
}

static pg_attribute_always_inline bool
concatenate(const void *state, Datum a, Datum b, Datum *result)
{
	Bytes x;
	Bytes y;
	char *data;

	if (!read_short(a, EQUALITY_BYTES, &x) || !read_short(b, EQUALITY_BYTES, &y))
		return false;
	data = make_text(state, x.size + y.size, result);
	copy_bytes(data, x.data, x.size);
	copy_bytes(data + x.size, y.data, y.size);
	return true;
}

static pg_attribute_always_inline bool
strip_padding(const void *state, Datum a, Datum unused, Datum *result)
{
	Bytes bytes;

	if (!read_short(a, EQUALITY_PADDED, &bytes))
		return false;
	copy_bytes(make_text(state, bytes.size, result), bytes.data, bytes.size);
	return true;
}

/* The term's variant is the number of characters to skip. */
static pg_attribute_always_inline bool
take_characters(const void *state, Datum a, Datum count, Datum *result)
{
	Size start = (*(Term *const *) state)->variant;
	Bytes bytes;

	if (count > MAX_SHORT_TEXT || !bytes_read(a, EQUALITY_BYTES, &bytes))
		return false;
	bytes.size = Min(bytes.size, start + count);
	if (!bytes_are_ascii(bytes))
		return false;
	start = Min(start, bytes.size);
	copy_bytes(make_text(state, bytes.size - start, result), bytes.data + start,
			   bytes.size - start);
	return true;
}

static bool
prepare_substring(Term *term)
{
	const Term *start = term->args[1];

	if (!term_is_constant(start) || term_is_null(start, 0) || (int64) term_value(start, 0) < 1 ||
		term_value(start, 0) > MAX_SHORT_TEXT)
		return false;
	term->variant = (int) term_value(start, 0) - 1;
	return true;
}

DEFINE_MAP(map_switch_case, map_rows, switch_case, Term *, term);
DEFINE_MAP(map_concatenate, map_rows, concatenate, Term *, term);
DEFINE_MAP(map_strip_padding, map_rows, strip_padding, Term *, term);
DEFINE_MAP(map_take_characters, map_rows, take_characters, Term *, term);

const Kernel string_kernels[] = {
	EQUALITY_KERNELS(F_TEXT, , 3, .select = select_equal_strings, .prepare = has_bytewise_equality,
					 .equality = EQUALITY_BYTES),
	EQUALITY_KERNELS(F_BPCHAR, , 4, .select = select_equal_strings,
					 .prepare = has_bytewise_equality, .equality = EQUALITY_PADDED),
	EQUALITY_KERNELS(F_BYTEA, , 3, .select = select_equal_strings, .equality = EQUALITY_BYTES),
	EQUALITY_KERNELS(F_UUID_, , 2, .select = select_equal_uuids, .equality = EQUALITY_UUID),
	ORDER_KERNELS(F_TEXT_, , 5, .select = select_text_order, .prepare = sorts_bytewise),
	ORDER_KERNELS(F_UUID_, , 4, .select = select_uuid_order),
	{F_OCTET_LENGTH_TEXT, 2, .map = map_count_bytes},
	{F_OCTET_LENGTH_BPCHAR, 2, .map = map_count_bytes},
	{F_OCTET_LENGTH_BYTEA, 2, .map = map_count_bytes},
	{F_LENGTH_BYTEA, 2, .map = map_count_bytes},
	{F_LENGTH_TEXT, 3, .map = map_count_characters, .variant = EQUALITY_BYTES},
	{F_CHAR_LENGTH_TEXT, 3, .map = map_count_characters, .variant = EQUALITY_BYTES},
	{F_CHARACTER_LENGTH_TEXT, 3, .map = map_count_characters, .variant = EQUALITY_BYTES},
	{F_LENGTH_BPCHAR, 4, .map = map_count_characters, .variant = EQUALITY_PADDED},
	{F_CHAR_LENGTH_BPCHAR, 4, .map = map_count_characters, .variant = EQUALITY_PADDED},
	{F_CHARACTER_LENGTH_BPCHAR, 4, .map = map_count_characters, .variant = EQUALITY_PADDED},
	{F_LOWER_TEXT, 10, .map = map_switch_case, .prepare = has_ascii_case, .variant = 'A'},
	{F_UPPER_TEXT, 10, .map = map_switch_case, .prepare = has_ascii_case, .variant = 'a'},
	{F_TEXTCAT, 8, .map = map_concatenate},
	{F_TEXT_BPCHAR, 6, .map = map_strip_padding},
	{F_LEFT, 6, .map = map_take_characters},
	{F_SUBSTR_TEXT_INT4_INT4, 6, .map = map_take_characters, .prepare = prepare_substring},
	{F_SUBSTRING_TEXT_INT4_INT4, 6, .map = map_take_characters, .prepare = prepare_substring},
	{.function = InvalidOid},
};
