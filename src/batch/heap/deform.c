/*
 * deform.c
 *		Turn heap tuples into a batch, a column at a time and as late as possible.
 *
 * The leading attributes that have a fixed width and no NULL in this batch lie
 * at known offsets, and are read when asked for.  The rest are reached by a
 * walk that moves all the rows' cursors past one attribute at a time.  Its
 * loops have no dependency between rows and, NULLs or not, no branch that the
 * data can make unpredictable.  The walk cannot go back, so it loads every
 * wanted column that it passes.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "batch/heap/deform.h"

typedef struct Attribute
{
	ColumnType type;
	int alignment;
	int offset;			  /* if all before it have a fixed width and are present */
	VectorBuffer *buffer; /* NULL unless it is wanted */
	bool is_loaded;
} Attribute;

struct Deformer
{
	TupleDesc descriptor;
	int nattributes; /* up to the last one wanted */
	Attribute *attributes;
	int nfixed_width; /* leading attributes of fixed width */

	Batch *batch;
	PinnedTuples *tuples;
	int nfixed; /* leading attributes that lie at their offsets */

	/* tuples->present holds this byte of the null bitmaps.  Bits that are set in... */
	int bitmap_byte;
	uint8 in_all_rows;
	uint8 in_any_row;

	/* Attribute "next" is "skip" bytes beyond the cursors, unless there is padding. */
	int next;
	int skip;
	const char **cursors; /* tuples->data, until the rows differ */
	int cursor_alignment;
	const char *moved_cursors[BATCH_ROWS];
	bool unwanted_nulls[BATCH_ROWS];
};

static int
alignment_bytes(char typalign)
{
	switch (typalign)
	{
		case TYPALIGN_CHAR:
			return 1;
		case TYPALIGN_SHORT:
			return ALIGNOF_SHORT;
		case TYPALIGN_INT:
			return ALIGNOF_INT;
		default:
			return ALIGNOF_DOUBLE;
	}
}

Deformer *
deformer_create(TupleDesc descriptor, const Bitmapset *wanted)
{
	Deformer *self = palloc(sizeof(Deformer));
	int offset = 0;

	self->descriptor = descriptor;
	self->nattributes = Max(bms_prev_member(wanted, -1) + 1, 0);
	self->attributes = palloc0(sizeof(Attribute) * self->nattributes);
	self->nfixed_width = 0;
	self->batch = batch_create(descriptor->natts);
	for (int i = 0; i < self->nattributes; i++)
	{
		Form_pg_attribute form = TupleDescAttr(descriptor, i);
		Attribute *attribute = &self->attributes[i];

		attribute->type = (ColumnType){form->attlen, form->attbyval};
		attribute->alignment = alignment_bytes(form->attalign);
		if (bms_is_member(i, wanted))
			attribute->buffer = palloc(sizeof(VectorBuffer));
		if (i == self->nfixed_width && form->attlen > 0)
		{
			attribute->offset = (int) TYPEALIGN(attribute->alignment, offset);
			offset = attribute->offset + form->attlen;
			self->nfixed_width++;
		}
	}
	return self;
}

static pg_attribute_always_inline int
natts_of(const char *header)
{
	return ((const HeapTupleHeaderData *) header)->t_infomask2 & HEAP_NATTS_MASK;
}

static void
read_null_bitmaps(Deformer *self, int byte)
{
	const char **headers = self->tuples->headers;
	uint8 *restrict present = self->tuples->present;
	int first = byte * BITS_PER_BYTE;
	int nrows = self->batch->nrows;
	uint8 in_all_rows = PG_UINT8_MAX;
	uint8 in_any_row = 0;

	if (self->tuples->min_natts < Min(first + BITS_PER_BYTE, self->nattributes))
	{
		for (int row = 0; row < nrows; row++)
		{
			int count = Min(natts_of(headers[row]) - first, BITS_PER_BYTE);

			present[row] =
				count > 0 ? null_bitmap_byte(headers[row], byte) & ((1 << count) - 1) : 0;
		}
	}
	else if (byte > 0)
	{
		for (int row = 0; row < nrows; row++)
			present[row] = null_bitmap_byte(headers[row], byte);
	}

	for (int row = 0; row < nrows; row++)
	{
		in_all_rows &= present[row];
		in_any_row |= present[row];
	}
	self->bitmap_byte = byte;
	self->in_all_rows = in_all_rows;
	self->in_any_row = in_any_row;
}

/* Does the attribute have to be looked for in each row?  Not to be asked of an earlier byte. */
static bool
has_gaps(Deformer *self, int column)
{
	if (column / BITS_PER_BYTE != self->bitmap_byte)
		read_null_bitmaps(self, column / BITS_PER_BYTE);
	return !(self->in_all_rows >> column % BITS_PER_BYTE & 1);
}

Batch *
deformer_begin(Deformer *self, PinnedTuples *tuples)
{
	self->tuples = tuples;
	self->batch->nrows = tuples->ntuples;
	for (int i = 0; i < self->nattributes; i++)
		self->attributes[i].is_loaded = false;

	self->bitmap_byte = -1;
	self->skip = 0;
	for (self->nfixed = 0; self->nfixed < self->nfixed_width; self->nfixed++)
	{
		const Attribute *attribute = &self->attributes[self->nfixed];

		if (has_gaps(self, self->nfixed))
			break;
		self->skip = attribute->offset + attribute->type.length;
	}
	self->next = self->nfixed;
	self->cursors = tuples->data;
	self->cursor_alignment = MAXIMUM_ALIGNOF;
	return self->batch;
}

/* "width" is that of a by-value attribute, and 0 for a by-reference one. */
static pg_attribute_always_inline Datum
fetch_value(const char *value, int width)
{
	switch (width)
	{
		case sizeof(int8):
			return (Datum) * (const int8 *) value;
		case sizeof(int16):
			return (Datum) * (const int16 *) value;
		case sizeof(int32):
			return (Datum) * (const int32 *) value;
		case sizeof(int64):
			return (Datum) * (const int64 *) value;
		default:
			return PointerGetDatum(value);
	}
}

/* How the rows' values are found, from an array of pointers and an offset. */
typedef enum Step
{
	STEP_NONE,	  /* they are just there */
	STEP_ALIGN,	  /* after padding; the cursors move to them */
	STEP_OVER_GAP /* likewise, unless NULL; the cursors move past them */
} Step;

static pg_attribute_always_inline void
fetch_fixed_width(Deformer *self, const Attribute *attribute, const char **from, Size offset,
				  Step step, bool wanted, int width)
{
	Datum *values = wanted ? attribute->buffer->values : NULL;
	const bool *nulls = wanted ? attribute->buffer->nulls : self->unwanted_nulls;
	Size nrows = self->batch->nrows;
	Size alignment = attribute->alignment;
	Size length = attribute->type.length;

	UNROLL
	for (Size row = 0; row < nrows; row++)
	{
		const char *cursor = from[row] + offset;
		const char *value = step == STEP_NONE ? cursor : (char *) TYPEALIGN(alignment, cursor);

		if (step == STEP_ALIGN)
			self->moved_cursors[row] = value;
		if (step == STEP_OVER_GAP)
		{
			Size is_null = nulls[row];

			self->moved_cursors[row] = cursor + ((value + length - cursor) & (is_null - 1));

			/* A tuple may end here, so a NULL's arbitrary value is taken from further back. */
			value -= is_null * MAXIMUM_ALIGNOF;
		}
		if (wanted)
			values[row] = fetch_value(value, width);
	}
}

static pg_attribute_always_inline void
read_fixed_width(Deformer *self, const Attribute *attribute, const char **from, int offset,
				 Step step)
{
	if (attribute->buffer == NULL)
		fetch_fixed_width(self, attribute, from, offset, step, false, 0);
	else if (!attribute->type.byval)
		fetch_fixed_width(self, attribute, from, offset, step, true, 0);
	else if (attribute->type.length == sizeof(int64))
		fetch_fixed_width(self, attribute, from, offset, step, true, sizeof(int64));
	else if (attribute->type.length == sizeof(int32))
		fetch_fixed_width(self, attribute, from, offset, step, true, sizeof(int32));
	else if (attribute->type.length == sizeof(int16))
		fetch_fixed_width(self, attribute, from, offset, step, true, sizeof(int16));
	else
		fetch_fixed_width(self, attribute, from, offset, step, true, sizeof(int8));
}

static void
cursors_moved(Deformer *self, int alignment)
{
	self->cursors = self->moved_cursors;
	self->cursor_alignment = alignment;
	self->skip = 0;
}

/* Unless the padding before it varies, an attribute that is always there only adds to "skip". */
static void
pass_fixed_width(Deformer *self, const Attribute *attribute, bool nullable)
{
	if (nullable)
	{
		/* Cursors that pass the value and those that stay have this much in common. */
		int sizes = self->cursor_alignment | self->skip | attribute->type.length;

		read_fixed_width(self, attribute, self->cursors, self->skip, STEP_OVER_GAP);
		cursors_moved(self, sizes & -sizes);
		return;
	}
	if (attribute->alignment > self->cursor_alignment)
	{
		read_fixed_width(self, attribute, self->cursors, self->skip, STEP_ALIGN);
		cursors_moved(self, attribute->alignment);
	}
	else
	{
		self->skip = (int) TYPEALIGN(attribute->alignment, self->skip);
		read_fixed_width(self, attribute, self->cursors, self->skip, STEP_NONE);
	}
	self->skip += attribute->type.length;
}

static pg_attribute_always_inline void
fetch_varlena(Deformer *self, const Attribute *attribute, bool nullable, bool wanted)
{
	Datum *values = wanted ? attribute->buffer->values : NULL;
	const bool *nulls = wanted ? attribute->buffer->nulls : self->unwanted_nulls;
	const char **from = self->cursors;
	Size nrows = self->batch->nrows;
	Size skip = self->skip;

	UNROLL
	for (Size row = 0; row < nrows; row++)
	{
		const char *value = from[row] + skip;

		/* A NULL reads the byte before, which surely exists, and takes it for a short header. */
		int64 if_null = nullable ? -(int64) nulls[row] : 0;
		uint8 header = value[if_null] | if_null;
		Size size = header >> 1 & ~if_null;

		if (unlikely(!varlena_header_is_short(header)))
		{
			if (!VARATT_IS_1B(value))
				value = (const char *) TYPEALIGN(attribute->alignment, value);
			size = VARSIZE_ANY(value);
		}
		if (wanted)
			values[row] = PointerGetDatum(value);
		self->moved_cursors[row] = value + size;
	}
}

static void
pass_varlena(Deformer *self, const Attribute *attribute, bool nullable)
{
	bool wanted = attribute->buffer != NULL;

	if (nullable && wanted)
		fetch_varlena(self, attribute, true, true);
	else if (nullable)
		fetch_varlena(self, attribute, true, false);
	else if (wanted)
		fetch_varlena(self, attribute, false, true);
	else
		fetch_varlena(self, attribute, false, false);
	cursors_moved(self, 1);
}

/* Attributes that a tuple lacks have the default with which they were added. */
static void
fill_in_lacking(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];
	bool is_null;
	Datum value = getmissingattr(self->descriptor, column + 1, &is_null);

	if (is_null)
		return;
	if (attribute->type.byval)
		value = datum_sign_extend(value, attribute->type.length);
	for (int row = 0; row < self->batch->nrows; row++)
	{
		if (natts_of(self->tuples->headers[row]) <= column)
		{
			attribute->buffer->values[row] = value;
			attribute->buffer->nulls[row] = false;
		}
	}
}

static void
publish_column(Deformer *self, int column, bool nullable)
{
	VectorBuffer *buffer = self->attributes[column].buffer;

	if (nullable && column >= self->tuples->min_natts)
		fill_in_lacking(self, column);
	self->batch->columns[column] = (Vector){buffer->values, nullable ? buffer->nulls : NULL};
	self->attributes[column].is_loaded = true;
}

static void
pass_attribute(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];
	uint8 bit = 1 << column % BITS_PER_BYTE;
	bool nullable = has_gaps(self, column);

	if (nullable)
	{
		const uint8 *restrict present = self->tuples->present;
		bool *restrict nulls = attribute->buffer ? attribute->buffer->nulls : self->unwanted_nulls;

		if (attribute->buffer == NULL && !(self->in_any_row & bit))
			return;
		for (int row = 0, nrows = self->batch->nrows; row < nrows; row++)
			nulls[row] = (uint8) (present[row] & bit) == 0;
	}
	if (attribute->type.length > 0)
		pass_fixed_width(self, attribute, nullable);
	else
		pass_varlena(self, attribute, nullable);
	if (attribute->buffer != NULL)
		publish_column(self, column, nullable);
}

void
deformer_load(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];

	if (column < self->nfixed && !attribute->is_loaded)
	{
		read_fixed_width(self, attribute, self->tuples->data, attribute->offset, STEP_NONE);
		publish_column(self, column, false);
	}
	while (self->next <= column)
		pass_attribute(self, self->next++);
}

static void
pack_pointers(const char **pointers, const RowIndex *rows, int nrows)
{
	UNROLL
	for (int i = 0; i < nrows; i++)
		pointers[i] = pointers[rows[i]];
}

void
deformer_keep(Deformer *self, const RowIndex *rows, int nrows, const Bitmapset *live)
{
	PinnedTuples *tuples = self->tuples;
	Vector *columns = self->batch->columns;
	bool reads_data = false;
	int walk_end = 0;
	int column = -1;

	if (nrows == self->batch->nrows)
		return;
	self->batch->nrows = nrows;
	while ((column = bms_next_member(live, column)) >= 0)
	{
		const Attribute *attribute = &self->attributes[column];

		if (attribute->is_loaded)
			columns[column] = vector_gather(columns[column], rows, nrows, attribute->buffer);
		else if (column < self->nfixed)
			reads_data = true;
		else
			walk_end = column + 1;
	}

	if (reads_data || (walk_end > 0 && self->cursors == tuples->data))
		pack_pointers(tuples->data, rows, nrows);
	if (walk_end == 0)
		return;
	if (self->cursors != tuples->data)
		pack_pointers(self->cursors, rows, nrows);
	if (walk_end > Min(tuples->min_natts, BITS_PER_BYTE))
		pack_pointers(tuples->headers, rows, nrows);
	if (self->bitmap_byte < 0 || self->in_all_rows != PG_UINT8_MAX)
	{
		for (int i = 0; i < nrows; i++)
			tuples->present[i] = tuples->present[rows[i]];
	}
}
