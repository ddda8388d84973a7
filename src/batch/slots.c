/*
 * slots.c
 *		Read any plan a batch at a time, through its slots.
 *
 * A slot's values last only until the plan's next row, so they are copied.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "executor/executor.h"

#include "batch/arena.h"
#include "batch/source.h"
#include "batch/team.h"

/* Batches start small and double, so that a LIMIT above does not wait for many needless rows. */
#define FIRST_BATCH_ROWS 16

#define MAX_BATCH_BYTES ((Size) 256 * 1024)

typedef struct SlotSource
{
	Source source;
	PlanState *child;
	ColumnType *types;
	VectorBuffer *buffers; /* only while it is being read, as one of many partitions seldom is */
	Batch *batch;
	Arena values;
	int max_rows;
	bool exhausted;
} SlotSource;

static Datum
copy_value(Arena *arena, Datum value, ColumnType type)
{
	struct varlena *pointer = (struct varlena *) DatumGetPointer(value);
	struct varlena *flat;

	if (type.byval)
		return datum_sign_extend(value, type.length);
	if (type.length != -1 || likely(!VARATT_IS_EXTERNAL(pointer)) ||
		VARATT_IS_EXTERNAL_ONDISK(pointer))
		return arena_copy(arena, value, type.length);

	flat = detoast_external_attr(pointer);
	value = arena_copy(arena, PointerGetDatum(flat), type.length);
	pfree(flat);
	return value;
}

static void
add_row(SlotSource *self, TupleTableSlot *slot)
{
	Batch *batch = self->batch;
	int row = batch->nrows++;

	slot_getsomeattrs(slot, batch->ncolumns);
	for (int i = 0; i < batch->ncolumns; i++)
	{
		VectorBuffer *buffer = &self->buffers[i];

		buffer->nulls[row] = slot->tts_isnull[i];
		buffer->values[row] = 0;
		if (slot->tts_isnull[i])
			batch->columns[i].nulls = buffer->nulls;
		else
			buffer->values[row] = copy_value(&self->values, slot->tts_values[i], self->types[i]);
	}
}

static void
release_buffers(SlotSource *self)
{
	arena_free(&self->values);
	if (self->buffers != NULL)
		pfree(self->buffers);
	self->buffers = NULL;
}

static Batch *
slots_next(Source *source)
{
	SlotSource *self = (SlotSource *) source;
	Batch *batch = self->batch;
	Size max_bytes = Min(MAX_BATCH_BYTES, memory_budget() / 8);

	/* Plan nodes take it for granted that the current context lasts as long as they do. */
	MemoryContext caller = MemoryContextSwitchTo(self->child->state->es_query_cxt);

	if (self->buffers == NULL)
		self->buffers = palloc(sizeof(VectorBuffer) * batch->ncolumns);
	arena_reset(&self->values);
	batch->nrows = 0;
	for (int i = 0; i < batch->ncolumns; i++)
		batch->columns[i] = (Vector){self->buffers[i].values, NULL};
	while (!self->exhausted && batch->nrows < self->max_rows && self->values.size < max_bytes)
	{
		TupleTableSlot *slot = ExecProcNode(self->child);

		if (TupIsNull(slot))
			self->exhausted = true;
		else
			add_row(self, slot);
	}
	self->max_rows = Min(self->max_rows * 2, BATCH_ROWS);
	MemoryContextSwitchTo(caller);

	if (batch->nrows > 0)
		return batch;
	release_buffers(self);
	return NULL;
}

static void
slots_reset(Source *source)
{
	SlotSource *self = (SlotSource *) source;

	release_buffers(self);
	self->max_rows = FIRST_BATCH_ROWS;
	self->exhausted = false;
}

Source *
slot_source_create(PlanState *child)
{
	SlotSource *self = palloc0(sizeof(SlotSource));
	TupleDesc descriptor = ExecGetResultType(child);

	self->source.next = slots_next;
	self->source.reset = slots_reset;
	self->child = child;
	self->types = palloc(sizeof(ColumnType) * descriptor->natts);
	self->batch = batch_create(descriptor->natts);
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		self->types[i] = (ColumnType){attribute->attlen, attribute->attbyval};
	}
	arena_init(&self->values);
	slots_reset(&self->source);
	return &self->source;
}
