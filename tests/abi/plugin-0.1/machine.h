/* The frozen plugin's device: it runs the required operations of the 0.1 IR, one item at a time. */
#ifndef FROZEN_MACHINE_H
#define FROZEN_MACHINE_H

#include <kiln/plugin.h>

struct kiln_plugin_page {
    uint64_t device_bytes; /* 0 for a host page */
    _Alignas(128) char data[];
};

static inline char *address_of(kiln_plugin_place place) { return place.page->data + place.offset; }

/* Returns false when the host is out of memory. */
bool machine_launch(const kiln_ir_kernel *kernel, const kiln_command *command);

#endif
