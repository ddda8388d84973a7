/*
 * join_counts.c
 *		What a join would produce, worked out from each side's rows per key.
 *
 * One statement gives a row for each key of either side: the key, its rows on
 * the left and on the right, and for a side with gates, how many pass them.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "functions/measure/counts.h"
#include "functions/measure/join_counts.h"
#include "functions/measure/placeholder.h"
#include "functions/measure/top_keys.h"
#include "functions/measure/tree_sql.h"
#include "functions/sql_text.h"
#include "settings.h"

/* How many of each side's most frequent keys are looked at for a placeholder. */
#define SUSPECTS_PER_SIDE 10

typedef struct Counter
{
	JoinCounts *counts;
	int nkeys;
	bool has_gates;
	bool may_miss[2];
	TopKeys *by_output;
	TopKeys *by_rows[2];
} Counter;

/* A row of the statement. */
typedef struct KeyRows
{
	double all[2];
	double eligible[2]; /* those that can match */
	bool has_null;
} KeyRows;

const char *
side_name(Side side)
{
	return side == SIDE_LEFT ? "left" : "right";
}

/* The side's rows in the layout of the statement, with the other side's counts NULL. */
static char *
side_sql(const Counter *counter, Side side)
{
	const JoinTree *join = counter->counts->join;
	List *exprs = list_copy(join->keys[side]);
	List *columns = column_names(counter->nkeys);
	const char *layout = side == SIDE_LEFT ? "%s, NULL::pg_catalog.float8" : "NULL, %s";

	if (counter->has_gates)
		exprs = lappend(exprs, make_ands_explicit(join->gates[side]));
	columns = lappend(columns, psprintf(layout, "n"));
	if (counter->has_gates)
		columns = lappend(
			columns, psprintf(layout, psprintf("CASE WHEN c%d THEN n END", list_length(exprs))));
	return psprintf(
		"SELECT %s FROM %s", sql_text_join(columns, ", "),
		counts_subquery(tree_counts_sql(join->sides[side], exprs), "t", list_length(exprs)));
}

static char *
join_counts_sql(const Counter *counter)
{
	List *columns = column_names(counter->nkeys + (counter->has_gates ? 4 : 2));
	List *sums = NIL;
	ListCell *cell;

	for_each_from(cell, columns, counter->nkeys)
		sums = lappend(sums, psprintf("pg_catalog.sum(%s)", (char *) lfirst(cell)));
	return grouped_sql(column_names(counter->nkeys), sql_text_join(sums, ", "),
					   psprintf("(%s UNION ALL %s) AS t (%s)", side_sql(counter, SIDE_LEFT),
								side_sql(counter, SIDE_RIGHT), sql_text_join(columns, ", ")));
}

static KeyRows
read_key_rows(const Counter *counter, const TupleTableSlot *row)
{
	KeyRows rows = {.has_null = memchr(row->tts_isnull, true, counter->nkeys) != NULL};

	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		int column = counter->nkeys + (int) side;

		rows.all[side] = row_count(row, column);
		if (!rows.has_null)
			rows.eligible[side] = row_count(row, column + (counter->has_gates ? 2 : 0));
	}
	return rows;
}

/* Exact, or else the most that any outcome of the untested conditions could give. */
static double
key_output(const Counter *counter, const KeyRows *rows)
{
	const JoinTree *join = counter->counts->join;
	double pairs = rows->eligible[SIDE_LEFT] * rows->eligible[SIDE_RIGHT];
	double if_all_match = join->type == JOIN_ANTI ? 0 : pairs;
	double if_none_match = 0;

	if (join->type == JOIN_SEMI)
		return pairs > 0 ? rows->eligible[SIDE_LEFT] : 0;
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		double unmatched = rows->all[side] - (pairs > 0 ? rows->eligible[side] : 0);

		if (!join_preserves(join, side))
			continue;
		if_all_match += unmatched;
		if_none_match += counter->may_miss[side] ? rows->all[side] : unmatched;
	}
	return Max(if_all_match, if_none_match);
}

static void
add_key(TupleTableSlot *row, void *arg)
{
	Counter *counter = arg;
	JoinCounts *counts = counter->counts;
	KeyRows rows = read_key_rows(counter, row);
	double output = key_output(counter, &rows);

	tally_add(&counts->output, output);
	top_keys_offer(counter->by_output, row, output, rows.all[SIDE_LEFT] + rows.all[SIDE_RIGHT]);
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		tally_add(&counts->sides[side], rows.all[side]);
		if (rows.all[side] > 1)
			top_keys_offer(counter->by_rows[side], row, rows.all[side], 0);
		if (rows.eligible[side] > 1)
		{
			counts->repeated_keys[side]++;
			counts->repeat_output[side] += (rows.eligible[side] - 1) * rows.eligible[!side];
		}
	}
}

/*
 * A sentinel is a placeholder if it is unusually frequent, or repeats and
 * matches nothing.  A zero must be frequent, and not name one row of the other side.
 */
static bool
is_placeholder(const JoinCounts *counts, const KeyCounts *key, KeyLook look)
{
	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		bool stands_out =
			tally_stands_out(counts->sides[side], key->rows[side], skewjoin_skew_factor);
		bool is_stray = key->rows[side] > 1 && key->rows[!side] == 0;

		if ((look == LOOKS_SENTINEL && (stands_out || is_stray)) ||
			(look == LOOKS_ZERO && stands_out && key->rows[!side] != 1))
			return true;
	}
	return look == LOOKS_NULL;
}

static List *
kept_keys(const Counter *counter, TopKeys *top)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, top_keys_finish(top))
	{
		const TupleTableSlot *row = lfirst(cell);
		KeyRows rows = read_key_rows(counter, row);
		KeyCounts *key = palloc(sizeof(KeyCounts));

		*key =
			(KeyCounts){.text = counter->nkeys == 0 ? NULL : row_key_text(row, 0, counter->nkeys),
						.rows = {rows.all[SIDE_LEFT], rows.all[SIDE_RIGHT]},
						.output = key_output(counter, &rows)};
		key->is_placeholder = is_placeholder(counter->counts, key, key_look(row, counter->nkeys));
		keys = lappend(keys, key);
	}
	return keys;
}

/* Output is a product of two counts, so it takes the square of the factor. */
static bool
has_hot_output(const JoinCounts *counts, const KeyCounts *key)
{
	return tally_is_hot(counts->output, key->output, skewjoin_skew_factor * skewjoin_skew_factor);
}

static const KeyCounts *
larger_input(const KeyCounts *a, const KeyCounts *b)
{
	if (a != NULL &&
		a->rows[SIDE_LEFT] + a->rows[SIDE_RIGHT] >= b->rows[SIDE_LEFT] + b->rows[SIDE_RIGHT])
		return a;
	return b;
}

static void
find_culprits(const Counter *counter)
{
	JoinCounts *counts = counter->counts;
	ListCell *cell;

	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		foreach(cell, kept_keys(counter, counter->by_rows[side]))
		{
			const KeyCounts *key = lfirst(cell);

			if (!tally_is_hot(counts->sides[side], key->rows[side], skewjoin_skew_factor))
				break;
			counts->hot_key = larger_input(counts->hot_key, key);
			if (key->is_placeholder)
				counts->placeholder = larger_input(counts->placeholder, key);
		}
	}
	if (counts->top != NIL && has_hot_output(counts, linitial(counts->top)))
		counts->hot_key = linitial(counts->top);
}

static void
count_join(JoinCounts *counts, int top)
{
	const JoinTree *join = counts->join;
	int nkeys = list_length(join->operators);
	Counter counter = {
		.counts = counts,
		.nkeys = nkeys,
		.has_gates = join->gates[SIDE_LEFT] != NIL || join->gates[SIDE_RIGHT] != NIL,
		.by_output = top_keys_create(top, nkeys),
	};

	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		counter.may_miss[side] = join_may_miss(join, side);
		counter.by_rows[side] = top_keys_create(SUSPECTS_PER_SIDE, nkeys);
	}
	counts_for_each_key(join_counts_sql(&counter), join_tree_is_plain(join), add_key, &counter);
	counts->is_counted = true;
	counts->is_exact = join_tree_is_exact(join) && counts->output.rows <= MAX_EXACT_COUNT;
	counts->top = kept_keys(&counter, counter.by_output);
	if (nkeys > 0)
		find_culprits(&counter);
}

List *
count_joins(const List *levels, int top)
{
	List *all = NIL;
	ListCell *level;
	ListCell *join;

	foreach(level, levels)
	{
		foreach(join, join_tree_joins(join_tree_build(lfirst(level))))
		{
			JoinCounts *counts = palloc0(sizeof(JoinCounts));

			all = lappend(all, counts);
			counts->id = list_length(all);
			counts->join = lfirst(join);
			if (join_tree_is_countable(counts->join))
				count_join(counts, top);
		}
	}
	return all;
}

Side
heavier_side(const KeyCounts *key)
{
	return key->rows[SIDE_LEFT] >= key->rows[SIDE_RIGHT] ? SIDE_LEFT : SIDE_RIGHT;
}

static char *
describe_input_share(const JoinCounts *counts, const char *noun, const KeyCounts *key)
{
	Side side = heavier_side(key);

	return psprintf("%s %s holds %s of the %s side", noun, key_in_prose(key->text),
					tally_share_text(counts->sides[side], key->rows[side]), side_name(side));
}

char *
describe_hot_key(const JoinCounts *counts)
{
	const KeyCounts *key = counts->hot_key;

	if (!has_hot_output(counts, key))
		return describe_input_share(counts, "key", key);
	return psprintf("key %s gives %s of the output", key_in_prose(key->text),
					tally_share_text(counts->output, key->output));
}

char *
describe_placeholder(const JoinCounts *counts)
{
	return describe_input_share(counts, "placeholder", counts->placeholder);
}
