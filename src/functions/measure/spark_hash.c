/*
 * spark_hash.c
 *		Apache Spark's hash() of a key.
 *
 * It is 32-bit Murmur3 over each value as Spark stores it.  Each column or
 * array element seeds the next, and a NULL passes its seed on.  Unlike the
 * published algorithm, it mixes each trailing byte, sign-extended, as a block.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "functions/measure/spark_hash.h"

#define SPARK_SEED 42
#define MAX_DECIMAL_DIGITS 38
#define MAX_LONG_DECIMAL_DIGITS 18
#define DAYS_FROM_UNIX_EPOCH (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)

/* Java's one NaN of each width */
#define FLOAT_NAN_BITS 0x7fc00000
#define DOUBLE_NAN_BITS UINT64CONST(0x7ff8000000000000)

typedef uint32 (*ValueHash)(Datum value, uint32 seed);

typedef struct SparkColumn
{
	ValueHash hash; /* of an element, for an array */
	bool is_array;
} SparkColumn;

struct SparkHasher
{
	int ncolumns;
	SparkColumn columns[MAX_KEY_COLUMNS];
};

static uint32
mix_block(uint32 state, uint32 block)
{
	state ^= pg_rotate_left32(block * 0xcc9e2d51, 15) * 0x1b873593;
	return pg_rotate_left32(state, 13) * 5 + 0xe6546b64;
}

static uint32
murmur3(const void *data, size_t length, uint32 state)
{
	const int8 *bytes = data;
	size_t i = 0;

	for (uint32 block; i + sizeof(block) <= length; i += sizeof(block))
	{
		memcpy(&block, bytes + i, sizeof(block));
		state = mix_block(state, block);
	}
	for (; i < length; i++)
		state = mix_block(state, (uint32) bytes[i]);

	state ^= (uint32) length;
	state = (state ^ (state >> 16)) * 0x85ebca6b;
	state = (state ^ (state >> 13)) * 0xc2b2ae35;
	return state ^ (state >> 16);
}

static uint32
hash_32_bits(uint32 bits, uint32 seed)
{
	return murmur3(&bits, sizeof(bits), seed);
}

static uint32
hash_64_bits(uint64 bits, uint32 seed)
{
	return murmur3(&bits, sizeof(bits), seed);
}

static uint32
spark_boolean(Datum value, uint32 seed)
{
	return hash_32_bits(DatumGetBool(value), seed);
}

static uint32
spark_short(Datum value, uint32 seed)
{
	return hash_32_bits(DatumGetInt16(value), seed);
}

static uint32
spark_integer(Datum value, uint32 seed)
{
	return hash_32_bits(DatumGetUInt32(value), seed);
}

static uint32
spark_long(Datum value, uint32 seed)
{
	return hash_64_bits(DatumGetUInt64(value), seed);
}

static uint32
spark_float(Datum value, uint32 seed)
{
	float4 number = DatumGetFloat4(value);

	if (isnan(number))
		return hash_32_bits(FLOAT_NAN_BITS, seed);
	return hash_32_bits(number == 0 ? 0 : DatumGetUInt32(value), seed);
}

static uint32
spark_double(Datum value, uint32 seed)
{
	float8 number = DatumGetFloat8(value);

	if (isnan(number))
		return hash_64_bits(DOUBLE_NAN_BITS, seed);
	return hash_64_bits(number == 0 ? 0 : DatumGetUInt64(value), seed);
}

static uint32
spark_date(Datum value, uint32 seed)
{
	return hash_32_bits(DatumGetUInt32(value) + DAYS_FROM_UNIX_EPOCH, seed);
}

static uint32
spark_timestamp(Datum value, uint32 seed)
{
	return hash_64_bits(DatumGetUInt64(value) + DAYS_FROM_UNIX_EPOCH * USECS_PER_DAY, seed);
}

static uint32
spark_binary(Datum value, uint32 seed)
{
	const bytea *bytes = DatumGetByteaPP(value);

	return murmur3(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), seed);
}

static uint32
spark_string(Datum value, uint32 seed)
{
	const char *string = TextDatumGetCString(value);
	const char *utf8 = pg_server_to_any(string, (int) strlen(string), PG_UTF8);

	return murmur3(utf8, strlen(utf8), seed);
}

/* The digits as an integer.  A numeric(p, s) always prints s of them after the point. */
static int128
unscaled_value(Datum value)
{
	const char *text = DatumGetCString(DirectFunctionCall1(numeric_out, value));
	int128 digits = 0;

	if (numeric_is_nan(DatumGetNumeric(value)))
		ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
						errmsg("a decimal in Spark cannot be NaN")));
	for (const char *c = text; *c != '\0'; c++)
	{
		if (*c != '-' && *c != '.')
			digits = digits * 10 + (*c - '0');
	}
	return text[0] == '-' ? -digits : digits;
}

static uint32
spark_long_decimal(Datum value, uint32 seed)
{
	return hash_64_bits((uint64) unscaled_value(value), seed);
}

/* As the shortest big-endian two's complement. */
static uint32
spark_big_decimal(Datum value, uint32 seed)
{
	int128 rest = unscaled_value(value);
	int8 bytes[sizeof(rest)];
	size_t first = sizeof(bytes);

	do
	{
		bytes[--first] = (int8) rest;
		rest >>= BITS_PER_BYTE;
	} while (rest != (bytes[first] < 0 ? -1 : 0));
	return murmur3(bytes + first, sizeof(bytes) - first, seed);
}

static ValueHash
decimal_hash(int32 typmod)
{
	int precision = (typmod - VARHDRSZ) >> 16;
	int scale = (typmod - VARHDRSZ) & 0xffff; /* a negative one comes out too large */

	if (typmod < 0 || precision > MAX_DECIMAL_DIGITS || scale > precision)
		return NULL;
	return precision <= MAX_LONG_DECIMAL_DIGITS ? spark_long_decimal : spark_big_decimal;
}

static ValueHash
value_hash(Oid type, int32 typmod, Oid collation)
{
	switch (getBaseTypeAndTypmod(type, &typmod))
	{
		case BOOLOID:
			return spark_boolean;
		case INT2OID:
			return spark_short;
		case INT4OID:
			return spark_integer;
		case INT8OID:
			return spark_long;
		case FLOAT4OID:
			return spark_float;
		case FLOAT8OID:
			return spark_double;
		case NUMERICOID:
			return decimal_hash(typmod);
		case DATEOID:
			return spark_date;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return spark_timestamp;
		case BYTEAOID:
			return spark_binary;
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return !OidIsValid(collation) || get_collation_isdeterministic(collation) ? spark_string
																					  : NULL;
		default:
			return NULL;
	}
}

SparkHasher *
spark_hasher_create(Argument argument, const List *key)
{
	SparkHasher *hasher = palloc0(sizeof(SparkHasher));
	ListCell *cell;

	foreach(cell, key)
	{
		const KeyPart *part = lfirst(cell);
		SparkColumn *column = &hasher->columns[hasher->ncolumns++];
		int32 typmod = part->typmod;
		Oid element = get_element_type(getBaseTypeAndTypmod(part->type, &typmod));

		column->is_array = OidIsValid(element);
		column->hash = value_hash(column->is_array ? element : part->type, typmod, part->collation);
		if (column->hash == NULL)
			ereport(ERROR,
					(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					 errmsg_argument(argument,
									 psprintf("type %s has no counterpart in Spark",
											  format_type_with_typemod(part->type, part->typmod))),
					 errhint("Cast the key to the type that Spark reads it as, such as text with a "
							 "deterministic collation, or numeric(38, 18).")));
	}
	return hasher;
}

static uint32
spark_array(ValueHash element_hash, Datum value, uint32 seed)
{
	ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);
	Datum element;
	bool is_null;

	while (array_iterate(elements, &element, &is_null))
	{
		if (!is_null)
			seed = element_hash(element, seed);
	}
	return seed;
}

int32
spark_hash(const SparkHasher *hasher, const Datum *values, const bool *nulls)
{
	uint32 hash = SPARK_SEED;

	for (int i = 0; i < hasher->ncolumns; i++)
	{
		const SparkColumn *column = &hasher->columns[i];

		if (!nulls[i])
			hash = column->is_array ? spark_array(column->hash, values[i], hash)
									: column->hash(values[i], hash);
	}
	return (int32) hash;
}
