/*
 * footprint.h
 *		The shared buffers that a worker has mapped by scanning them.
 */
#ifndef SKEWJOIN_FOOTPRINT_H
#define SKEWJOIN_FOOTPRINT_H

#include "storage/buf.h"

/* Starts zeroed. */
typedef struct Footprint
{
	int nbuffers;
	Buffer lowest;
	Buffer highest;
} Footprint;

/* Call before reading the buffer's page. */
extern void footprint_add(Footprint *footprint, Buffer buffer);

/* Unmap what has been added. */
extern void footprint_drop(Footprint *footprint);

#endif /* SKEWJOIN_FOOTPRINT_H */
