/*
 * bytes.h
 *		Strings and other values as plain runs of bytes, read where they lie.
 */
#ifndef SKEWJOIN_EXPR_BYTES_H
#define SKEWJOIN_EXPR_BYTES_H

#include "utils/uuid.h"

#include "batch/expr/kernel.h"

/* The longest string that a kernel copies. */
#define MAX_SHORT_TEXT 512

typedef struct Bytes
{
	const char *data;
	Size size;
} Bytes;

/* A "prepare" step: are strings equal, under the call's collation, only if their bytes are? */
extern bool has_bytewise_equality(Term *term);

/* Does the call's collation change the case of ASCII letters as the C locale does? */
extern bool has_ascii_case(Term *term);

/* False if the value is toasted. */
static pg_attribute_always_inline bool
bytes_read(Datum datum, EqualityForm form, Bytes *bytes)
{
	const char *value = DatumGetPointer(datum);

	if (form == EQUALITY_UUID)
		*bytes = (Bytes){value, UUID_LEN};
	else if (likely(VARATT_IS_1B(value) && !VARATT_IS_1B_E(value)))
		*bytes = (Bytes){VARDATA_1B(value), VARSIZE_1B(value) - VARHDRSZ_SHORT};
	else if (VARATT_IS_4B_U(value))
		*bytes = (Bytes){VARDATA_4B(value), VARSIZE_4B(value) - VARHDRSZ};
	else
		return false;

	while (form == EQUALITY_PADDED && bytes->size > 0 && bytes->data[bytes->size - 1] == ' ')
		bytes->size--;
	return true;
}

static pg_attribute_always_inline uint64
bytes_load(const char *data, Size size)
{
	uint64 word = 0;

	memcpy(&word, data, size);
	return word;
}

/* A word that tells apart all runs of this size, which is at most 8.  Reads no other byte. */
static pg_attribute_always_inline uint64
short_bytes_word(const char *data, Size size)
{
	if (size >= 4)
		return bytes_load(data, 4) | bytes_load(data + size - 4, 4) << (8 * (size - 4));
	if (size == 0)
		return 0;
	return bytes_load(data, 1) | bytes_load(data + size / 2, 1) << 8 |
		   bytes_load(data + size - 1, 1) << 16;
}

/* memcmp for sizes that are mostly too small to be worth a call. */
static pg_attribute_always_inline bool
bytes_match(const char *a, const char *b, Size size)
{
	if (size <= 8)
		return short_bytes_word(a, size) == short_bytes_word(b, size);
	if (size <= 16)
		return ((bytes_load(a, 8) ^ bytes_load(b, 8)) |
				(bytes_load(a + size - 8, 8) ^ bytes_load(b + size - 8, 8))) == 0;
	return memcmp(a, b, size) == 0;
}

static pg_attribute_always_inline bool
bytes_equal(Bytes a, Bytes b)
{
	return a.size == b.size && bytes_match(a.data, b.data, a.size);
}

static pg_attribute_always_inline bool
bytes_are_ascii(Bytes bytes)
{
	uint64 bits;

	if (bytes.size <= 8)
		bits = short_bytes_word(bytes.data, bytes.size);
	else
	{
		bits = bytes_load(bytes.data + bytes.size - 8, 8);
		for (Size i = 0; i + 8 < bytes.size; i += 8)
			bits |= bytes_load(bytes.data + i, 8);
	}
	return (bits & UINT64CONST(0x8080808080808080)) == 0;
}

/* Copy ASCII, switching the case of the 26 letters from "first_letter" on. */
static pg_attribute_always_inline void
bytes_switch_case(char *to, Bytes from, char first_letter)
{
	for (Size i = 0; i < from.size; i++)
		to[i] = (char) (from.data[i] ^ ((uint8) (from.data[i] - first_letter) < 26 ? 0x20 : 0));
}

#endif /* SKEWJOIN_EXPR_BYTES_H */
