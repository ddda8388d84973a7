/*
 * sorting.h
 *		Comparators for sorting arrays of numbers with qsort.
 */
#ifndef SKEWJOIN_SORTING_H
#define SKEWJOIN_SORTING_H

#include "utils/float.h"

static inline int
compare_int64s(const void *a, const void *b)
{
	int64 first = *(const int64 *) a;
	int64 second = *(const int64 *) b;

	return (first > second) - (first < second);
}

static inline int
compare_doubles(const void *a, const void *b)
{
	return float8_cmp_internal(*(const double *) a, *(const double *) b);
}

#endif /* SKEWJOIN_SORTING_H */
