/*
 * top_rows.c
 *		Under ORDER BY ... LIMIT, drop the rows that are already known not to be wanted.
 *
 * A Sort copies each row before it compares it.  So we keep the best values of
 * its first key, as many as it will return rows, and a row that is behind all
 * of them never reaches it.  Ties and NULLs are left to the Sort.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"

#include "batch/selection.h"
#include "batch/team.h"
#include "executor/top_rows.h"

/* The share of the node's memory that the values may take */
#define BUDGET_FRACTION 32

struct TopRows
{
	int column;
	ColumnType type;
	SortSupportData order;
	binaryheap *best; /* with the last in order on top */
	MemoryContext values;
};

static int
compare_keys(Datum a, Datum b, void *order)
{
	return ApplySortComparator(a, false, b, false, order);
}

TopRows *
top_rows_create(const SortState *sort)
{
	const Sort *plan = (const Sort *) sort->ss.ps.plan;
	int column = plan->sortColIdx[0] - 1;
	Form_pg_attribute key = TupleDescAttr(ExecGetResultType(outerPlanState(sort)), column);
	TopRows *top;

	if (!sort->bounded || sort->bound < 1 ||
		(Size) sort->bound > memory_budget() / BUDGET_FRACTION / (4 * sizeof(Datum)))
		return NULL;
	top = palloc(sizeof(TopRows));
	*top = (TopRows){
		.column = column,
		.type = {key->attlen, key->attbyval},
		.order = {.ssup_cxt = CurrentMemoryContext, .ssup_collation = plan->collations[0]},
		.best = binaryheap_allocate((int) sort->bound, compare_keys, &top->order),
		.values =
			AllocSetContextCreate(CurrentMemoryContext, "skewjoin top rows", ALLOCSET_SMALL_SIZES)};
	PrepareSortSupportFromOrderingOp(plan->sortOperators[0], &top->order);
	return top;
}

static bool
may_be_wanted(TopRows *top, Datum key)
{
	binaryheap *best = top->best;
	bool is_full = best->bh_size == best->bh_space;
	int order = is_full ? compare_keys(key, best->bh_nodes[0], &top->order) : -1;
	MemoryContext caller;

	if (order >= 0)
		return order == 0;
	if (MemoryContextMemAllocated(top->values, false) > memory_budget() / BUDGET_FRACTION)
		return true;
	caller = MemoryContextSwitchTo(top->values);
	key = datumCopy(key, top->type.byval, top->type.length);
	MemoryContextSwitchTo(caller);
	if (!is_full)
		binaryheap_add(best, key);
	else
	{
		if (!top->type.byval)
			pfree(DatumGetPointer(binaryheap_first(best)));
		binaryheap_replace_first(best, key);
	}
	return true;
}

int
top_rows_select(TopRows *top, const Vector *columns, int nrows, RowIndex *passed)
{
	Vector keys = columns[top->column];
	bool is_wanted[BATCH_ROWS];

	/* Backward, since "the latest rows" are otherwise each better than all before. */
	for (int row = nrows - 1; row >= 0; row--)
		is_wanted[row] = vector_is_null(keys, row) || may_be_wanted(top, keys.values[row]);
	return select_flagged(is_wanted, true, all_rows, nrows, passed);
}
