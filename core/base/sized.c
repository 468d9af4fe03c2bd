#include "base/sized.h"

#include "base/error.h"
#include "base/util.h"

#include <kiln/status.h>

void sized_copy(void *to, size_t to_size, const void *from, size_t from_size) {
    memset(to, 0, to_size);
    if (from)
        memcpy(to, from, min_u64(to_size, from_size));
}

kiln_status sized_take(const char *name, void *to, size_t to_size, const void *from,
                       size_t from_size) {
    sized_copy(to, to_size, from, from_size);
    for (size_t at = to_size; from && at < from_size; at++)
        if (((const char *)from)[at])
            return error_set(KILN_ERROR_UNSUPPORTED,
                             "the %s sets a field at byte %zu, which Kiln " KILN_VERSION
                             " does not have; install a newer Kiln",
                             name, at);
    return KILN_OK;
}
