/*
 * source_counts.h
 *		The statement that counts a source's rows by key.
 */
#ifndef SKEWJOIN_SOURCE_COUNTS_H
#define SKEWJOIN_SOURCE_COUNTS_H

#include "functions/inputs.h"

typedef struct SourceCounts
{
	Argument argument; /* the key, as typed */
	List *key;		   /* KeyParts */
	const char *sql;
	double scale; /* what its counts must be multiplied by */
} SourceCounts;

/* From a function whose first two arguments are "source" and "key". */
extern SourceCounts source_counts_from_args(FunctionCallInfo fcinfo, int sample_position);

#endif /* SKEWJOIN_SOURCE_COUNTS_H */
