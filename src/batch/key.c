/*
 * key.c
 *		Hash batches of join and grouping keys.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "batch/key_words.h"
#include "batch/selection.h"
#include "batch/twins.h"

/* Twins are looked for in batches of this many rows, while they save a share of the work. */
#define MIN_SEARCHED_ROWS 64
#define TWINS_BREAK_EVEN 0.5

KeyKind
key_kind(Oid equality_operator, Oid collation)
{
	RegProcedure function = get_opcode(equality_operator);

	switch (function)
	{
		case F_BOOLEQ:
		case F_CHAREQ:
		case F_INT2EQ:
		case F_INT24EQ:
		case F_INT28EQ:
		case F_INT4EQ:
		case F_INT42EQ:
		case F_INT48EQ:
		case F_INT8EQ:
		case F_INT82EQ:
		case F_INT84EQ:
		case F_OIDEQ:
		case F_ENUM_EQ:
		case F_DATE_EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
		case F_PG_LSN_EQ:
			return KEY_INTEGER;
		case F_FLOAT4EQ:
		case F_FLOAT48EQ:
		case F_FLOAT8EQ:
		case F_FLOAT84EQ:
			return KEY_FLOAT;
		case F_BYTEAEQ:
			return KEY_BYTES;
		case F_TEXTEQ:
		case F_BPCHAREQ:
			if (!OidIsValid(collation) || !get_collation_isdeterministic(collation))
				return KEY_OTHER;
			return function == F_TEXTEQ ? KEY_BYTES : KEY_PADDED;
		case F_UUID_EQ:
			return KEY_UUID;
		case F_NUMERIC_EQ:
			return KEY_NUMERIC;
		default:
			return KEY_OTHER;
	}
}

static void
init_column(KeyColumn *column, Oid equality, Oid collation, KeyUse use)
{
	Oid left_type;
	Oid right_type;

	op_input_types(equality, &left_type, &right_type);
	column->kind = key_kind(equality, collation);
	column->type = column_type(use == KEY_FOR_BUILD ? right_type : left_type);
	column->collation = collation;
	if (column->kind == KEY_INTEGER)
		return;

	if (use == KEY_FOR_BUILD && left_type != right_type &&
		!get_compatible_hash_operators(equality, NULL, &equality))
		elog(ERROR, "could not find a hash operator for type %u", right_type);
	fmgr_info(get_opcode(equality), &column->equal);
	if (column->kind == KEY_OTHER)
	{
		RegProcedure left_hash;
		RegProcedure right_hash;

		if (!get_op_hash_functions(equality, &left_hash, &right_hash))
			elog(ERROR, "could not find hash functions for operator %u", equality);
		fmgr_info(left_hash, &column->hash);
	}
}

KeyHasher *
key_hasher_create(List *operators, List *collations, KeyUse use)
{
	KeyHasher *hasher = palloc(sizeof(KeyHasher));

	hasher->ncolumns = list_length(operators);
	hasher->columns = palloc0(sizeof(KeyColumn) * hasher->ncolumns);
	hasher->nulls_match = use == KEY_FOR_GROUPING;
	hasher->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin keys", ALLOCSET_SMALL_SIZES);
	hasher->nrows = hasher->noriginals = 0;
	hasher->twin_search = (Backoff){0};
	for (int i = 0; i < hasher->ncolumns; i++)
	{
		init_column(&hasher->columns[i], list_nth_oid(operators, i), list_nth_oid(collations, i),
					use);
		hasher->columns[i].word_buffer = palloc(sizeof(uint64) * BATCH_ROWS);
		hasher->columns[i].original_buffer = palloc(sizeof(VectorBuffer));
	}
	return hasher;
}

/* XXH3_64bits(&word, 8), spelled so that a compiler can vectorize it. */
static pg_attribute_always_inline uint64
hash_word(uint64 word)
{
	uint64 secret = XXH_readLE64(XXH3_kSecret + 8) ^ XXH_readLE64(XXH3_kSecret + 16);
	uint64 swapped = word << 32 | word >> 32;

	return XXH3_rrmxmx(swapped ^ secret, sizeof(word));
}

/* A composite key is hashed a column at a time, each word added to the hash so far. */
PER_PROCESSOR static void
hash_words(const uint64 *restrict words, int nrows, bool is_first, uint64 *restrict hashes)
{
	if (is_first)
	{
		for (int row = 0; row < nrows; row++)
			hashes[row] = hash_word(words[row]);
	}
	else
	{
		for (int row = 0; row < nrows; row++)
			hashes[row] = hash_word(hashes[row] + words[row]);
	}
}

uint64
hash_again(uint64 hash, uint64 seed)
{
	return hash_word(hash_word(seed) + hash);
}

/* Returns how many there are, and lists their rows unless that is all of them. */
static int
find_originals(KeyHasher *hasher, const Vector *columns, int nrows, RowIndex *first_rows)
{
	RowIndex twins[BATCH_ROWS];
	RowIndex original_at[BATCH_ROWS];
	bool is_first[BATCH_ROWS];
	int noriginals;

	/* One word is hashed and found about as fast as a twin is. */
	if (nrows < MIN_SEARCHED_ROWS || hasher->ncolumns == 0 ||
		(hasher->ncolumns == 1 && hasher->columns[0].type.byval) ||
		backoff_is_resting(&hasher->twin_search))
		return nrows;

	find_twins(columns, hasher->ncolumns, nrows, twins);
	for (int row = 0; row < nrows; row++)
		is_first[row] = twins[row] == all_rows[row];
	noriginals = select_flagged(is_first, true, all_rows, nrows, first_rows);
	if (!backoff_note(&hasher->twin_search, noriginals <= nrows * TWINS_BREAK_EVEN))
		return nrows;
	for (int i = 0; i < noriginals; i++)
		original_at[first_rows[i]] = i;
	UNROLL
	for (int row = 0; row < nrows; row++)
		hasher->row_originals[row] = original_at[twins[row]];
	return noriginals;
}

void
key_hash(KeyHasher *hasher, const Vector *columns, int nrows)
{
	RowIndex first_rows[BATCH_ROWS];
	int noriginals = find_originals(hasher, columns, nrows, first_rows);
	uint64 *original_hashes = hasher->original_hashes;

	hasher->nrows = nrows;
	hasher->noriginals = noriginals;
	if (hasher->ncolumns == 0)
		memset(original_hashes, 0, sizeof(uint64) * noriginals);
	for (int i = 0; i < hasher->ncolumns; i++)
	{
		KeyColumn *column = &hasher->columns[i];

		column->vector = noriginals < nrows ? vector_gather(columns[i], first_rows, noriginals,
															column->original_buffer)
											: columns[i];
		key_make_words(hasher, column, noriginals);
		hash_words(column->words, noriginals, i == 0, original_hashes);
	}
}

const uint64 *
key_row_hashes(KeyHasher *hasher)
{
	if (hasher->noriginals == hasher->nrows)
		return hasher->original_hashes;
	UNROLL
	for (int row = 0, nrows = hasher->nrows; row < nrows; row++)
		hasher->row_hashes[row] = hasher->original_hashes[hasher->row_originals[row]];
	return hasher->row_hashes;
}

int
key_select_not_null(const Vector *columns, int ncolumns, int nrows, RowIndex *rows)
{
	const RowIndex *candidates = all_rows;

	for (int column = 0; column < ncolumns; column++)
	{
		if (columns[column].nulls == NULL)
			continue;
		nrows = select_flagged(columns[column].nulls, false, candidates, nrows, rows);
		candidates = rows;
	}
	if (candidates == all_rows)
		memcpy(rows, all_rows, sizeof(RowIndex) * nrows);
	return nrows;
}
