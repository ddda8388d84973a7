/*
 * join_explain.c
 *		What a SkewJoin says of itself, in EXPLAIN and in the log.
 *
 * Key values are table data.  They never reach the log, and reach EXPLAIN only
 * if the user who runs it, who need not be the one who planned the query,
 * could select them from the tables.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "executor/join_explain.h"
#include "executor/join_node.h"
#include "executor/join_plan.h"

#define RATIO_DIGITS 2

/* As a Hash Join would name it, whose outer side is our probe side. */
static const char *
join_type_name(int outputs)
{
	switch (outputs)
	{
		case OUTPUT_PAIRS:
			return "Inner";
		case OUTPUT_PAIRS | OUTPUT_UNMATCHED_PROBE:
			return "Left";
		case OUTPUT_PAIRS | OUTPUT_UNMATCHED_BUILD:
			return "Right";
		case OUTPUT_MATCHED_PROBE:
			return "Semi";
		case OUTPUT_MATCHED_BUILD:
			return "Right Semi";
		case OUTPUT_UNMATCHED_PROBE:
			return "Anti";
		case OUTPUT_UNMATCHED_BUILD:
			return "Right Anti";
		default:
			return "Full";
	}
}

static bool
may_read_column(Oid table, AttrNumber attribute)
{
	if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		return false;
	return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
		   (attribute != InvalidAttrNumber &&
			pg_attribute_aclcheck(table, attribute, GetUserId(), ACL_SELECT) == ACLCHECK_OK);
}

static bool
may_show_keys(const JoinPlan *plan)
{
	ListCell *table;
	ListCell *attribute;

	forboth(table, plan->key_tables, attribute, plan->key_attributes)
	{
		if (!may_read_column(lfirst_oid(table), (AttrNumber) lfirst_int(attribute)))
			return false;
	}
	return plan->key_tables != NIL;
}

static void
explain_hot_key(const HotKeyReport *key, JoinStrategy strategy, ExplainState *es)
{
	const char *treatment = hot_key_treatment(key, strategy);

	if (es->format == EXPLAIN_FORMAT_TEXT)
	{
		StringInfoData line;

		/* Quoted and escaped, so that no key can pass for NULL or for a line of the plan. */
		initStringInfo(&line);
		if (key->is_null)
			appendStringInfoString(&line, "NULL");
		else
			escape_json(&line, key->text);
		appendStringInfo(
			&line, "  Probe Rows: " INT64_FORMAT "  Build Rows: " INT64_FORMAT "  Treatment: %s",
			key->rows[PROBE], key->rows[BUILD], treatment);
		ExplainPropertyText("Hot Key", line.data, es);
		return;
	}
	ExplainOpenGroup("Hot Key", NULL, true, es);
	ExplainPropertyText("Key", key->is_null ? "NULL" : key->text, es);
	ExplainPropertyBool("Is Null", key->is_null, es);
	ExplainPropertyInteger("Probe Rows", NULL, key->rows[PROBE], es);
	ExplainPropertyInteger("Build Rows", NULL, key->rows[BUILD], es);
	ExplainPropertyText("Treatment", treatment, es);
	ExplainCloseGroup("Hot Key", NULL, true, es);
}

static void
explain_hot_keys(const JoinSummary *summary, ExplainState *es)
{
	ExplainOpenGroup("Hot Key List", "Hot Key List", false, es);
	for (int i = 0; i < summary->nhot_keys; i++)
	{
		const HotKeyReport *key = &summary->hot_keys[i];

		if (key->is_null || key->has_text)
			explain_hot_key(key, summary->strategy, es);
	}
	ExplainCloseGroup("Hot Key List", "Hot Key List", false, es);
}

static void
explain_run(const SkewNode *node, const JoinPlan *plan, ExplainState *es)
{
	JoinSummary summary = join_node_summary(node);

	ExplainPropertyText("Strategy", strategy_name(summary.strategy), es);
	ExplainPropertyInteger("Hot Keys", NULL, summary.nhot_keys, es);
	if (es->verbose && may_show_keys(plan))
		explain_hot_keys(&summary, es);
	ExplainPropertyInteger("Partitions", NULL, summary.npartitions, es);
	ExplainPropertyFloat("Partition Ratio", NULL, summary.partition_ratio, RATIO_DIGITS, es);
	ExplainPropertyFloat("Task Ratio", NULL, summary.task_ratio, RATIO_DIGITS, es);
	if (summary.filtered_rows > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyUInteger("Rows Removed by Early Filter", NULL, summary.filtered_rows, es);
	node_explain_resources(node, es);
}

void
join_explain(SkewNode *node, List *ancestors, ExplainState *es)
{
	JoinPlan plan = join_plan_load(node);

	ExplainPropertyText("Join Type", join_type_name(plan.outputs), es);
	node_explain_exprs(node, "Hash Cond", plan.keys, true, ancestors, es);
	node_explain_exprs(node, "Join Filter", plan.condition, true, ancestors, es);
	node_explain_exprs(node, "Filter", plan.filter, true, ancestors, es);
	if (es->analyze)
		explain_run(node, &plan, es);
	else if (plan.strategy != STRATEGY_AUTO)
		ExplainPropertyText("Strategy", strategy_name(plan.strategy), es);
}

/* Escaped, since a name may hold a line break. */
static char *
joined_relations(const SkewNode *node)
{
	const Bitmapset *relids = ((CustomScan *) node->css.ss.ps.plan)->custom_relids;
	StringInfoData names;
	int relid = -1;

	initStringInfo(&names);
	while ((relid = bms_next_member(relids, relid)) >= 0)
	{
		const RangeTblEntry *entry = exec_rt_fetch(relid, node->css.ss.ps.state);

		if (entry->rtekind == RTE_JOIN)
			continue;
		if (names.len > 0)
			appendStringInfoString(&names, ", ");
		escape_json(&names, entry->rtekind == RTE_RELATION ? get_rel_name(entry->relid)
														   : entry->eref->aliasname);
	}
	return names.data;
}

void
join_log_skew(SkewNode *node)
{
	JoinSummary summary;

	if (skewjoin_log_min_ratio < 0 || !join_node_spec(node)->observe)
		return;
	summary = join_node_summary(node);
	if (summary.strategy == STRATEGY_AUTO || summary.partition_ratio < skewjoin_log_min_ratio)
		return;

	/* The statement's text could hold a key. */
	ereport(LOG, (errmsg("skewjoin: join of %s has partition ratio %.2f: hot keys %d, "
						 "strategy %s, task ratio %.2f",
						 joined_relations(node), summary.partition_ratio, summary.nhot_keys,
						 strategy_name(summary.strategy), summary.task_ratio),
				  errhidestmt(true), errhidecontext(true)));
}
