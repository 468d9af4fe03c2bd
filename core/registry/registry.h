/* Finds plugins, lists their devices and applies selectors. Any thread may call these, and they may
 * block on a driver; one slow backend does not hold up another. What they give lives for ever. */
#ifndef KILN_REGISTRY_REGISTRY_H
#define KILN_REGISTRY_REGISTRY_H

#include "base/hash.h"

#include <kiln/device.h>
#include <kiln/plugin.h>

struct backend {
    kiln_plugin slots;   /* the core's version of the table, with every required slot */
    struct digest build; /* changes when the plugin's code does */
};

struct device_entry {
    const struct backend *backend;
    kiln_plugin_device_info info; /* sane; claims only commands that there are slots for */
    kiln_target target;           /* sane; `subgroup_size` is 1 without subgroups */
    kiln_device_info public_info;
    _Atomic(void *) channel; /* for the channel layer; NULL at first */
};

/* Calls `attempt` on each device that the selector allows, best first, until it gives KILN_OK. A
 * NULL or empty selector means KILN_BACKEND. Loads no backend that the answer does not depend on.
 * An attempt that gives INVALID_ARGUMENT, BUSY or OUT_OF_MEMORY ends the search with that. */
KILN_MUST_USE kiln_status registry_select(const char *selector,
                                          kiln_status (*attempt)(struct device_entry *,
                                                                 void *context),
                                          void *context);

KILN_MUST_USE kiln_status registry_find(kiln_device_id id, struct device_entry **out_entry);

/* Loads the plugin of "BACKEND" or "BACKEND:CHIP", and describes that target. Opens no driver,
 * unless the plugin cannot describe a target without: then it is that of its first device. */
KILN_MUST_USE kiln_status registry_target(const char *text, const struct backend **out_backend,
                                          kiln_target *out_target);

/* Changes when the core's own code does. */
struct digest registry_core_build(void);

#endif
