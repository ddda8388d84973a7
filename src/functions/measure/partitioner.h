/*
 * partitioner.h
 *		The partition that a key falls in, under skewjoin's, PostgreSQL's or Spark's hash.
 */
#ifndef SKEWJOIN_PARTITIONER_H
#define SKEWJOIN_PARTITIONER_H

#include "executor/tuptable.h"

#include "functions/args.h"

typedef enum PartitionHash
{
	HASH_XXHASH,
	HASH_POSTGRES,
	HASH_SPARK
} PartitionHash;

typedef struct Partitioner Partitioner;

/* "key" lists KeyParts.  An error, about the argument, if the hash cannot take one of them. */
extern Partitioner *partitioner_create(PartitionHash hash, int npartitions, Argument argument,
									   const List *key);

/* The key is the row's first columns. */
extern int partition_of(Partitioner *partitioner, const TupleTableSlot *row);

#endif /* SKEWJOIN_PARTITIONER_H */
