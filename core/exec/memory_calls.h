/* The checks of kiln_copy and kiln_fill, which graphs share. `call` names the public function. */
#ifndef KILN_EXEC_MEMORY_CALLS_H
#define KILN_EXEC_MEMORY_CALLS_H

#include "exec/server.h"

KILN_MUST_USE kiln_status copy_check(const char *call, const kiln_client *client,
                                     const kiln_buffer *to, uint64_t to_offset,
                                     const kiln_buffer *from, uint64_t from_offset, uint64_t bytes);
KILN_MUST_USE kiln_status fill_check(const char *call, const kiln_client *client,
                                     const kiln_buffer *buffer, uint64_t offset, uint64_t bytes,
                                     const void *pattern, size_t pattern_bytes);

#endif
