/*
 * deform.c
 *		Turn heap tuples into a batch, a column at a time and as late as possible.
 *
 * The leading attributes that have a fixed width and no NULL in this batch lie
 * at known offsets, and are read when asked for.  The rest are reached by a
 * walk that moves all the rows' offsets past one attribute at a time.  Its
 * arithmetic, NULLs included, is on arrays of 16-bit offsets, which compilers
 * vectorize; only fetching from the tuples is done row by row.  The walk cannot
 * go back, so it loads every wanted column that it passes.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "batch/heap/deform.h"

/* A tuple may end where a NULL would be, so its arbitrary value is read from the header. */
#define START_OF_NULL (-MAXIMUM_ALIGNOF)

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

	/* The walk.  Offsets count from the tuple's data. */
	int next;
	int16 ends[BATCH_ROWS];		/* of the attributes before "next" */
	int16 starts[BATCH_ROWS];	/* of the attribute being passed */
	uint16 unusual[BATCH_ROWS]; /* for pass_varlena: a flag by row, and then a list of rows */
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

PER_PROCESSOR static void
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
	self->nfixed = 0;
	while (self->nfixed < self->nfixed_width && !has_gaps(self, self->nfixed))
		self->nfixed++;
	self->next = self->nfixed;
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

static pg_attribute_always_inline void
fetch_values(const Deformer *self, const Attribute *attribute, const int16 *starts, int width)
{
	const char **data = self->tuples->data;
	Datum *values = attribute->buffer->values;
	Size nrows = self->batch->nrows;
	int offset = attribute->offset;

	UNROLL
	for (Size row = 0; row < nrows; row++)
		values[row] = fetch_value(data[row] + (starts ? starts[row] : offset), width);
}

/* Without "starts", the attribute lies at its offset. */
static pg_attribute_always_inline void
fetch_column(const Deformer *self, const Attribute *attribute, const int16 *starts)
{
	if (!attribute->type.byval)
		fetch_values(self, attribute, starts, 0);
	else if (attribute->type.length == sizeof(int64))
		fetch_values(self, attribute, starts, sizeof(int64));
	else if (attribute->type.length == sizeof(int32))
		fetch_values(self, attribute, starts, sizeof(int32));
	else if (attribute->type.length == sizeof(int16))
		fetch_values(self, attribute, starts, sizeof(int16));
	else
		fetch_values(self, attribute, starts, sizeof(int8));
}

/* Set the starts and ends of an attribute, present in the rows that have this bit. */
static pg_attribute_always_inline void
pass_fixed_width(Deformer *self, uint8 bit, int16 alignment, int16 length)
{
	const uint8 *restrict present = self->tuples->present;

	for (int row = 0, nrows = self->batch->nrows; row < nrows; row++)
	{
		int16 end = self->ends[row];
		int16 start = (int16) ((end + alignment - 1) & -alignment);
		int16 if_null = (int16) - ((uint8) (present[row] & bit) == 0);

		self->starts[row] = (int16) ((start & ~if_null) | (START_OF_NULL & if_null));
		self->ends[row] = (int16) (((start + length) & ~if_null) | (end & if_null));
	}
}

/* Most varlenas have a one-byte header and no padding.  The others are put right afterwards. */
static pg_attribute_always_inline void
pass_varlena(Deformer *self, uint8 bit, int alignment)
{
	const char **data = self->tuples->data;
	int nrows = self->batch->nrows;
	uint16 headers[BATCH_ROWS];
	uint16 *unusual = self->unusual;
	uint16 any_unusual = 0;
	Size nunusual = 0;

	pass_fixed_width(self, bit, 1, 0);
	UNROLL
	for (int row = 0; row < nrows; row++)
		headers[row] = (uint8) data[row][self->starts[row]];
	for (int row = 0; row < nrows; row++)
	{
		uint16 if_present = ~(self->starts[row] >> 15);
		uint16 size = headers[row] >> 1 & -(headers[row] & 1);

		self->ends[row] = (int16) (self->ends[row] + (size & if_present));
		unusual[row] = (uint16) (size - 1) >> 15 & if_present;
		any_unusual |= unusual[row];
	}
	if (!any_unusual)
		return;

	for (int row = 0; row < nrows; row++)
	{
		uint16 flag = unusual[row];

		unusual[nunusual] = row;
		nunusual += flag;
	}
	for (Size i = 0; i < nunusual; i++)
	{
		RowIndex row = unusual[i];

		if (!VARATT_IS_1B(data[row] + self->starts[row]))
			self->starts[row] = (int16) TYPEALIGN(alignment, self->starts[row]);
		self->ends[row] = (int16) (self->starts[row] + VARSIZE_ANY(data[row] + self->starts[row]));
	}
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

PER_PROCESSOR static void
pass_attribute(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];
	uint8 bit = 1 << column % BITS_PER_BYTE;
	bool nullable = has_gaps(self, column);
	int nrows = self->batch->nrows;

	if (column == self->nfixed)
	{
		int16 end = (int16) (column > 0 ? attribute[-1].offset + attribute[-1].type.length : 0);

		for (int row = 0; row < nrows; row++)
			self->ends[row] = end;
	}
	if (attribute->type.length < 0 && (self->in_any_row & bit))
		pass_varlena(self, bit, attribute->alignment);
	else
		pass_fixed_width(self, bit, (int16) attribute->alignment, attribute->type.length);
	if (attribute->buffer == NULL)
		return;

	fetch_column(self, attribute, self->starts);
	if (nullable)
	{
		bool *restrict nulls = attribute->buffer->nulls;

		for (int row = 0; row < nrows; row++)
			nulls[row] = self->starts[row] < 0;
	}
	publish_column(self, column, nullable);
}

void
deformer_load(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];

	if (column < self->nfixed && !attribute->is_loaded)
	{
		fetch_column(self, attribute, NULL);
		publish_column(self, column, false);
	}
	while (self->next <= column)
		pass_attribute(self, self->next++);
}

static pg_attribute_always_inline void
pack_array(void *array, Size width, const RowIndex *rows, int nrows)
{
	char *bytes = array;

	UNROLL
	for (int i = 0; i < nrows; i++)
		memmove(bytes + i * width, bytes + rows[i] * width, width);
}

void
deformer_keep(Deformer *self, const RowIndex *rows, int nrows, const Bitmapset *live)
{
	PinnedTuples *tuples = self->tuples;
	Vector *columns = self->batch->columns;
	bool any_to_load = false;
	int column = -1;

	if (nrows == self->batch->nrows)
		return;
	self->batch->nrows = nrows;
	while ((column = bms_next_member(live, column)) >= 0)
	{
		const Attribute *attribute = &self->attributes[column];

		if (attribute->is_loaded)
			columns[column] = vector_gather(columns[column], rows, nrows, attribute->buffer);
		else
			any_to_load = true;
	}

	/* Pack only what the columns still to be loaded will look at. */
	if (any_to_load)
		pack_array(tuples->data, sizeof(char *), rows, nrows);
	if (self->next == self->nattributes)
		return;
	if (self->next > self->nfixed)
		pack_array(self->ends, sizeof(int16), rows, nrows);
	if (self->nattributes > Min(tuples->min_natts, BITS_PER_BYTE))
		pack_array(tuples->headers, sizeof(char *), rows, nrows);
	if (self->bitmap_byte < 0 || self->in_all_rows != PG_UINT8_MAX)
		pack_array(tuples->present, sizeof(uint8), rows, nrows);
}
