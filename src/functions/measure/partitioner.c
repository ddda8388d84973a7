/*
 * partitioner.c
 *		The partition that a key falls in, under skewjoin's, PostgreSQL's or Spark's hash.
 */
#include "postgres.h"

#include "partitioning/partbounds.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "batch/key.h"
#include "functions/measure/partitioner.h"
#include "functions/measure/spark_hash.h"

struct Partitioner
{
	PartitionHash hash;
	int npartitions;
	int ncolumns;
	KeyHasher *join_hasher;
	SparkHasher *spark_hasher;
	FmgrInfo postgres_hashes[MAX_KEY_COLUMNS];
	Oid collations[MAX_KEY_COLUMNS];
};

static void
prepare_xxhash(Partitioner *partitioner, const List *key)
{
	List *operators = NIL;
	List *collations = NIL;
	ListCell *cell;

	foreach(cell, key)
	{
		const KeyPart *part = lfirst(cell);

		operators = lappend_oid(operators, part->equality);
		collations = lappend_oid(collations, part->collation);
	}
	partitioner->join_hasher = key_hasher_create(operators, collations, KEY_FOR_GROUPING);
}

static void
prepare_postgres(Partitioner *partitioner, Argument argument, const List *key)
{
	for (int i = 0; i < partitioner->ncolumns; i++)
	{
		const KeyPart *part = list_nth(key, i);
		Oid hash = lookup_type_cache(part->type, TYPECACHE_HASH_EXTENDED_PROC)->hash_extended_proc;

		if (!OidIsValid(hash))
			ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FUNCTION),
							errmsg_argument(argument, psprintf("cannot partition type %s by hash",
															   format_type_be(part->type))),
							errdetail("Its operator class has no extended hash function.")));
		fmgr_info(hash, &partitioner->postgres_hashes[i]);
		partitioner->collations[i] = part->collation;
	}
}

Partitioner *
partitioner_create(PartitionHash hash, int npartitions, Argument argument, const List *key)
{
	Partitioner *partitioner = palloc0(sizeof(Partitioner));

	partitioner->hash = hash;
	partitioner->npartitions = npartitions;
	partitioner->ncolumns = list_length(key);
	if (hash == HASH_XXHASH)
		prepare_xxhash(partitioner, key);
	else if (hash == HASH_POSTGRES)
		prepare_postgres(partitioner, argument, key);
	else
		partitioner->spark_hasher = spark_hasher_create(argument, key);
	return partitioner;
}

static uint64
join_hash(KeyHasher *hasher, const TupleTableSlot *row)
{
	Datum values[MAX_KEY_COLUMNS];
	Vector columns[MAX_KEY_COLUMNS];

	for (int i = 0; i < hasher->ncolumns; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(row->tts_tupleDescriptor, i);

		values[i] = column->attbyval ? datum_sign_extend(row->tts_values[i], column->attlen)
									 : row->tts_values[i];
		columns[i] = (Vector){&values[i], &row->tts_isnull[i]};
	}
	key_hash(hasher, columns, 1);
	return key_row_hashes(hasher)[0];
}

int
partition_of(Partitioner *partitioner, const TupleTableSlot *row)
{
	int npartitions = partitioner->npartitions;
	int32 remainder;

	if (partitioner->hash == HASH_XXHASH)
		return (int) hash_partition(join_hash(partitioner->join_hasher, row), 0, npartitions);
	if (partitioner->hash == HASH_POSTGRES)
		return (int) (compute_partition_hash_value(
						  partitioner->ncolumns, partitioner->postgres_hashes,
						  partitioner->collations, row->tts_values, row->tts_isnull) %
					  npartitions);
	remainder =
		spark_hash(partitioner->spark_hasher, row->tts_values, row->tts_isnull) % npartitions;
	return remainder < 0 ? remainder + npartitions : remainder;
}
