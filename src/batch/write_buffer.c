/*
 * write_buffer.c
 *		A store's rows of all partitions, waiting to be packed into blocks.
 *
 * The partitions share the buffer, so that none of it idles under skew.  Each
 * column starts in the most compact form that its type allows.  When a value
 * does not suit that, the buffer is emptied and the column takes the next form.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "batch/arena.h"
#include "batch/write_buffer.h"

/* A row's place is its partition, above its rank among that partition's rows. */
#define RANK_BITS 20
#define RANK_MASK ((1U << RANK_BITS) - 1)

/* Enough rows for each partition to nearly fill a block, and seldom need a second. */
#define ROWS_PER_PARTITION (BATCH_ROWS / 8 * 7)
#define MIN_CAPACITY 16

static ColumnForm
first_form(ColumnType type, const Dictionary *dictionary)
{
	if (type.length != -1)
		return type.byval ? FORM_BY_VALUE : FORM_COPIES;
	return dictionary != NULL ? FORM_CODES : FORM_INLINE;
}

WriteBuffer *
write_buffer_create(Team *team, const ColumnType *types, int ncolumns,
					Dictionary *const *dictionaries, int npartitions, Size size)
{
	MemoryContext context =
		AllocSetContextCreate(team->context, "skewjoin write buffer", ALLOCSET_SMALL_SIZES);
	WriteBuffer *buffer = MemoryContextAlloc(context, sizeof(WriteBuffer));

	*buffer = (WriteBuffer){.columns = MemoryContextAlloc(context, sizeof(BlockColumn) * ncolumns),
							.counts = MemoryContextAllocZero(context, sizeof(uint32) * npartitions),
							.team = team,
							.context = context,
							.ncolumns = ncolumns,
							.npartitions = npartitions,
							.dictionaries = dictionaries,
							.size = size};
	for (int i = 0; i < ncolumns; i++)
		buffer->columns[i] = (BlockColumn){types[i], first_form(types[i], dictionaries[i]),
										   .summary = {.min = PG_INT64_MAX, .max = PG_INT64_MIN}};
	return buffer;
}

void
write_buffer_free(WriteBuffer *buffer)
{
	MemoryContextDelete(buffer->context);
}

/* Fails at a value that does not fit in a Datum. */
static pg_attribute_always_inline bool
encode_inline(Vector vector, const RowIndex *rows, int nrows, Datum *restrict to)
{
	/* A NULL is read as this empty varlena, which leaves room for load_tail before it. */
	static const char null_value[2 * sizeof(Datum)] = {[sizeof(Datum)] = 3};

	for (int i = 0; i < nrows; i++)
	{
		Datum if_null = -(Datum) vector_is_null(vector, rows[i]);
		const char *value =
			DatumGetPointer((vector.values[rows[i]] & ~if_null) |
							(PointerGetDatum(null_value + sizeof(Datum)) & if_null));

		if (unlikely(!VARATT_IS_1B(value) || (Size) VARSIZE_1B(value) - 1 >= sizeof(Datum)))
			return false;
		to[i] = load_tail(value + VARSIZE_1B(value), VARSIZE_1B(value)) & ~if_null;
	}
	return true;
}

/* Write rows of a column in its form, unless that is copies.  Fails if a value does not suit. */
static PER_PROCESSOR bool
encode_column(WriteBuffer *buffer, int column, Vector vector, const RowIndex *rows, int nrows,
			  Datum *restrict to)
{
	ColumnForm form = buffer->columns[column].form;

	if (form == FORM_CODES)
		return dictionary_encode(buffer->dictionaries[column], buffer->team, vector, rows, nrows,
								 to);
	if (form == FORM_INLINE)
		return vector.nulls != NULL ? encode_inline(vector, rows, nrows, to)
									: encode_inline((Vector){vector.values}, rows, nrows, to);
	if (form == FORM_BY_VALUE && rows[nrows - 1] - rows[0] == nrows - 1)
		memcpy(to, vector.values + rows[0], sizeof(Datum) * nrows);
	else if (form == FORM_BY_VALUE)
	{
		UNROLL
		for (int i = 0; i < nrows; i++)
			to[i] = vector.values[rows[i]];
	}
	return true;
}

static void
choose_forms(WriteBuffer *buffer, const Vector *columns, const RowIndex *rows, int nrows)
{
	Datum encoded[BATCH_ROWS];

	for (int i = 0; i < buffer->ncolumns; i++)
	{
		while (!encode_column(buffer, i, columns[i], rows, nrows, encoded))
			buffer->columns[i].form++;
	}
}

static Size
size_of_copies(const WriteBuffer *buffer, const Vector *columns, const RowIndex *rows, int nrows)
{
	Size size = 0;

	for (int i = 0; i < buffer->ncolumns; i++)
	{
		if (buffer->columns[i].form == FORM_COPIES)
			size += values_size(columns[i], buffer->columns[i].type, rows, nrows);
	}
	return size;
}

static void
allocate_column(WriteBuffer *buffer, BlockColumn *column)
{
	column->values = MemoryContextAlloc(buffer->context, sizeof(Datum) * buffer->capacity);
	column->nulls = MemoryContextAlloc(buffer->context, sizeof(bool) * buffer->capacity);
}

/* Divide the space between Datums and copies as the first rows suggest. */
static void
allocate(WriteBuffer *buffer, Size copied_per_row)
{
	Size row_size = (sizeof(Datum) + sizeof(bool)) * (buffer->ncolumns + 1) + sizeof(uint32);
	Size useful =
		buffer->npartitions > 1 ? (Size) buffer->npartitions * ROWS_PER_PARTITION : BATCH_ROWS;
	Size capacity = Min(buffer->size / (row_size + copied_per_row), useful);

	buffer->capacity = (int) Max(Min(capacity, RANK_MASK), MIN_CAPACITY);
	buffer->copies_limit = buffer->size - Min(buffer->capacity * row_size, buffer->size);
	buffer->copies_limit = Max(buffer->copies_limit, buffer->size / 4);
	for (int i = 0; i < buffer->ncolumns; i++)
		allocate_column(buffer, &buffer->columns[i]);
	if (buffer->npartitions > 1)
	{
		allocate_column(buffer, &buffer->spare);
		buffer->places = MemoryContextAlloc(buffer->context, sizeof(uint32) * buffer->capacity);
	}
}

/* Only a single row takes it past the limit. */
static void
make_room_for_copies(WriteBuffer *buffer, Size size)
{
	Size needed = buffer->copies_used + size;

	if (needed <= buffer->copies_size && buffer->copies != NULL)
		return;
	if (size > MaxAllocSize - 2 * BLOCK_SIZE_LIMIT)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("row is too big for skewjoin: size %zu", size),
						errhint("Set skewjoin.enabled to off for this query.")));
	buffer->copies_size = Max(needed, Min(needed * 4, buffer->copies_limit));
	size = buffer->copies_size + COPY_STEP;
	buffer->copies = buffer->copies != NULL ? repalloc_huge(buffer->copies, size)
											: MemoryContextAllocHuge(buffer->context, size);
}

static pg_attribute_always_inline void
copy_values(WriteBuffer *buffer, Vector vector, int length, const RowIndex *rows, int nrows,
			Datum *restrict locators)
{
	char *copies = buffer->copies;
	Size used = buffer->copies_used;

	for (int i = 0; i < nrows; i++)
	{
		const char *value = DatumGetPointer(vector.values[rows[i]]);
		Size size;

		locators[i] = 0;
		if (vector_is_null(vector, rows[i]))
			continue;
		size = value_size(value, length);
		locators[i] = copy_locator(used, size, value_must_align(value, length));
		copy_bytes(copies + used, value, size);
		used += size;
	}
	buffer->copies_used = used;
}

static void
finish_column(WriteBuffer *buffer, BlockColumn *column, Vector vector, const RowIndex *rows,
			  int nrows)
{
	Datum *values = column->values + buffer->nrows;
	bool *restrict nulls = column->nulls + buffer->nrows;

	if (column->form == FORM_COPIES && column->type.length == -1)
		copy_values(buffer, vector, -1, rows, nrows, values);
	else if (column->form == FORM_COPIES)
		copy_values(buffer, vector, column->type.length, rows, nrows, values);

	if (vector.nulls != NULL)
	{
		if (!column->has_nulls)
			memset(column->nulls, false, buffer->nrows);
		column->has_nulls = true;
		UNROLL
		for (int i = 0; i < nrows; i++)
			nulls[i] = vector.nulls[rows[i]];
	}
	else if (column->has_nulls)
		memset(nulls, false, nrows);
}

static void
place_rows(WriteBuffer *buffer, const uint16 *partitions, const RowIndex *rows, int nrows)
{
	uint32 *restrict places = buffer->places + buffer->nrows;
	uint32 *restrict counts = buffer->counts;

	if (buffer->npartitions == 1)
	{
		counts[0] += nrows;
		return;
	}
	UNROLL
	for (int i = 0; i < nrows; i++)
	{
		uint32 partition = partitions != NULL ? partitions[rows[i]] : 0;

		places[i] = (partition << RANK_BITS) | counts[partition]++;
	}
}

/* Returns 0 if there is no room, or if a column's form does not suit the rows. */
static int
try_to_add(WriteBuffer *buffer, const Vector *columns, const RowIndex *rows, int nrows,
		   const uint16 *partitions)
{
	int count = Min(nrows, buffer->capacity - buffer->nrows);
	Size size = size_of_copies(buffer, columns, rows, count);

	while (size > buffer->copies_limit / 2 && count > 1)
	{
		count /= 2;
		size = size_of_copies(buffer, columns, rows, count);
	}
	if (count == 0 || (buffer->copies_used + size > buffer->copies_limit && buffer->nrows > 0))
		return 0;
	for (int i = 0; i < buffer->ncolumns; i++)
	{
		if (!encode_column(buffer, i, columns[i], rows, count,
						   buffer->columns[i].values + buffer->nrows))
			return 0;
	}
	make_room_for_copies(buffer, size);
	for (int i = 0; i < buffer->ncolumns; i++)
		finish_column(buffer, &buffer->columns[i], columns[i], rows, count);
	place_rows(buffer, partitions, rows, count);
	buffer->nrows += count;
	return count;
}

int
write_buffer_add(WriteBuffer *buffer, const Vector *columns, const RowIndex *rows, int nrows,
				 const uint16 *partitions)
{
	int count = try_to_add(buffer, columns, rows, nrows, partitions);

	if (count > 0 || buffer->nrows > 0)
		return count;
	choose_forms(buffer, columns, rows, nrows);
	if (buffer->capacity == 0)
		allocate(buffer, size_of_copies(buffer, columns, rows, nrows) / nrows);
	return try_to_add(buffer, columns, rows, nrows, partitions);
}

static void
sort_column(BlockColumn *column, BlockColumn *spare, const uint32 *places, int nrows)
{
	BlockColumn from = *column;
	BlockColumn to = *spare;

	UNROLL
	for (int i = 0; i < nrows; i++)
		to.values[places[i]] = from.values[i];
	column->values = to.values;
	spare->values = from.values;
	if (!from.has_nulls)
		return;
	UNROLL
	for (int i = 0; i < nrows; i++)
		to.nulls[places[i]] = from.nulls[i];
	column->nulls = to.nulls;
	spare->nulls = from.nulls;
}

void
write_buffer_sort(WriteBuffer *buffer)
{
	uint32 *restrict places = buffer->places;
	uint32 *restrict starts;
	uint32 start = 0;

	if (buffer->npartitions == 1)
		return;
	starts = palloc(sizeof(uint32) * buffer->npartitions);
	for (int partition = 0; partition < buffer->npartitions; partition++)
	{
		starts[partition] = start;
		start += buffer->counts[partition];
	}
	UNROLL
	for (int i = 0, nrows = buffer->nrows; i < nrows; i++)
		places[i] = starts[places[i] >> RANK_BITS] + (places[i] & RANK_MASK);
	for (int i = 0; i < buffer->ncolumns; i++)
		sort_column(&buffer->columns[i], &buffer->spare, places, buffer->nrows);
	pfree(starts);
}

void
write_buffer_clear(WriteBuffer *buffer)
{
	for (int i = 0; i < buffer->ncolumns; i++)
		buffer->columns[i].has_nulls = false;
	memset(buffer->counts, 0, sizeof(uint32) * buffer->npartitions);
	buffer->nrows = 0;
	buffer->copies_used = 0;
	if (buffer->copies_size > buffer->copies_limit)
	{
		pfree(buffer->copies);
		buffer->copies = NULL;
		buffer->copies_size = 0;
	}
}
