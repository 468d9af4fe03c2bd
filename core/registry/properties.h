/* Makes what a plugin says about a device safe for the rest of the core to rely on. */
#ifndef KILN_REGISTRY_PROPERTIES_H
#define KILN_REGISTRY_PROPERTIES_H

#include "registry/registry.h"

/* Each drops what this core does not know, and gives KILN_ERROR_UNAVAILABLE, naming the field, for
 * a value that makes no sense. */
KILN_MUST_USE kiln_status properties_check_device(kiln_plugin_device_info *info,
                                                  const kiln_plugin *slots);
KILN_MUST_USE kiln_status properties_check_target(kiln_target *target);

/* Fills `public_info` from the rest of the entry. */
void properties_publish(struct device_entry *entry, uint32_t index, const char *selector);

#endif
