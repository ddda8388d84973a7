/*
 * top_keys.c
 *		The heaviest rows of a stream of per-key counts.
 *
 * ORDER BY ... LIMIT would find the same rows, but shares need the total too,
 * and a second pass over a volatile or costly source is not an option.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/binaryheap.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "functions/measure/top_keys.h"

typedef struct Entry
{
	double weight;
	double second_weight;
	TupleTableSlot *row;
} Entry;

struct TopKeys
{
	MemoryContext context;
	binaryheap *entries; /* the lowest in rank comes first */
	int nkeys;
	TupleDesc descriptor;
	SortSupport orders; /* without a comparator for a type that has no order */
};

/* Positive if "a" ranks below "b". */
static int
compare_entries(Datum a, Datum b, void *arg)
{
	const TopKeys *top = arg;
	const Entry *first = (Entry *) DatumGetPointer(a);
	const Entry *second = (Entry *) DatumGetPointer(b);
	int order = 0;

	if (first->weight != second->weight)
		return first->weight < second->weight ? 1 : -1;
	if (first->second_weight != second->second_weight)
		return first->second_weight < second->second_weight ? 1 : -1;
	for (int i = 0; order == 0 && i < top->nkeys; i++)
	{
		if (top->orders[i].comparator != NULL)
			order = ApplySortComparator(first->row->tts_values[i], first->row->tts_isnull[i],
										second->row->tts_values[i], second->row->tts_isnull[i],
										&top->orders[i]);
	}
	return order;
}

TopKeys *
top_keys_create(int capacity, int nkeys)
{
	TopKeys *top = palloc0(sizeof(TopKeys));

	top->context = CurrentMemoryContext;
	top->entries = binaryheap_allocate(capacity, compare_entries, top);
	top->nkeys = nkeys;
	top->orders = palloc0(nkeys * sizeof(SortSupportData));
	return top;
}

static void
learn_columns(TopKeys *top, TupleDesc descriptor)
{
	top->descriptor = CreateTupleDescCopy(descriptor);
	for (int i = 0; i < top->nkeys; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);
		Oid less = lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr;

		top->orders[i].ssup_cxt = top->context;
		top->orders[i].ssup_collation = column->attcollation;
		if (OidIsValid(less))
			PrepareSortSupportFromOrderingOp(less, &top->orders[i]);
	}
}

static Entry *
create_entry(TopKeys *top, TupleDesc descriptor)
{
	MemoryContext context = MemoryContextSwitchTo(top->context);
	Entry *entry = palloc(sizeof(Entry));

	if (top->descriptor == NULL)
		learn_columns(top, descriptor);
	entry->row = MakeSingleTupleTableSlot(top->descriptor, &TTSOpsVirtual);
	MemoryContextSwitchTo(context);
	return entry;
}

void
top_keys_offer(TopKeys *top, TupleTableSlot *row, double weight, double second_weight)
{
	binaryheap *entries = top->entries;
	Entry offered = {weight, second_weight, row};
	Entry *entry;

	if (entries->bh_size < entries->bh_space)
		entry = create_entry(top, row->tts_tupleDescriptor);
	else if (compare_entries(PointerGetDatum(&offered), binaryheap_first(entries), top) < 0)
		entry = (Entry *) DatumGetPointer(binaryheap_remove_first(entries));
	else
		return;
	*entry = (Entry){weight, second_weight, ExecCopySlot(entry->row, row)};
	binaryheap_add(entries, PointerGetDatum(entry));
}

List *
top_keys_finish(TopKeys *top)
{
	List *rows = NIL;

	for (int i = 0; i < top->entries->bh_size; i++)
		rows = lappend(rows, NULL);
	for (int i = list_length(rows) - 1; i >= 0; i--)
		lfirst(list_nth_cell(rows, i)) =
			((Entry *) DatumGetPointer(binaryheap_remove_first(top->entries)))->row;
	return rows;
}
