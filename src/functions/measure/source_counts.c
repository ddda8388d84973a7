/*
 * source_counts.c
 *		The statement that counts a source's rows by key.
 *
 * Only tables stored here are sampled.  Any other source has to produce every
 * row anyway, so it is counted exactly.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "functions/measure/counts.h"
#include "functions/measure/flatten.h"
#include "functions/measure/source_counts.h"
#include "functions/measure/tree_sql.h"
#include "functions/sql_text.h"

/* Fewer pages than this misjudge a key whose rows lie together, so rows are drawn instead. */
#define MIN_SAMPLED_PAGES 300

/* The pages of a table and its partitions or children; 0 unless all are stored here. */
static double
stored_pages(Oid relid)
{
	double pages = 0;
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);
		char kind = table->rd_rel->relkind;

		if (RELKIND_HAS_STORAGE(kind))
			pages += RelationGetNumberOfBlocks(table);
		table_close(table, NoLock);
		if (kind == RELKIND_VIEW || kind == RELKIND_FOREIGN_TABLE)
			return 0;
	}
	return pages;
}

/* NULL unless the source reads a sharded table and can be counted on its shards. */
static char *
sharded_counts_sql(Argument key, const List *columns, const char *from)
{
	Query *flat = flatten_query(
		analyze_argument(key, psprintf("SELECT %s FROM %s", sql_text_join(columns, ", "), from)));
	const JoinTree *tree = join_tree_build(flat);

	if (!tree_has_shards(tree) || !join_tree_is_exact(tree) ||
		contain_volatile_functions((Node *) flat->targetList) ||
		checkExprHasSubLink((Node *) flat->targetList))
		return NULL;
	return tree_counts_sql(tree, get_tlist_exprs(flat->targetList, false));
}

SourceCounts
source_counts_from_args(FunctionCallInfo fcinfo, int sample_position)
{
	UserSource source = user_source_from_arg(fcinfo, 0);
	SourceCounts counts = {.argument = arg_text(fcinfo, 1, "key"), .scale = 1};
	double sample = arg_fraction(fcinfo, sample_position, "sample");
	double pages = sample < 1 && OidIsValid(source.relid) ? stored_pages(source.relid) : 0;
	const char *from = psprintf("%s AS %s", source.sql, source.alias);
	List *columns = NIL;
	ListCell *cell;

	counts.key = user_key_parse(counts.argument, source);
	foreach(cell, counts.key)
		columns = lappend(columns, pstrdup(((KeyPart *) lfirst(cell))->sql));
	if (pages > 0)
	{
		from = psprintf("%s TABLESAMPLE pg_catalog.%s (%g) REPEATABLE (0)", from,
						pages * sample >= MIN_SAMPLED_PAGES ? "system" : "bernoulli", sample * 100);
		counts.scale = 1 / sample;
	}
	else
		counts.sql = sharded_counts_sql(counts.argument, columns, from);
	if (counts.sql == NULL)
		counts.sql = grouped_sql(columns, COUNT_ROWS_SQL, from);
	return counts;
}
