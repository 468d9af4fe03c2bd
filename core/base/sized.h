/* Structs that may grow, between a program or plugin and a core of another version. */
#ifndef KILN_BASE_SIZED_H
#define KILN_BASE_SIZED_H

#include <kiln/types.h>

/* What `from` lacks becomes zero, and NULL lacks everything. */
void sized_copy(void *to, size_t to_size, const void *from, size_t from_size);

/* The same for a caller's request, of the type `name`. One that sets a field of a later version is
 * KILN_ERROR_UNSUPPORTED, since ignoring that could change a result. */
KILN_MUST_USE kiln_status sized_take(const char *name, void *to, size_t to_size, const void *from,
                                     size_t from_size);

#endif
