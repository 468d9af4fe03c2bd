/* Walks the devices that a selector allows, best first. */
#ifndef KILN_REGISTRY_RANKING_H
#define KILN_REGISTRY_RANKING_H

#include "registry/registry.h"

enum ranking_goal {
    RANKING_FIRST, /* stop at the first visit that succeeds; try a GPU's other APIs if one fails */
    RANKING_EVERY, /* visit them all, each GPU once unless the selector names its APIs */
};

/* Succeeds if any visit did. A visit that gives INVALID_ARGUMENT, BUSY or OUT_OF_MEMORY ends the
 * walk with that. */
KILN_MUST_USE kiln_status ranking_walk(const char *selector, enum ranking_goal goal,
                                       kiln_status (*visit)(struct device_entry *, void *context),
                                       void *context);

#endif
