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

/* The null bitmaps are read a word at a time. */
#define GROUP_SIZE 64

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
	const char **tuples;
	int min_natts; /* tuples lack the attributes that were added after them */
	bool has_gaps; /* may an attribute be absent: NULL or lacking? */
	int nfixed;	   /* leading attributes that lie at their offsets */

	/* A bit for each attribute of the walk's group, set if it is present in... */
	uint64 in_all_rows;
	uint64 in_any_row;
	uint64 present[BATCH_ROWS]; /* ...this row; only if has_gaps */

	/* The walk is "skip" bytes beyond the cursors, which are multiples of cursor_alignment. */
	int next;
	int skip;
	int cursor_alignment;
	const char *cursors[BATCH_ROWS];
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
		if (i == self->nfixed_width && i < GROUP_SIZE - 1 && form->attlen > 0)
		{
			attribute->offset = (int) TYPEALIGN(attribute->alignment, offset);
			offset = attribute->offset + form->attlen;
			self->nfixed_width++;
		}
	}
	return self;
}

static pg_attribute_always_inline const HeapTupleHeaderData *
header_of(const char *tuple)
{
	return (const HeapTupleHeaderData *) tuple;
}

static pg_attribute_always_inline int
natts_of(const char *tuple)
{
	return header_of(tuple)->t_infomask2 & HEAP_NATTS_MASK;
}

/* Find out which attributes are present, of the group that starts with "first". */
static void
read_null_bitmaps(Deformer *self, int first)
{
	int start = (int) SizeofHeapTupleHeader + first / BITS_PER_BYTE;
	bool any_lacking = self->min_natts < self->nattributes;
	uint64 in_all_rows = ~UINT64CONST(0);
	uint64 in_any_row = 0;

	for (int row = 0; row < self->batch->nrows; row++)
	{
		const char *tuple = self->tuples[row];
		int readable = Min(start, header_of(tuple)->t_hoff - (int) sizeof(uint64));
		uint64 bits;

		/* A tuple may end with its header, so the load must too. */
		memcpy(&bits, tuple + readable, sizeof(bits));
		bits >>= (start - readable) * BITS_PER_BYTE % GROUP_SIZE;
		bits |= (uint64) (header_of(tuple)->t_infomask & HEAP_HASNULL) - 1;
		if (unlikely(any_lacking) && natts_of(tuple) - first < GROUP_SIZE)
			bits &= (UINT64CONST(1) << Max(natts_of(tuple) - first, 0)) - 1;

		self->present[row] = bits;
		in_all_rows &= bits;
		in_any_row |= bits;
	}
	self->in_all_rows = in_all_rows;
	self->in_any_row = in_any_row;
}

Batch *
deformer_begin(Deformer *self, const char **tuples, int ntuples)
{
	int min_natts = self->nattributes;
	int flags = 0;

	self->tuples = tuples;
	self->batch->nrows = ntuples;
	for (int i = 0; i < self->nattributes; i++)
		self->attributes[i].is_loaded = false;
	for (int row = 0; row < ntuples && self->nattributes > 0; row++)
	{
		flags |= header_of(tuples[row])->t_infomask;
		if (unlikely(natts_of(tuples[row]) < min_natts))
			min_natts = natts_of(tuples[row]);
	}

	self->min_natts = min_natts;
	self->has_gaps = (flags & HEAP_HASNULL) || min_natts < self->nattributes;
	self->in_all_rows = self->in_any_row = ~UINT64CONST(0);
	if (self->has_gaps)
		read_null_bitmaps(self, 0);
	self->nfixed = 0;
	while (self->nfixed < self->nfixed_width && (self->in_all_rows >> self->nfixed & 1))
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

/* "yes" where the mask is all ones, "no" where it is zero.  A compiler might branch on ?:. */
static pg_attribute_always_inline const char *
choose(uintptr_t mask, const char *yes, const char *no)
{
	return (const char *) ((uintptr_t) no ^ (((uintptr_t) yes ^ (uintptr_t) no) & mask));
}

typedef enum Place
{
	AT_OFFSET,	  /* of the tuple's data */
	AT_SKIP,	  /* beyond the cursor */
	AFTER_PADDING /* likewise, if present; this moves the cursor */
} Place;

static pg_attribute_always_inline void
fetch_fixed_width(Deformer *self, int column, Place place, int width)
{
	const Attribute *attribute = &self->attributes[column];
	Datum *values = attribute->buffer ? attribute->buffer->values : NULL;
	const char **tuples = self->tuples;
	int nrows = self->batch->nrows;
	int offset = place == AT_OFFSET ? attribute->offset : self->skip;
	int alignment = attribute->alignment;
	int length = attribute->type.length;

	for (int row = 0; row < nrows; row++)
	{
		if (place == AT_OFFSET)
			values[row] = fetch_value(tuples[row] + header_of(tuples[row])->t_hoff + offset, width);
		else if (place == AT_SKIP)
			values[row] = fetch_value(self->cursors[row] + offset, width);
		else
		{
			uintptr_t mask = -(self->present[row] >> column % GROUP_SIZE & 1);
			const char *cursor = self->cursors[row] + offset;
			const char *value = (const char *) TYPEALIGN(alignment, cursor);

			if (values != NULL)
				values[row] = fetch_value(choose(mask, value, (const char *) self), width);
			self->cursors[row] = choose(mask, value + length, cursor);
		}
	}
}

static pg_attribute_always_inline void
read_fixed_width(Deformer *self, int column, Place place)
{
	const Attribute *attribute = &self->attributes[column];

	if (!attribute->type.byval || attribute->buffer == NULL)
		fetch_fixed_width(self, column, place, 0);
	else if (attribute->type.length == sizeof(int64))
		fetch_fixed_width(self, column, place, sizeof(int64));
	else if (attribute->type.length == sizeof(int32))
		fetch_fixed_width(self, column, place, sizeof(int32));
	else if (attribute->type.length == sizeof(int16))
		fetch_fixed_width(self, column, place, sizeof(int16));
	else
		fetch_fixed_width(self, column, place, sizeof(int8));
}

/* Unless the padding before it varies, such an attribute only adds to "skip". */
static void
pass_present_fixed_width(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];
	int alignment = attribute->alignment;
	int skip = self->skip;

	if (alignment > self->cursor_alignment)
	{
		for (int row = 0, nrows = self->batch->nrows; row < nrows; row++)
			self->cursors[row] = (const char *) TYPEALIGN(alignment, self->cursors[row] + skip);
		self->cursor_alignment = alignment;
		skip = 0;
	}
	self->skip = (int) TYPEALIGN(alignment, skip);
	if (attribute->buffer != NULL)
		read_fixed_width(self, column, AT_SKIP);
	self->skip += attribute->type.length;
}

static pg_attribute_always_inline void
pass_varlena(Deformer *self, int column, bool nullable, bool wanted)
{
	static const char empty = 0x03; /* a short header and nothing else */
	const Attribute *attribute = &self->attributes[column];
	Datum *values = wanted ? attribute->buffer->values : NULL;
	int nrows = self->batch->nrows;
	int skip = self->skip;

	for (int row = 0; row < nrows; row++)
	{
		uintptr_t mask = nullable ? -(self->present[row] >> column % GROUP_SIZE & 1) : UINTPTR_MAX;
		const char *value = self->cursors[row] + skip;
		const char *header = choose(mask, value, &empty);
		Size size = VARSIZE_1B(header);

		if (unlikely(!VARATT_IS_1B(header) || size == 0))
		{
			if (!VARATT_IS_1B(header))
				value = (const char *) TYPEALIGN(attribute->alignment, value);
			size = VARSIZE_ANY(value);
		}
		if (wanted)
			values[row] = PointerGetDatum(value);
		self->cursors[row] = value + (size & mask);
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
		if (natts_of(self->tuples[row]) <= column)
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

	if (nullable)
	{
		const uint64 *restrict present = self->present;
		bool *restrict nulls = buffer->nulls;

		for (int row = 0, nrows = self->batch->nrows; row < nrows; row++)
			nulls[row] = ~present[row] >> column % GROUP_SIZE & 1;
		if (column >= self->min_natts)
			fill_in_lacking(self, column);
	}
	self->batch->columns[column] = (Vector){buffer->values, nullable ? buffer->nulls : NULL};
	self->attributes[column].is_loaded = true;
}

static void
begin_walk(Deformer *self)
{
	const Attribute *last_fixed = self->nfixed > 0 ? &self->attributes[self->nfixed - 1] : NULL;
	const char **tuples = self->tuples;

	for (int row = 0, nrows = self->batch->nrows; row < nrows; row++)
		self->cursors[row] = tuples[row] + header_of(tuples[row])->t_hoff;
	self->cursor_alignment = MAXIMUM_ALIGNOF;
	self->skip = last_fixed ? last_fixed->offset + last_fixed->type.length : 0;
}

static void
pass_attribute(Deformer *self, int column)
{
	const Attribute *attribute = &self->attributes[column];
	uint64 bit = UINT64CONST(1) << column % GROUP_SIZE;
	bool wanted = attribute->buffer != NULL;
	bool nullable;

	if (column == self->nfixed)
		begin_walk(self);
	if (self->has_gaps && column > 0 && column % GROUP_SIZE == 0)
		read_null_bitmaps(self, column);
	nullable = !(self->in_all_rows & bit);

	if (!nullable && attribute->type.length > 0)
		pass_present_fixed_width(self, column);
	else if (wanted || (self->in_any_row & bit))
	{
		if (attribute->type.length > 0)
			read_fixed_width(self, column, AFTER_PADDING);
		else if (nullable && wanted)
			pass_varlena(self, column, true, true);
		else if (nullable)
			pass_varlena(self, column, true, false);
		else if (wanted)
			pass_varlena(self, column, false, true);
		else
			pass_varlena(self, column, false, false);
		self->skip = 0;
		self->cursor_alignment = 1;
	}
	if (wanted)
		publish_column(self, column, nullable);
}

void
deformer_load(Deformer *self, int column)
{
	if (column < self->nfixed && !self->attributes[column].is_loaded)
	{
		read_fixed_width(self, column, AT_OFFSET);
		publish_column(self, column, false);
	}
	while (self->next <= column)
		pass_attribute(self, self->next++);
}

#define PACK(array, rows, nrows)                                                                   \
	for (int i = 0; i < (nrows); i++)                                                              \
	(array)[i] = (array)[(rows)[i]]

void
deformer_keep(Deformer *self, const RowIndex *rows, int nrows, const Bitmapset *live)
{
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
	if (!any_to_load)
		return;

	PACK(self->tuples, rows, nrows);
	if (self->has_gaps && self->next < self->nattributes)
		PACK(self->present, rows, nrows);
	if (self->next > self->nfixed && self->next < self->nattributes)
		PACK(self->cursors, rows, nrows);
}
