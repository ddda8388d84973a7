/*
 * spark_hash.h
 *		Apache Spark's hash() of a key.
 */
#ifndef SKEWJOIN_SPARK_HASH_H
#define SKEWJOIN_SPARK_HASH_H

#include "functions/inputs.h"

typedef struct SparkHasher SparkHasher;

/* An error, about the argument, if one of the KeyParts has no counterpart in Spark. */
extern SparkHasher *spark_hasher_create(Argument argument, const List *key);

extern int32 spark_hash(const SparkHasher *hasher, const Datum *values, const bool *nulls);

#endif /* SKEWJOIN_SPARK_HASH_H */
