/*
 * fixes.c
 *		Which of the six fixes would help a join, and why.
 *
 * The node carries out each fix by itself, so the SQL on offer changes a
 * setting and leaves the query, and its answer, alone.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "functions/inputs.h"
#include "functions/measure/advice.h"
#include "functions/measure/counts.h"
#include "functions/measure/tree_sql.h"
#include "settings.h"

/* What a hash table needs for a row, besides its columns. */
#define ROW_OVERHEAD_BYTES 16

/* Pre-aggregation pays if it leaves this many times fewer rows than the join would give. */
#define MIN_REDUCTION 2

/* An even join is worth pre-aggregating if its output is this many times its input. */
#define LARGE_OUTPUT_FACTOR 10

#define MIN_BUCKETS 4

typedef struct JoinFacts
{
	const JoinCounts *counts;
	const KeyCounts *hot_key;
	bool plan_preaggregates;
	Side smaller;
	double row_bytes; /* of the smaller side */
	double bytes;
	double memory;
	bool fits;
} JoinFacts;

static Advice
ruled_out(const char *reason)
{
	return (Advice){.reason = reason};
}

static Advice
use_strategy(JoinStrategy strategy, const char *reason)
{
	return (Advice){.applies = true,
					.reason = reason,
					.sql = psprintf("SET skewjoin.strategy = '%s';", strategy_name(strategy))};
}

static char *
size_text(double bytes)
{
	return TextDatumGetCString(
		DirectFunctionCall1(pg_size_pretty, Int64GetDatum(count_to_int64(bytes))));
}

static double
column_bytes(const Query *query, const Var *column)
{
	const RangeTblEntry *rte = rt_fetch(column->varno, query->rtable);
	int32 width = rte->rtekind == RTE_RELATION ? get_attavgwidth(rte->relid, column->varattno) : 0;

	return width > 0 ? width : get_typavgwidth(column->vartype, column->vartypmod);
}

/* Of the columns that the join compares or the query returns. */
static double
side_row_bytes(const JoinTree *join, Side side)
{
	const Query *query = join->query;
	Node *uses = (Node *) list_make3(query->targetList, query->havingQual, join->conditions);
	double bytes = ROW_OVERHEAD_BYTES;
	ListCell *cell;

	foreach(cell, list_concat_unique(NIL, pull_vars_of_level(uses, 0)))
	{
		if (bms_is_member(lfirst_node(Var, cell)->varno, join->sides[side]->relids))
			bytes += column_bytes(query, lfirst(cell));
	}
	return bytes;
}

static JoinFacts
gather_facts(const JoinCounts *counts, bool plan_preaggregates)
{
	JoinFacts facts = {
		.counts = counts, .hot_key = counts->hot_key, .plan_preaggregates = plan_preaggregates};

	for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
	{
		double row_bytes = side_row_bytes(counts->join, side);

		if (side == SIDE_RIGHT && row_bytes * counts->sides[side].rows > facts.bytes)
			break;
		facts.smaller = side;
		facts.row_bytes = row_bytes;
		facts.bytes = row_bytes * counts->sides[side].rows;
	}
	facts.memory = (double) get_hash_memory_limit();
	facts.fits = facts.bytes <= facts.memory;
	return facts;
}

static bool
reads_both_sides(const JoinTree *join, Node *expr)
{
	Relids used = pull_varnos(NULL, expr);

	return bms_overlap(used, join->sides[SIDE_LEFT]->relids) &&
		   bms_overlap(used, join->sides[SIDE_RIGHT]->relids);
}

/* Why the query needs the joined rows themselves; NULL if it does not. */
static const char *
why_rows_are_needed(const JoinTree *join)
{
	const Query *query = join->query;
	ListCell *cell;

	if (!query->hasAggs && query->groupClause == NIL)
		return "the query does not aggregate the joined rows";
	if (join->residual != NIL || join->filters != NIL)
		return "a further condition needs each joined row";
	foreach(cell, get_sortgrouplist_exprs(query->groupClause, query->targetList))
	{
		if (reads_both_sides(join, lfirst(cell)))
			return "a GROUP BY expression mixes both sides";
	}
	foreach(cell, pull_var_clause((Node *) list_make2(query->targetList, query->havingQual),
								  PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS))
	{
		const Aggref *aggregate = lfirst(cell);

		if (IsA(aggregate, Aggref) && reads_both_sides(join, lfirst(cell)))
			return "an aggregate mixes both sides";
		if (IsA(aggregate, Aggref) && (aggregate->aggdistinct != NIL || aggregate->aggorder != NIL))
			return "an aggregate has DISTINCT or ORDER BY";
	}
	return NULL;
}

static Advice
preaggregate(const JoinFacts *facts)
{
	const JoinCounts *counts = facts->counts;
	const char *obstacle = why_rows_are_needed(counts->join);
	double input = counts->sides[SIDE_LEFT].rows + counts->sides[SIDE_RIGHT].rows;
	bool multiplies = counts->output.rows > input * LARGE_OUTPUT_FACTOR;
	char *reason =
		psprintf("%.0f joined rows come from %.0f keys", counts->output.rows, counts->output.keys);

	if (obstacle != NULL)
		return ruled_out(obstacle);
	if (counts->output.rows < counts->output.keys * MIN_REDUCTION || counts->output.rows == 0)
		return ruled_out(psprintf("%s, which leaves little to save", reason));
	if (facts->hot_key == NULL && !multiplies)
		return ruled_out("no key is hot");
	if (facts->hot_key == NULL && facts->plan_preaggregates)
		return ruled_out("no key is hot, and the plan aggregates inside the join already");
	return (Advice){.applies = true,
					.reason = reason,
					.sql = skewjoin_preaggregate ? FORCE_SQL : "SET skewjoin.preaggregate = on;"};
}

static char *
describe_fit(const JoinFacts *facts)
{
	return psprintf("%s side (about %s) %s %s", side_name(facts->smaller), size_text(facts->bytes),
					facts->fits ? "fits in" : "exceeds", size_text(facts->memory));
}

static Advice
broadcast(const JoinFacts *facts)
{
	if (!facts->fits)
		return ruled_out(describe_fit(facts));
	return use_strategy(STRATEGY_BROADCAST, describe_fit(facts));
}

static Advice
isolate(const JoinFacts *facts)
{
	const char *key = key_in_prose(facts->hot_key->text);
	double bytes = facts->hot_key->rows[facts->smaller] * facts->row_bytes;

	if (facts->fits)
		return ruled_out("every key fits in memory");
	if (bytes > facts->memory)
		return ruled_out(
			psprintf("key %s alone (about %s) does not fit in memory", key, size_text(bytes)));
	return use_strategy(STRATEGY_ISOLATE,
						psprintf("%s, and fits in memory", describe_hot_key(facts->counts)));
}

static Advice
salt(const JoinFacts *facts)
{
	const KeyCounts *key = facts->hot_key;

	if (key->text == NULL || key->rows[SIDE_LEFT] == 0 || key->rows[SIDE_RIGHT] == 0)
		return ruled_out(psprintf("key %s matches nothing", key_in_prose(key->text)));
	return use_strategy(STRATEGY_SALT, describe_hot_key(facts->counts));
}

static Advice
adaptive(const JoinFacts *facts)
{
	if (facts->fits)
		return ruled_out("nothing needs to be shuffled");
	return use_strategy(STRATEGY_ADAPTIVE,
						psprintf("%s of a shuffle", describe_hot_key(facts->counts)));
}

/* "'table', 'key'", if the side is one relation; otherwise NULL. */
static char *
source_and_key(const JoinTree *join, Side side)
{
	Oid relid = join_tree_relation(join->sides[side]);

	if (!OidIsValid(relid))
		return NULL;
	return psprintf("%s, %s", quote_literal_cstr(qualified_relation_name(relid)),
					quote_literal_cstr(tree_exprs_text(join->sides[side], join->keys[side], ", ")));
}

static Advice
remove_placeholder(const JoinCounts *counts)
{
	const char *arguments = source_and_key(counts->join, heavier_side(counts->placeholder));
	bool is_idle = counts->placeholder->output == 0 && counts->join->type != JOIN_ANTI;

	return (Advice){
		.applies = true,
		.reason = psprintf("%s; leaving those rows out %s", describe_placeholder(counts),
						   is_idle ? "would not change this join" : "would change the answer"),
		.sql = arguments == NULL
				   ? NULL
				   : psprintf("SELECT * FROM skewjoin.key_distribution(%s);", arguments)};
}

/* Is the side a relation of this kind, joined on hashable columns? */
static bool
can_bucket(const JoinTree *join, Side side, char kind)
{
	ListCell *cell;

	foreach(cell, join->keys[side])
	{
		if (!IsA(strip_implicit_coercions(lfirst(cell)), Var) ||
			!op_hashjoinable(list_nth_oid(join->operators, foreach_current_index(cell)),
							 exprType(lfirst(cell))))
			return false;
	}
	return get_rel_relkind(join_tree_relation(join->sides[side])) == kind;
}

static Advice
bucket(const JoinFacts *facts)
{
	const JoinTree *join = facts->counts->join;
	const char *left = source_and_key(join, SIDE_LEFT);
	const char *right = source_and_key(join, SIDE_RIGHT);
	int buckets = MIN_BUCKETS;
	char *sql;

	while (buckets < MAX_PARTITIONS && facts->bytes / buckets > facts->memory)
		buckets *= 2;
	sql = psprintf("SELECT sql FROM skewjoin.bucket_sql(%s, %d)", left, buckets);
	if (strcmp(left, right) != 0)
		sql = psprintf("%s\nUNION ALL SELECT sql FROM skewjoin.bucket_sql(%s, %d)", sql, right,
					   buckets);
	return (Advice){.applies = true,
					.reason = psprintf("%d pairs of buckets would need about %s each", buckets,
									   size_text(facts->bytes / buckets)),
					.sql = psprintf("%s;", sql)};
}

static Advice
layout(const JoinFacts *facts)
{
	const JoinTree *join = facts->counts->join;

	if (facts->counts->placeholder != NULL)
		return remove_placeholder(facts->counts);
	if (facts->fits)
		return ruled_out("one side fits, and no placeholder is hot");
	if (can_bucket(join, SIDE_LEFT, RELKIND_RELATION) &&
		can_bucket(join, SIDE_RIGHT, RELKIND_RELATION))
		return bucket(facts);
	if (!can_bucket(join, SIDE_LEFT, RELKIND_PARTITIONED_TABLE) ||
		!can_bucket(join, SIDE_RIGHT, RELKIND_PARTITIONED_TABLE))
		return ruled_out("the sides are not two tables joined on their columns");
	if (enable_partitionwise_join)
		return ruled_out("both tables are partitioned already");
	return (Advice){.applies = true,
					.reason = "both tables are partitioned: if alike, they can join pair by pair",
					.sql = "SET enable_partitionwise_join = on;"};
}

/* Those that shrink the work come before those that spread it. */
static const struct
{
	const char *name;
	Advice (*consider)(const JoinFacts *facts);
	bool needs_hot_key;
} fixes[] = {
	{"pre-aggregate", preaggregate, false},
	{"broadcast", broadcast, true},
	{"isolate", isolate, true},
	{"salt", salt, true},
	{"adaptive", adaptive, true},
	{"layout", layout, true},
};

List *
join_fixes(const JoinCounts *counts, bool plan_preaggregates)
{
	JoinFacts facts = counts == NULL ? (JoinFacts){0} : gather_facts(counts, plan_preaggregates);
	List *all = NIL;

	for (size_t i = 0; i < lengthof(fixes); i++)
	{
		Advice advice;

		if (counts == NULL)
			advice = ruled_out("the query has no join that can be counted");
		else if (fixes[i].needs_hot_key && counts->hot_key == NULL)
			advice = ruled_out("no key is hot");
		else
			advice = fixes[i].consider(&facts);
		advice.fix = fixes[i].name;
		all = advice_append(all, advice);
	}
	return all;
}
