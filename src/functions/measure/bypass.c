/*
 * bypass.c
 *		Reading a view's tables, or a sharded table's partitions, directly.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "functions/measure/bypass.h"

static bool
has_row_security(Oid relid, Oid role)
{
	return check_enable_rls(relid, role, true) == RLS_ENABLED;
}

static bool
caller_reads_every_row(Oid relid)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   !has_row_security(relid, InvalidOid);
}

static bool
has_foreign_rows(Oid relid)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			return true;
	}
	return false;
}

/* Might the view's owner get other rows than the caller?  Their user mappings may differ too. */
static bool
depends_on_owner(Node *node, void *owner)
{
	const RangeTblEntry *rte = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, depends_on_owner, owner, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, depends_on_owner, owner);
	return rte->rtekind == RTE_RELATION &&
		   (!caller_reads_every_row(rte->relid) || has_row_security(rte->relid, *(Oid *) owner) ||
			has_foreign_rows(rte->relid));
}

Query *
bypass_view(Oid relid)
{
	Relation view;
	Query *query;
	Oid owner;
	bool is_barrier;

	if (get_rel_relkind(relid) != RELKIND_VIEW || !caller_reads_every_row(relid))
		return NULL;
	view = table_open(relid, AccessShareLock);
	query = copyObjectImpl(get_view_query(view));
	owner = RelationHasSecurityInvoker(view) ? GetUserId() : view->rd_rel->relowner;
	is_barrier = RelationIsSecurityView(view);
	table_close(view, NoLock);

	AcquireRewriteLocks(query, true, false);
	if (is_barrier || (owner != GetUserId() && depends_on_owner((Node *) query, &owner)))
		return NULL;
	return query;
}

List *
bypass_sharded_table(Oid relid)
{
	List *leaves = NIL;
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE || !caller_reads_every_row(relid) ||
		!has_foreign_rows(relid))
		return NIL;
	foreach(cell, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			continue;
		if (!caller_reads_every_row(lfirst_oid(cell)))
			return NIL;
		leaves = lappend_oid(leaves, lfirst_oid(cell));
	}
	return leaves;
}
