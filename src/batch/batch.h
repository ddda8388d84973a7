/*
 * batch.h
 *		Column batches: the unit in which rows move through the engine.
 *
 * A by-value Datum in a vector is always sign-extended from its type's length,
 * so every integer, date and timestamp can be read as an int64.  A
 * by-reference Datum may have a short header or be compressed or external,
 * and lives as long as its batch.  The value of a NULL row is arbitrary.
 */
#ifndef SKEWJOIN_BATCH_H
#define SKEWJOIN_BATCH_H

#include "nodes/pg_list.h"

#include "compat.h"

#define BATCH_ROWS 1024

/* 2^64 over the golden ratio: the top bits of a product with it make a cheap hash. */
#define HASH_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

/* For a hot loop over rows whose body is only a few instructions. */
#define UNROLL _Pragma("GCC unroll 4")

/* For a function whose loops gain from newer instructions: the loader picks one of its copies. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
#define PER_PROCESSOR __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define PER_PROCESSOR
#endif

/* A row's position in a batch.  Lists of these ("selections") are ascending. */
typedef uint16 RowIndex;

/* A read-only view of one column. */
typedef struct Vector
{
	const Datum *values;
	const bool *nulls; /* NULL promises that no row is NULL */
} Vector;

/* Room for one column. */
typedef struct VectorBuffer
{
	Datum values[BATCH_ROWS];
	bool nulls[BATCH_ROWS];
} VectorBuffer;

typedef struct Batch
{
	int nrows;
	int ncolumns;
	Vector *columns;
	const struct RowList *origin; /* the pairs that these rows are, if a join has said */
} Batch;

typedef struct ColumnType
{
	int16 length; /* typlen */
	bool byval;
} ColumnType;

/* 0, 1, 2, ...: the selection of every row. */
extern const RowIndex all_rows[BATCH_ROWS];

extern Batch *batch_create(int ncolumns);
extern ColumnType column_type(Oid type);
extern ColumnType *column_types(List *exprs);

/* memset to zero, for sizes at which touching fresh pages would delay a cancel. */
extern void zero_interruptibly(void *start, Size size);

/* Pack the given rows, in any order, into "into", which may back "from" if they ascend. */
extern Vector vector_gather(Vector from, const RowIndex *rows, int nrows, VectorBuffer *into);

static inline bool
vector_is_null(Vector vector, int row)
{
	return vector.nulls != NULL && vector.nulls[row];
}

/* Bring a by-value Datum from PostgreSQL into the form that vectors hold. */
static inline Datum
datum_sign_extend(Datum value, int length)
{
	int unused_bits = 64 - 8 * length;

	return (Datum) ((int64) ((uint64) value << unused_bits) >> unused_bits);
}

/* Is a varlena's first byte all of its header?  Its whole size is then half of that byte. */
static inline bool
varlena_header_is_short(uint8 first_byte)
{
	return (uint8) (first_byte >> 1 | first_byte << 7) > 0x80;
}

/* Can VARDATA_ANY read this varlena without detoasting it? */
static inline bool
varlena_is_plain(const void *value)
{
	return VARATT_IS_1B(value) ? !VARATT_IS_1B_E(value) : !VARATT_IS_4B_C(value);
}

/* Spelled out by size, since compilers do not vectorize a partial memcpy. */
static pg_attribute_always_inline uint64
load_unsigned(const char *bytes, Size size)
{
	uint16 two;
	uint32 four;
	uint64 eight;

	switch (size)
	{
		case 1:
			return (uint8) *bytes;
		case 2:
			memcpy(&two, bytes, 2);
			return two;
		case 4:
			memcpy(&four, bytes, 4);
			return four;
		default:
			memcpy(&eight, bytes, 8);
			return eight;
	}
}

static pg_attribute_always_inline uint64
load_word(const char *bytes)
{
	return load_unsigned(bytes, sizeof(uint64));
}

/*
 * The last "size" bytes before "end", 1 to 8 of them.  One load needs no
 * branch.  It may start a little before the value, which is safe: a value
 * always follows the header of a tuple, a block or a chunk.
 */
static pg_attribute_always_inline uint64
load_tail(const char *end, Size size)
{
	return load_word(end - 8) >> (-8 * size & 63);
}

#endif /* SKEWJOIN_BATCH_H */
