/* The list of candidates, in order of discovery. It only grows, and is read with no lock. */
#ifndef KILN_REGISTRY_DISCOVERY_H
#define KILN_REGISTRY_DISCOVERY_H

#include "registry/candidate.h"

/* Looks for plugin files, the first time and whenever KILN_PLUGIN_PATH has changed. Loads none. */
KILN_MUST_USE kiln_status discovery_scan(void);

/* The rest follow through `next`. */
struct candidate *discovery_first(void);

/* Gives the first candidate called `name` that passes `step`, which is candidate_load or
 * candidate_probe. If none does, fails with the first one's reason. */
KILN_MUST_USE kiln_status discovery_resolve(const char *name,
                                            kiln_status (*step)(struct candidate *),
                                            struct candidate **out_candidate);

/* The first candidate called `name`, or NULL. */
struct candidate *discovery_find(const char *name);

#endif
